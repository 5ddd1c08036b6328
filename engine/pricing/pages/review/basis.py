"""What a rate review rests on, as its workbook and its memorandum state it."""

from datetime import date

from engine.core.formats import shown
from engine.core.results import Context, Findings, Page, Table, column, metric
from engine.data.dataset import Dataset
from engine.prepare.perils import Peril, basis_of, perils_of
from engine.pricing.review.passed_premium import covers_of

BASIS_TAB = "Basis"


def review_basis(dataset: Dataset) -> Findings:
    """The dates, the claim basis, and each peril's cap and loading."""
    basis = basis_of(dataset)
    lines = [
        ("Valuation date", in_full(basis.valuation)),
        ("Rates take effect", in_full(basis.effective)),
        ("Cost level", in_full(basis.cost_level)),
        ("Claims", basis.claims),
        *_premiums(dataset),
        *((peril.name, _capping(peril)) for peril in perils_of(dataset)),
    ]
    columns = [
        column("item", "Item", "text", [item for item, _ in lines]),
        column("text", "Basis", "text", [text or "Not known" for _, text in lines]),
    ]
    measure = f"Rates from {in_full(basis.effective)}" if basis.effective else "Rates"
    return Findings(
        metrics=[metric("effective", "Rates take effect", "text", in_full(basis.effective) or None)],
        pages=[
            Page(
                tab=BASIS_TAB,
                name="Dates and caps",
                tables=[Table(key="review_basis", title="The basis of the rates", columns=columns)],
            )
        ],
        context=Context(
            segment=measure, measure="on claims" if basis.valuation else "", valuation=in_full(basis.valuation)
        ),
    )


def with_what_changes(findings: Findings, minimum: float) -> Findings:
    """Above the Summary's chart: the minimum premium, and the factors that are new or dropped."""
    lines = [f"Minimum premium {shown('money', minimum)}"] if minimum else []
    for figure in findings.metrics:
        if figure.key in ("new_factors", "dropped_factors") and figure.value:
            lines.append(f"{figure.title}: {figure.value}")
    if not lines:
        return findings
    context = Context(measure=". ".join(lines))
    pages = [page.model_copy(update={"context": context}) if page.is_answer else page for page in findings.pages]
    return findings.model_copy(update={"pages": pages})


def in_full(day: date | None) -> str:
    """Such as 1 January 2027."""
    return f"{day.day} {day:%B %Y}" if day else ""


def _premiums(dataset: Dataset) -> list[tuple[str, str]]:
    covers = covers_of(dataset)
    if not covers.passed:
        return []
    passed = f"{', '.join(covers.passed)}: {covers.passed_share:.1%} of the premium"
    return [("Premiums under review", ", ".join(covers.reviewed)), ("Premiums that stay as they are", passed)]


def _capping(peril: Peril) -> str:
    text = f"Capped at {shown('money', peril.cap)} a claim" if peril.cap else "Not capped"
    if peril.large_loss_loading:
        text += f", with a loading of {peril.large_loss_loading:.1%}"
    if peril.unmatched_loading:
        text += f", and {peril.unmatched_loading:.1%} added for claims on no policy row"
    if peril.record.is_loading:
        text += ". Its cost is one loading on all the covers"
    return text
