"""What is said of a run as a whole: what was projected, whose pages are shown, and what had no effect."""

import json

from engine.core.errors import listing
from engine.core.results import Findings, Note, Page, Table, Tool, column, info, warning
from engine.data.book import Book
from engine.data.triangle import Triangle
from engine.reserving.model import ReservingModel

FORGET = Tool(key="apply", label="Forget them all", about="Take these assumptions out of the run.")


def heading(book: Book, triangle: Triangle) -> Note:
    """Which figures were projected, and at what date."""
    measure = f"{triangle.basis} figures" if triangle.basis else "figures"
    source = f" of '{triangle.column}'" if triangle.column else ""
    valuation = book.valuation
    when = f"at {valuation.day} {valuation:%B %Y}" if valuation else "at the latest diagonal"
    return info(f"Projected from the {measure}{source} {when}.")


def scoped(findings: Findings, segment: str) -> Findings:
    """With each page marked as this segment's, so that its tools act there."""
    pages = [page.model_copy(update={"scope": segment}) for page in findings.pages]
    return findings.model_copy(update={"pages": pages})


def as_one_of_many(findings: Findings, segment: str) -> Findings:
    """A segment's findings, with its figures told apart from the book's."""
    metrics = [
        figure.model_copy(update={"key": f"segment_{figure.key}", "title": f"{segment}: {figure.title}"})
        for figure in findings.metrics
    ]
    return findings.model_copy(update={"metrics": metrics})


def stray_findings(model: ReservingModel, triangles: list[Triangle]) -> Findings:
    """The assumptions whose address is not in the data, with a tool that takes them out."""
    tidied, strays = model.without_strays(triangles)
    if not strays:
        return Findings()
    # None puts an option back to its default.
    cleared = dict.fromkeys(model.as_options())
    changes: list[str | None] = [None] * len(strays)
    changes[0] = json.dumps({"options": cleared | tidied.as_options()})
    columns = [column("assumption", "Assumption", "text", strays), column("recipe", "Recipe", "text", changes).hidden()]
    table = Table(key="not_applied", title="Assumptions whose address is not in this run", columns=columns)
    text = f"These selections name nothing in this run, and have no effect: {listing(strays)}."
    return Findings(notes=[warning(text)], pages=[Page(tab="Not applied", tables=[table], tools=[FORGET])])


def foreign_findings(model: ReservingModel) -> Findings:
    """The settings that the segments hold for other methods."""
    foreign = model.foreign_options()
    if not foreign:
        return Findings()
    return Findings(notes=[warning(f"This method has no such settings, so it ignores: {listing(foreign)}.")])
