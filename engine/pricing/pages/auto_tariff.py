"""What the automatic tariff adds to a GLM's pages: the choice of its size, and what became of each predictor."""

import json
from typing import Any

import numpy as np

from engine.core.errors import listing
from engine.core.results import Chart, Findings, Guide, Handle, Mark, Note, Page, Table, Tool, column, info, metric
from engine.data.predictors import MISSING
from engine.pricing.glm.plain import GlmFit
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.terms import NEW_LEVEL, Interaction, Levels, Patterns, Surface, Term
from engine.pricing.pages.linear import MOST_NAMED
from engine.pricing.tariff.automatic.ladder import Ladder
from engine.pricing.tariff.automatic.search import Search, Tariff


def tariff_findings(
    glm: Findings, search: Search, size: int, tariff: Tariff, fit: GlmFit, glm_recipe: dict[str, Any]
) -> Findings:
    """The GLM's own findings, for the tariff of the ladder's first `size` rungs."""
    terms = [part.term for part in fit.problem.parts]
    dropped = [name for name in search.joint.problem.cells.predictors if name not in tariff.predictors]
    metrics = [
        metric("two_way_tables", "Two-way tables", "count", len(tariff.structure.interactions)),
        metric("relativities", "Relativities estimated", "count", sum(map(_relativities, terms))),
        metric("dropped_predictors", "Predictors dropped", "count", len(dropped)),
        metric("cv_deviance", "Cross-validated deviance", "number", search.ladder.deviance[size]),
    ]
    pages = [page.without_editing() for page in glm.pages]
    if terms or dropped:
        pages.append(_tables_page(search, tariff, fit, dropped, glm_recipe))
    if search.ladder.rungs:
        pages.append(_ladder_page(search.ladder, size))
    notes = [*glm.notes, *_notes(search.ladder, size, dropped)]
    searched_rows = len(search.joint.problem.cells.portfolio)
    fitted_rows = len(fit.problem.cells.portfolio)
    if searched_rows < fitted_rows:
        metrics.append(metric("searched_rows", "Rows in the search's sample", "count", searched_rows))
        notes.append(
            info(
                f"The tables were chosen and cross-validated on {searched_rows:,} rows: all those with claims, and a "
                f"weighted sample of the rest. The relativities are fitted to all {fitted_rows:,}."
            )
        )
    return Findings(metrics=[*metrics, *glm.metrics], pages=pages, notes=notes)


def _relativities(term: Term) -> int:
    """How many a term estimates, with any base level."""
    if isinstance(term, Levels):
        return len(term.levels) - term.takes_new_levels
    return len(term.labels)


def _name(predictors: tuple[str, ...]) -> str:
    return " by ".join(predictors)


def _treatment(term: Term, options: TermOptions) -> str:
    """What the search made of a term, in words."""
    if isinstance(term, Surface):
        return "Smooth map"
    if isinstance(term, Interaction):
        first, second = term.sides
        assert isinstance(first, Patterns) and isinstance(second, Patterns)
        return f"Smooth over {len(first.levels)} by {len(second.levels)} cells"
    assert isinstance(term, Levels)
    words = []
    if options.monotone:
        directions = ["rising", "falling"] if options.monotone == "increasing" else ["falling", "rising"]
        words.append(directions[0])
        words += [f"{directions[at % 2]} from {edge:.10g}" for at, edge in enumerate(options.turns, start=1)]
    elif term.coding.edges is not None:
        words.append("smooth")
    words += [f"a jump at {edge:.10g}" for edge in options.jumps]
    if term.coding.edges is None:
        words.append("shrunk towards neighbouring levels" if options.correlation else "shrunk by credibility")
        groups = [level for level in term.levels if level not in (NEW_LEVEL, MISSING)]
        if options.groups:
            words.append(f"merged into {len(groups)}")
    sentence = ", ".join(words)
    return sentence[0].upper() + sentence[1:]


def _tables_page(search: Search, tariff: Tariff, fit: GlmFit, dropped: list[str], recipe: dict[str, Any]) -> Page:
    terms = [part.term for part in fit.problem.parts]
    given = [effect.predictors for effect in search.joint.effects if effect.is_given]
    treatments = []
    for term in terms:
        options = tariff.structure.terms.get(term.name, TermOptions())
        if term.name in search.brief.controls:
            treatments.append("A control, which is not in the tariff")
        elif term.predictors in given:
            treatments.append("As you set it")
        else:
            treatments.append(_treatment(term, options))
    sizes = [_relativities(term) for term in terms]
    blanks = [None] * len(dropped)
    names = [*(_name(term.predictors) for term in terms), *dropped]
    columns = [
        column("table", "Table", "text", names),
        column("treatment", "Treatment", "text", [*treatments, *["Dropped"] * len(dropped)]),
        column("relativities", "Relativities estimated", "count", [*sizes, *blanks], total=sum(sizes)),
        column("freedom", "Effective coefficients", "number", [*fit.freedoms, *blanks]),
        column("recipe", "Recipe", "text", [json.dumps(recipe), *[None] * (len(names) - 1)]).hidden(),
    ]
    table = Table(key="tariff_tables", title="The tariff's tables", columns=columns)
    tool = Tool(key="apply", label="Edit as a GLM", about="Open this tariff as a new GLM run.")
    return Page(tab="Tables", tables=[table], tools=[tool])


def _ladder_page(ladder: Ladder, size: int) -> Page:
    sizes = np.arange(len(ladder.deviance))
    simplest = ladder.deviance[0] or 1.0
    columns = [
        column("size", "Tables kept", "count", sizes),
        column("added", "Table added", "text", [None, *(_name(rung.predictors) for rung in ladder.rungs)]),
        column("explained", "Deviance explained", "percent", 1 - ladder.deviance / simplest),
        column("se", "Standard error against the best", "percent", ladder.error / simplest),
        column("freedom", "Effective coefficients", "count", ladder.freedom.round().astype(int)),
        column("deviance", "Cross-validated deviance", "number", ladder.deviance),
    ]
    guides = [Guide(label="One SE", x=ladder.one_se), Guide(label="Best", x=ladder.minimum)]
    if ladder.minimum == ladder.one_se:
        guides = [Guide(label="Best, and one SE", x=ladder.minimum)]
    title = "Simplicity against accuracy, in cross-validation"
    chart = Chart(
        title=title,
        x="size",
        y_title="Deviance explained",
        marks=[Mark(kind="points", y="explained", below="se", above="se")],
        guides=guides,
        handle=Handle(label="Chosen", row=size, column="size", section="options", setting="size"),
        top="freedom",
    )
    return Page(tab="Simplicity", chart=chart, tables=[Table(key="ladder", title=title, columns=columns)])


def _notes(ladder: Ladder, size: int, dropped: list[str]) -> list[Note]:
    notes = []
    if size != ladder.choice:
        notes.append(info(f"The number of tables was picked by hand: {size}, where the rule gives {ladder.choice}."))
    elif not ladder.is_credible and dropped:
        notes.append(info("No predictor does better than chance would, so the search adds none to the base rate."))
    if dropped:
        notes.append(info(f"These add too little, and are not in the tariff: {listing(dropped, MOST_NAMED)}."))
    notes.append(info("Standard errors, AIC and cross-validation take no account of the search for the terms."))
    return notes
