"""The Perils menu entry."""

import numpy as np

from engine.core.errors import InputError
from engine.core.model import Edit
from engine.core.recipe import Recipe
from engine.core.results import Context, Findings, Headline, metric
from engine.data.experience import Experience
from engine.data.roles import policy_column
from engine.prepare.capping import join_position
from engine.prepare.claims import Join, attached_file
from engine.prepare.listing import claim_column
from engine.prepare.peril_edits import with_entry
from engine.prepare.perils import basis_of, experience_of
from engine.prepare.replay import step_of
from engine.prepare.splitting import typed_cover
from engine.pricing.pages.review.peril_checks import experience_checks
from engine.pricing.pages.review.peril_evidence import development_pages, large_loss_pages, trend_pages
from engine.pricing.pages.review.perils import perils_page, written, year_page
from engine.pricing.review.peril_years import PerilYears, by_year
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome


class Perils(Study):
    """Each peril's cap, loading, development and trend, with the evidence for them. Type over any figure, and the
    data's steps change with it. Delete goes back to the automatic one, and a cap of 0 is no cap.

    Use it on policies with a joined claims file, before fitting frequency and severity by peril.

    On a trend chart the points are the years net of changes in mix. The selected line should lie between the dashed
    ones, unless you know something that the data does not.
    """

    title = "Perils"
    menu = "Data"
    roles = ()
    refits_at_once = True

    def study(self, inquiry: Inquiry) -> Outcome:
        """Show what the steps did to each peril."""
        dataset = inquiry.dataset
        experience = experience_of(dataset)
        if experience is None:
            raise InputError("Perils are those of joined claims. Use Data > Join a claims file first.")
        perils = by_year(dataset, experience)
        basis = basis_of(dataset)
        claim_ids = _largest_claims_ids(inquiry, experience)
        pages = [
            perils_page(perils, dataset.steps, basis),
            *map(year_page, perils),
            *(page for peril in perils for page in large_loss_pages(peril.peril, claim_ids)),
            *development_pages(perils, dataset.steps),
            *trend_pages([peril.peril for peril in perils]),
        ]
        assumptions = [("Claims", basis.claims)]
        if experience.mix:
            assumptions.append(("Trends are net of", ", ".join(experience.mix)))
        findings = Findings(
            pages=pages,
            checks=experience_checks(dataset),
            assumptions=assumptions,
            context=Context(measure=basis.claims, valuation=written(basis.valuation)),
        )
        return Outcome(findings=_totals(perils) + findings)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """What is typed goes into the step that holds it."""
        steps = list(recipe.steps)
        for entry in edit.entries:
            if entry.address["sets"] == "covers" and entry.value is not None:
                # A column that cannot be a cover is refused at its cell.
                typed_cover(edit.dataset, str(entry.value))
            steps = with_entry(steps, entry)
        return recipe.but(steps=steps)


def _largest_claims_ids(inquiry: Inquiry, experience: Experience) -> dict[int, str]:
    """By their rows in the claims file, if that has ids."""
    dataset = inquiry.dataset
    position = join_position(dataset, experience.amount)
    join = None if position is None else step_of(dataset.steps[position])
    if not isinstance(join, Join) or dataset.preparation is None:
        return {}
    listing = attached_file(join.source(), dataset.preparation.attached, inquiry.progress)
    name = join.claim or claim_column(listing, join.claim_policy or policy_column(listing))
    if name is None:
        return {}
    file_rows = [claim.row for peril in experience.perils for claim in peril.capping.largest]
    rows = np.flatnonzero(np.isin(listing.file_rows, file_rows))
    ids = listing.stored(name).iloc[rows].astype("str").fillna("")
    if listing.is_number(name):
        ids = ids.str.removesuffix(".0")
    return dict(zip(listing.file_rows[rows].tolist(), ids, strict=True))


def _totals(perils: list[PerilYears]) -> Findings:
    reported = sum(peril.reported.sum() for peril in perils)
    capped = sum(peril.capped.sum() for peril in perils)
    developed = sum(peril.developed.sum() for peril in perils)
    trended = sum(peril.trended.sum() for peril in perils)
    metrics = [
        metric("claims", "Claims", "count", sum(peril.reported_count.sum() for peril in perils)),
        metric("reported", "Reported", "money", reported),
        metric("development", "Development adds", "percent", developed / capped - 1 if capped else None),
        metric("trend", "Trend adds", "percent", trended / developed - 1 if developed else None),
        metric("cost", "Cost at the level priced", "money", sum(peril.cost.sum() for peril in perils)),
    ]
    headlines = [Headline(key=key) for key in ("reported", "development", "trend", "cost")]
    return Findings(metrics=metrics, headlines=headlines)
