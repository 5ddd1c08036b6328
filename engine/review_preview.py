"""What the files of a rate review were understood to hold, to be read before it is run."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.errors import counted
from engine.core.results import Note, Table, column
from engine.data.dataset import Dataset
from engine.new_review import Plan
from engine.prepare.attaching import attached
from engine.prepare.perils import basis_of, claims_of, experience_of, perils_of, periods_of
from engine.pricing.pages.review.covers import cover_checks
from engine.pricing.review.passed_premium import covers_of


@dataclass(frozen=True)
class Preview:
    """`facts` are pairs of label and text."""

    effective: date | None
    valuation: date | None
    facts: list[tuple[str, str]]
    perils: Table
    notes: list[Note]
    # Where the premium is by cover.
    reviewed_premiums: list[str]


def in_words(day: date) -> str:
    """As 31 December 2026."""
    return f"{day.day} {day:%B %Y}"


def preview_of(plan: Plan) -> Preview:
    """A plan that only replaces the data has no recipes, and so no rating factors to list."""
    dataset = plan.dataset
    basis = basis_of(dataset)
    facts = [("Policies", _policies_text(dataset))]
    if basis.valuation:
        facts.append(("Valuation date", in_words(basis.valuation)))
    if basis.effective and basis.cost_level:
        priced = f"A year's policies from {in_words(basis.effective)}, at the costs of {in_words(basis.cost_level)}"
        facts.append(("Period priced", priced))
    renewals = attached(dataset, "renewals")
    facts.append(("Renewals", counted(len(renewals.frame), "row") if renewals else "None were given"))
    facts.append(("Claims", basis.claims))
    facts.append(("Unmatched claims", _unmatched_text(dataset)))
    facts += [("Premium", f"{check.title}. {check.evidence}") for check in cover_checks(dataset)]
    factors = dict.fromkeys(name for recipe in plan.recipes for name in recipe.roles.predictors or ())
    if factors:
        facts.append(("Factors to try", ", ".join(factors)))
    return Preview(
        effective=basis.effective,
        valuation=basis.valuation,
        facts=facts,
        perils=_perils_table(dataset),
        notes=dataset.remarks,
        reviewed_premiums=covers_of(dataset).reviewed,
    )


def _policies_text(dataset: Dataset) -> str:
    text = counted(len(dataset.raw.frame), "row")
    experience = experience_of(dataset)
    if experience and experience.exposure:
        text += f", with {np.nansum(dataset.numbers(experience.exposure)):,.0f} years of exposure"
    return text


def _unmatched_text(dataset: Dataset) -> str:
    experience = experience_of(dataset)
    if experience is None or not experience.unmatched_count:
        return "None"
    kinds = []
    if experience.unexposed_count:
        years = ", ".join(map(str, experience.unexposed_years))
        treatment = "loaded for" if experience.loads_unexposed else "left out, as their premium is"
        kinds.append(f"{experience.unexposed_count:,} of known policies with no row at the time ({years}): {treatment}")
    if count := experience.unmatched_count - experience.unexposed_count:
        kinds.append(f"{count:,} of no known policy: {'loaded for' if experience.loads_unmatched else 'left out'}")
    return f"{'. '.join(kinds)}. They total {experience.unmatched_amount:,.0f}"


def _perils_table(dataset: Dataset) -> Table:
    perils = perils_of(dataset)
    periods = periods_of(dataset)
    claims = [claims_of(dataset, peril, periods) for peril in perils]
    counts = [round(float(np.nansum(listed.reported_count))) for listed in claims]
    amounts = [float(np.nansum(listed.reported)) for listed in claims]
    columns = [
        column("peril", "Peril", "text", [peril.name for peril in perils]),
        column("count", "Claims", "count", counts, total=sum(counts)),
        column("amount", "Amount", "money", amounts, total=sum(amounts)),
        column("cap", "Cap", "money", [peril.cap for peril in perils]),
        column("cover", "Cover column", "text", [peril.cover or "" for peril in perils]),
    ]
    has_covers = any(peril.cover for peril in perils)
    return Table(key="perils", title="Perils", columns=columns if has_covers else columns[:-1])
