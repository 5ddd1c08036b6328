"""Guessing each column's role from its name and values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.recipe import Roles
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING
from engine.reading.names import is_amount, is_count, is_id, says

EXPOSURE = r"^expo|exposure|^(policy|vehicle|car) ?years$|^(risk|earned) ?years?$|^holders$|^insured$"
TARGET = r"^(y|class|target|label|response|outcome|status|default)$|fraud|lapse|churn|conver|fail|cancel|renewed"
CLAIMS = r"claim|^clm|\bclm|sinistre|schaden|frequency|pure prem|burning|loss ratio"
HISTORY = (
    r"\b(prior|previous|past|history|last|free|bonus|discount|ncd|ncb|method|type|plans?|mode)\b|no claims? (y|b|d)"
)
SPLITS = r"^(is |in )?(test|holdout|hold out|train(ing)?|validation|fold|cv fold|split|sample|weights?|offset)$"
# A step that learns zones adds a column with this before their name, for models to be fitted to.
OUT_OF_FOLD = "Out-of-fold "
# The column that a step of zones adds, unless it names another.
ZONE = "Zone"
COVER_YEAR = (
    r"^((pol(icy)?|cal(endar)?|exposure|acc(ident)?|loss|cover|uw|underwriting|inception) ?)?(year|yr)$|^[acpu]y$"
)
# A period as a label that sorts in time order: 2026, 2026/27, 2026Q1, 2026-03 or 202603.
PERIOD_LABEL = re.compile(r"[A-Za-z]{0,2} ?(19|20)\d\d([-/ ]?[QHM]?\d{1,4})?")
# A cap on large losses adds a column with this before the name of the capped one.
EXCESS_RATIO = "Large-loss ratio of "
# A join by peril adds columns with these before each peril's name.
PERIL_COUNT = "ClaimCount of "
PERIL_AMOUNT = "ClaimAmount of "
PERIL_EXPOSURE = "Covered exposure of "
MOST_LEVELS = 200
SAMPLE_ROWS = 50_000


def is_excess_ratio(name: str) -> bool:
    """Whether a cap on large losses added the column."""
    return name.startswith(EXCESS_RATIO)


def is_of_one_peril(name: str) -> bool:
    """Whether a join by peril added the column, which is then only a part of a total."""
    return name.startswith((PERIL_COUNT, PERIL_AMOUNT, PERIL_EXPOSURE))


def is_premium(name: str) -> bool:
    """An amount charged for the row's cover, and not a rate, a class or an earlier term's."""
    others = r"\b(rate|ratio|per|pure|band|class|group|code|type|freq\w*|change|prior|previous|last)\b"
    return says(name, r"(?<!su)prem(?!ier|is)|^[gn]?[we]p$") and not says(name, others)


def is_annual(name: str) -> bool:
    """Whether a premium is a year's, however long its row's cover."""
    return says(name, r"annual|yearly")


def is_outcome(name: str) -> bool:
    """Whether a column tells how the risk turned out, which is not known when it is priced."""
    if is_excess_ratio(name) or name.startswith((PERIL_COUNT, PERIL_AMOUNT)):
        return True
    if says(name, HISTORY):
        return False
    return says(name, f"{CLAIMS}|{TARGET}") or (is_amount(name) and not says(name, r"credit|insured|loan|vehicle|new"))


def _is_key(dataset: Dataset, name: str) -> bool:
    """Named like an id, or different on every row without being a measurement."""
    if is_id(name):
        return True
    column = dataset.stored(name)
    if len(column) > SAMPLE_ROWS:
        column = column.iloc[:SAMPLE_ROWS]
    if len(column) < 20 or not column.is_unique:
        return False
    if name == "Column A" and column.dtype.kind == "i":
        # R and pandas write row numbers under a blank header.
        return True
    return dataset.is_text(name) or (dataset.is_number(name) and bool((np.diff(column) == 1).mean() > 0.9))


def is_transaction_type(dataset: Dataset, name: str) -> bool:
    """Whether a column says why its row was written, which is no rating factor. `TransType` may be a gearbox."""
    if not (says(name, r"^(trans(action)?|txn|movement|record)\b") and dataset.is_text(name)):
        return False
    return any(says(level, r"^(new|nb|renew|endors|mta|cancel)") for level in dataset.levels(name))


def is_period(dataset: Dataset, name: str) -> bool:
    """Whether a column says when its row was on risk, in values that sort from the earliest to the latest."""
    if dataset.is_date(name):
        return True
    if not says(name, rf"{COVER_YEAR}|\b(years?|yr|period|quarter|month|jahr|ann[eé]e)\b"):
        return False
    if says(name, COVER_YEAR) and dataset.is_number(name):
        return True
    return all(PERIOD_LABEL.fullmatch(level) for level in dataset.levels(name) if level != MISSING)


def policy_column(dataset: Dataset) -> str | None:
    """The column of policy ids, if one is so named."""
    return next((name for name in dataset.names if is_id(name) and says(name, r"pol|contract|^id$")), None)


@dataclass(frozen=True)
class Measures:
    exposure: str | None
    count: str | None
    amount: str | None
    premium: str | None


def measures(dataset: Dataset) -> Measures:
    """The columns whose totals mean something. The last of a kind wins, as steps add theirs at the end."""
    names = [name for name in dataset.names[::-1] if dataset.is_number(name) and not is_id(name)]
    names = [name for name in names if not is_of_one_peril(name)]
    totals = [name for name in names if not says(name, r"\b(avg|average|mean|per|rate|ratio|severity|pure|log)\b")]
    outcomes = list(filter(is_outcome, totals))
    return Measures(
        exposure=next((name for name in totals if says(name, EXPOSURE)), None),
        count=next(filter(is_count, outcomes), None),
        amount=next(filter(is_amount, outcomes), None),
        premium=next((name for name in totals if says(name, "prem")), None),
    )


def guess_roles(dataset: Dataset, predictors: bool = True) -> Roles:
    """The response is a claim count if there is one, then any other outcome, and failing those the last number."""
    if dataset.is_grid:
        return Roles()
    keys = [name for name in dataset.names if _is_key(dataset, name)]
    usable = [
        name
        for name in dataset.names
        if name not in keys and (dataset.is_number(name) or dataset.yes_no(name) is not None)
        if not is_of_one_peril(name)
    ]
    exposure = next((name for name in usable if says(name, EXPOSURE)), None)
    candidates = [name for name in usable if name != exposure and not (says(name, SPLITS) or is_excess_ratio(name))]
    outcomes = list(filter(is_outcome, candidates))
    if dataset.preparation:
        # Steps add their columns at the end.
        outcomes.reverse()
    outcomes.sort(key=lambda name: (not is_count(name), is_amount(name)))
    roles = Roles(
        response=next(iter(outcomes or candidates[::-1]), None),
        exposure=exposure,
        policy=policy_column(dataset),
        holdout=next((name for name in usable if says(name, r"^(is )?(test|holdout|hold out)$")), None),
    )
    return roles.but(predictors=default_predictors(dataset, roles)) if predictors else roles


def default_predictors(dataset: Dataset, roles: Roles, most_levels: int = MOST_LEVELS) -> tuple[str, ...]:
    """Every column that can be a rating factor: never an id, another outcome or a split."""
    others = (
        roles.response,
        roles.exposure,
        roles.weight,
        roles.policy,
        roles.holdout,
        roles.fold,
        roles.offset,
        roles.time,
        *roles.controls,
    )
    taken = {dataset.find(name) for name in others if name} | _behind_zones(dataset)
    claimed = _is_filled(dataset, roles.response) if roles.response and dataset.is_number(roles.response) else None

    def suits(name: str) -> bool:
        column = dataset.stored(name)
        # A number in doubt stays, so that the run asks about it and does not quietly go without.
        if name in dataset.doubts and not dataset.is_number(name):
            return False
        if name in taken or is_outcome(name) or _is_key(dataset, name) or is_transaction_type(dataset, name):
            return False
        if says(name, f"{SPLITS}|{EXPOSURE}|premium|^prediction$") or is_premium(name) or column.dtype.kind == "M":
            return False
        if dataset.is_text(name):
            return 1 < len(column.cat.categories) + column.hasnans <= most_levels
        return bool(column.max() > column.min()) and not _mirrors(dataset, name, claimed)

    return tuple(filter(suits, dataset.names))


def with_zones(dataset: Dataset, predictors: tuple[str, ...]) -> tuple[str, ...]:
    """With each step's zones or groups in the place of the columns that they sum up."""
    for step in dataset.steps:
        if step["kind"] == "zones" and not _zoned_columns(step).isdisjoint(predictors):
            kept = [name for name in predictors if name not in _zoned_columns(step)]
            zones = [name for name in dataset.names if name == step.get("name", ZONE)]
            if zones:
                predictors = tuple(dict.fromkeys([*kept, *zones]))
    return predictors


def _zoned_columns(step: Mapping[str, Any]) -> set[str]:
    return set(np.hstack([step.get(setting) or () for setting in ("column", "coordinates", "attributes")]).tolist())


def _behind_zones(dataset: Dataset) -> set[str]:
    """The columns that a step has summed up as zones or groups, which would otherwise be rated twice."""
    names = {name for name in dataset.names if name.startswith(OUT_OF_FOLD)}
    for step in dataset.steps:
        if step["kind"] == "zones":
            names |= _zoned_columns(step)
    return names


def _mirrors(dataset: Dataset, name: str, claimed: Array | None) -> bool:
    """Whether a column is filled only in the `claimed` rows, as an amount is for its claim count."""
    if claimed is None:
        return False
    filled = _is_filled(dataset, name)
    return bool(filled.sum() >= 10 and claimed.mean() < 0.7 and claimed[filled].all())


def _is_filled(dataset: Dataset, name: str) -> Array:
    values = dataset.stored(name).to_numpy()
    return np.asarray((values != 0) & ~np.isnan(values))
