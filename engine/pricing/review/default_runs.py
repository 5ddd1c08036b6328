"""The rating factors, and the frequency and severity runs, that a new rate review starts with."""

from typing import Any

import numpy as np

from engine.core.model import Embedded
from engine.core.recipe import Roles
from engine.data.dataset import Dataset
from engine.data.portfolio import MOST_LEVELS
from engine.data.rating_roles import is_charge, is_cover_period, is_stage
from engine.data.roles import default_predictors, policy_column
from engine.prepare.attaching import attached
from engine.prepare.hindsight import known_in_hindsight
from engine.prepare.perils import Peril, experience_of, perils_of
from engine.prepare.replay import step_of
from engine.pricing.review.peril_models import book_exposure
from engine.pricing.review.places import coordinates_of
from engine.reading.names import says, squashed

MODEL = "auto_tariff"
# With fewer rows that have claims, a peril's frequency or severity is taken as flat.
LEAST_FOR_FREQUENCY = 30
LEAST_FOR_SEVERITY = 100
# A review tries every factor in several models, so some would pass a low bar by chance. This is a Bayes factor of 55.
LEAST_EVIDENCE = 4.0
# The nearest to a gamma that can take a nil claim or a recovery.
POWER_WITH_NILS = 1.9
# A column with fewer policies than this to a level names the policy, and not a class of risk.
LEAST_POLICIES_A_LEVEL = 3
# Numbers in such columns are labels, and have no order.
CODES = r"post ?(al)? ?code|\b(zip|zipcode|plz|insee|commune|municipality|territory|region|department|code)\b"
LEAST_CODES = 12
MOST_UNPLACED = 0.1


def likely_factors(dataset: Dataset) -> list[str]:
    """What is known of a risk when it is priced: never an id, a date, a status, a premium or a column of claims."""
    of_the_claims = {
        name for peril in perils_of(dataset) for name in (peril.count, peril.amount, peril.exposure, peril.cover)
    }
    experience = experience_of(dataset)
    assert experience is not None
    roles = Roles(response=experience.count, exposure=book_exposure(dataset), policy=policy_column(dataset))
    policies = dataset.stored(roles.policy).nunique() if roles.policy else len(dataset.raw.frame)
    most_levels = min(MOST_LEVELS, max(policies // LEAST_POLICIES_A_LEVEL, LEAST_CODES))
    return [
        name
        for name in default_predictors(dataset, roles, most_levels)
        if name not in of_the_claims and name != experience.year
        if not (is_stage(dataset, name) or is_cover_period(dataset, name) or is_charge(dataset, name))
    ]


def leaks_among(dataset: Dataset, names: list[str]) -> list[str]:
    """Those of some columns that were filled in after the claims."""
    experience = experience_of(dataset)
    assert experience is not None and dataset.preparation is not None
    return known_in_hindsight(dataset, dataset.preparation.parents, experience.count, names)


def map_steps(policies: Dataset) -> list[dict[str, Any]]:
    """A few rows without coordinates would cost the whole book its map, so they are put in the middle of it."""
    steps = []
    for name in coordinates_of(policies) or ():
        column = policies.stored(name)
        if 0 < column.isna().mean() <= MOST_UNPLACED:
            steps.append({"kind": "fill", "column": name, "method": "value", "value": float(column.median())})
    return steps


def lacking_in_renewals(dataset: Dataset, names: list[str]) -> list[str]:
    """Those of some columns that the renewal file neither fills nor lets the steps derive."""
    renewals = attached(dataset, "renewals")
    if renewals is None:
        return []
    available = {squashed(name) for name in renewals.names if renewals.stored(name).notna().any()}
    for step in map(step_of, dataset.steps):
        if not step.about_claims and set(map(squashed, step.reads())) <= available:
            available |= set(map(squashed, step.writes()))
    return [name for name in names if squashed(name) not in available]


def peril_runs(dataset: Dataset, meanings: dict[str, Any], roles: Roles) -> tuple[list[Embedded], list[Embedded]]:
    """The frequency runs and the severity runs. `meanings` and `roles` are what the review's recipe says of columns."""
    experience = experience_of(dataset)
    assert experience is not None
    if roles.predictors is None:
        factors = likely_factors(dataset)
        trusted = set(map(squashed, roles.trusted))
        leaks = leaks_among(dataset, [name for name in factors if squashed(name) not in trusted])
        factors = [name for name in factors if name not in leaks]
    else:
        factors = [dataset.find(name, "predictors") for name in roles.predictors]
    lacking = lacking_in_renewals(dataset, factors)
    controls = list(roles.controls)
    if experience.year and experience.year not in controls and dataset.stored(experience.year).nunique() > 1:
        controls.append(experience.year)
    factors = [name for name in factors if name not in lacking and name not in controls]
    codes = [name for name in factors if _holds_codes(dataset, name)]
    data = meanings | {"categorical": list(dict.fromkeys([*meanings.get("categorical", ()), *codes]))}
    shared = {"predictors": factors, "controls": controls, "policy": roles.policy, "trusted": list(roles.trusted)}

    def run(name: str, response: str, exposure: str | None, family: dict[str, Any]) -> Embedded:
        return {
            "model": MODEL,
            "name": name,
            "data": data,
            "roles": shared | {"response": response, "exposure": exposure},
            "options": family | {"tables": 0, "least_evidence": LEAST_EVIDENCE},
        }

    frequencies = []
    severities = []
    for peril in perils_of(dataset):
        if peril.record.is_loading:
            continue
        amounts = dataset.numbers(peril.amount)[dataset.numbers(peril.count) > 0]
        if len(amounts) >= LEAST_FOR_FREQUENCY and _varies(dataset, peril):
            frequencies.append(run(f"{peril.name} frequency", peril.count, peril.exposure, {"family": "poisson"}))
        if (amounts > 0).sum() >= LEAST_FOR_SEVERITY and np.ptp(amounts) > 0 and amounts.sum() > 0:
            family = {"family": "gamma"} if amounts.min() > 0 else {"family": "tweedie", "power": POWER_WITH_NILS}
            severities.append(run(f"{peril.name} severity", peril.amount, peril.count, family))
    return frequencies, severities


def _varies(dataset: Dataset, peril: Peril) -> bool:
    """Claims that fall outside any cover have no rows without a claim to be compared with."""
    counts = dataset.numbers(peril.count)
    if peril.exposure:
        counts = counts[dataset.numbers(peril.exposure) > 0]
    return bool(len(counts) and np.ptp(counts) > 0)


def _holds_codes(dataset: Dataset, name: str) -> bool:
    if not (dataset.is_number(name) and says(name, CODES)):
        return False
    values = dataset.stored(name).dropna().drop_duplicates().to_numpy()
    return len(values) >= LEAST_CODES and bool((values % 1 == 0).all())
