"""Premium against risk premium by cover, and the checks on which premiums are under review."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import ratio
from engine.core.errors import listing
from engine.core.results import Check, Cure, Page, Table, column
from engine.data.dataset import Dataset
from engine.prepare.cover_premiums import total_of
from engine.prepare.peril_edits import with_settings
from engine.pricing.review.passed_premium import covers_of, has_columns
from engine.pricing.review.reconciling import Reconciled
from engine.pricing.review.renewal_terms import premium_years

COVERS_TAB = "By cover"
COVERS_CHECK = "premiums_under_review"


def cover_checks(dataset: Dataset) -> list[Check]:
    """Says what was made of the premiums whose claims may not be in the file, and offers the other choice."""
    premiums = covers_of(dataset)
    named = [cover.name for cover in premiums.covers if cover.perils]
    unnamed = [cover for cover in premiums.covers if not cover.perils]
    evidence = ""
    if unnamed:
        share = sum(cover.share for cover in unnamed)
        evidence = (
            f"No peril is named after {listing((cover.name for cover in unnamed), 12)} ({share:.1%} of premium). "
        )
        if premiums.other_perils:
            evidence += f"The claims of {listing(premiums.other_perils)} are {premiums.other_loss_ratio:.0%} of that. "

    if premiums.passed:
        title = f"{premiums.passed_share:.1%} of the premium is not under review, and stays as it is"
        if premiums.passed != [cover.name for cover in unnamed]:
            evidence = f"That is {listing(premiums.passed, 12)}, as ticked in the step that joins the claims. "
        evidence += "The claims are set against the other covers alone, and each price is theirs plus this premium."
        label = "Review all the covers"
        ticked = [cover.name for cover in premiums.covers]
    elif named and len(unnamed) > len(premiums.other_perils):
        title = "The premium may include covers whose claims are missing"
        evidence += "All the covers are under review. Any whose claims are not in the file makes the rates too low."
        label = "Review the named covers only"
        ticked = named
    else:
        return []
    cure = Cure(label=label, changes={"steps": with_settings(dataset.steps, "join", premiums=ticked)})
    return [Check(id=COVERS_CHECK, title=title, evidence=evidence, cure=cure)]


def cover_pages(dataset: Dataset, book: Dataset, perils: Sequence[Reconciled]) -> list[Page]:
    """For a year of the book priced. Premiums that share a peril share a row."""
    premiums = covers_of(dataset)
    if not premiums.covers or not has_columns(book, [cover.name for cover in premiums.covers]):
        return []
    groups: list[tuple[list[str], list[str]]] = []
    for cover in premiums.covers:
        its_perils = list(cover.perils or premiums.other_perils) if cover.is_reviewed else []
        sharing = [group for group in groups if set(group[1]) & set(its_perils)]
        groups = [group for group in groups if group not in sharing]
        names = [*(name for group in sharing for name in group[0]), cover.name]
        groups.append((names, list(dict.fromkeys([*(name for group in sharing for name in group[1]), *its_perils]))))
    groups.sort(key=lambda group: not group[1])
    placed = {name for _, its_perils in groups for name in its_perils}
    groups += [([], [peril.name]) for peril in perils if peril.name not in placed]

    terms = premium_years(book, tuple(book.find(cover.name) for cover in premiums.covers))
    costs = {peril.name: peril.renewal_total for peril in perils}
    premium = np.array([(total_of(book, [book.find(name) for name in names]) / terms).sum() for names, _ in groups])
    risk = np.array([sum(costs[name] for name in its_perils) if its_perils else np.nan for _, its_perils in groups])
    is_reviewed = np.array([not set(names) & set(premiums.passed) for names, _ in groups])
    columns = [
        column("cover", "Cover", "text", [" + ".join(names) or "None of its own" for names, _ in groups]),
        column("perils", "Perils", "text", [", ".join(its_perils) for _, its_perils in groups]),
        column("reviewed", "Under review", "text", np.where(is_reviewed, "Yes", "No").tolist()),
        column("premium", "Current premium", "money", np.where(premium > 0, premium, np.nan), premium.sum()),
        column("share", "Share", "percent", np.where(premium > 0, premium, np.nan) / premium.sum(), 1.0),
        column("risk_premium", "Risk premium", "money", risk, np.nansum(risk)),
        column(
            "loss_ratio", "Loss ratio", "percent", ratio(risk, premium), np.nansum(risk) / premium[is_reviewed].sum()
        ),
    ]
    title = "A year of the book priced, by cover. The total loss ratio is on the premium under review"
    return [Page(tab=COVERS_TAB, tables=[Table(key="premium_by_cover", title=title, columns=columns)])]
