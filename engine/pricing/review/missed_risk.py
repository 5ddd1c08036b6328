"""Whether the premium now charged tells the claims apart better than the new risk premium does."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, smallest
from engine.core.errors import InputError
from engine.core.results import Check, Cure
from engine.data.dataset import Dataset
from engine.prepare.cover_premiums import total_of
from engine.prepare.perils import PerilClaims
from engine.pricing.review.default_runs import MODEL
from engine.pricing.review.passed_premium import covers_of, passed_premium
from engine.pricing.review.peril_models import PerilModels
from engine.pricing.review.renewal_terms import likeliest_premium

# A one-sided test at 1%, as several perils are tested.
LEAST_ERRORS = 2.33
# The dearest quarter must cost this many times the cheapest, beyond what the risk premium allows.
LEAST_SPREAD = 1.3
LEAST_CLAIMS = 100
# The automatic tariff's lowest bar, and how many of its best factors to keep whatever cross-validation says.
LOWER_BAR = {"least_evidence": 0.5, "size": 3}


@dataclass(frozen=True)
class Missed:
    """Actual over expected claims by quartile of current premium over risk premium, and the score of their slope."""

    by_quartile: Array
    errors: float


def missed(premium: Array, expected: Array, actual: Array, years: Array) -> Missed | None:
    """A score test with the sandwich variance (Boos 1992). With q a row's quartile, less the mean of them:

        z = sum of q * (actual - expected) / sqrt(sum of (q * (actual - expected))^2)

    Premium and claims are first brought to the level of `expected` in each year, so that neither a rate change nor a
    bad year counts.
    """
    usable = (premium > 0) & (expected > 0)
    if np.count_nonzero(actual[usable]) < LEAST_CLAIMS:
        return None
    if not usable.all():
        return missed(premium[usable], expected[usable], actual[usable], years[usable])
    expected_by_year = np.bincount(years, expected)
    quartiles = _quartiles((premium / np.bincount(years, premium)[years]) / (expected / expected_by_year[years]))
    expected = expected * np.bincount(years, actual)[years] / expected_by_year[years]
    totals = np.bincount(quartiles, expected, 4)
    if not (totals > 0).all():
        return None
    scores = (quartiles - np.average(quartiles, weights=expected)) * (actual - expected)
    return Missed(
        by_quartile=np.bincount(quartiles, actual, 4) / totals, errors=scores.sum() / np.sqrt(scores @ scores)
    )


def _quartiles(values: Array) -> Array:
    """Each one's quartile, from 0 to 3."""
    return smallest(np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values), 4)


def missed_risk_checks(
    dataset: Dataset, models: PerilModels, claims: PerilClaims, expected: Array, years: Array
) -> list[Check]:
    """Against the premium of the peril's own cover."""
    names = [cover.name for cover in covers_of(dataset).covers if models.peril.name in cover.perils]
    if not names:
        return []
    actual = np.bincount(claims.rows, claims.trended, len(expected))
    found = missed(total_of(dataset, names), expected, actual, years)
    return _checks(found, models.peril.name, " + ".join(names), models)


def missed_in_all_checks(dataset: Dataset, expected: Array, actual: Array, years: Array) -> list[Check]:
    """Of all the perils together, where none has a premium of its own."""
    covers = covers_of(dataset)
    if any(cover.perils for cover in covers.covers):
        return []
    try:
        names, _ = likeliest_premium(dataset, in_force=True)
        premium = total_of(dataset, names) - passed_premium(covers, dataset, names)
    except InputError:
        # The indication says what is wrong with it.
        return []
    return _checks(missed(premium, expected, actual, years), "all the perils", " + ".join(names), None)


def _checks(found: Missed | None, peril: str, premium: str, models: PerilModels | None) -> list[Check]:
    if found is None or found.errors < LEAST_ERRORS or found.by_quartile[-1] < LEAST_SPREAD * found.by_quartile[0]:
        return []
    quartiles = " / ".join(f"{share:.0%}" for share in found.by_quartile)
    evidence = (
        f"By quartile of {premium} over the risk premium, claims are {quartiles} of those expected "
        f"({found.errors:.1f} standard errors). The new rates would undercharge those who now pay most. Lower the "
        "models' bar of evidence, add the factors that the current tariff uses, or cap the falls."
    )
    cure = None
    automatic = [part for part in (models.parts if models else ()) if part.recipe.model == MODEL]
    if part := next((part for part in automatic if part.recipe.options.get("size") is None), None):
        cure = Cure(label=f"Lower the bar for {part.name}", changes={"options": LOWER_BAR}, run=part.name)
    title = f"The current premium sees risk in {peril} that the models miss"
    return [Check(id=f"missed_risk:{peril}", title=title, evidence=evidence, setting="frequencies", cure=cure)]
