"""Counting each policy's cover once. A row that is repeated would add exposure and no claims."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.recipe import setting
from engine.core.results import Findings, info
from engine.data.dataset import Dataset
from engine.data.experience import Experience, Repeats
from engine.data.predictors import Predictor, numbers, of_column
from engine.data.roles import is_outcome, is_premium
from engine.prepare.context import StepContext
from engine.prepare.listed_period import listed_period
from engine.prepare.listing import codes_of
from engine.prepare.peril_step import PerilStep
from engine.prepare.peril_trend import fit_trend_again
from engine.prepare.restating import Periods, joined
from engine.pricing.validation.row_keys import standard_order
from engine.reading.names import says

EXPOSURE = "Exposure"
RISK_ID = r"^(veh(icle)?|car|risk|item|unit|location|object) ?(id|no|nr|num(ber)?|ref|seq)$|^(vin|registration|plate)$"
# Rows that differ and repeat a period are changes to one risk if they are this rare, and otherwise several risks.
MOST_CHANGED_ROWS = 0.05
# Exposure worked out by days may exceed its period by this much.
SLACK = 1.02
MOST_LISTED = 5


class PolicyRows(PerilStep):
    """Gives each row a year's exposure if the file has none. Rows that repeat a policy and its period share that
    period's exposure and premium, so that the cover is counted once. Cover from before or after the claims file's
    period does not count."""

    title = "Count each policy once"

    share: bool | None = setting(
        "Rows that differ share",
        "Whether rows of one policy and period are one risk. Automatic is yes if they are rare, or exact copies.",
        None,
    )

    def describe(self) -> str:
        return "Count each policy's cover once"

    def apply(self, context: StepContext) -> None:
        experience, claims = joined(context)
        periods = Periods.of(context.dataset, experience)
        is_timed = bool(experience.start or experience.year)
        lengths = periods.lengths if is_timed else np.ones(len(periods.starts))
        has_own_terms = bool(experience.exposure and experience.start and not experience.end)
        if experience.exposure is None:
            experience = _with_exposure(context, experience, lengths)
        elif has_own_terms:
            _earn_written(context, experience, lengths)
        dataset = context.dataset
        exposure = np.nan_to_num(dataset.numbers(experience.exposure or EXPOSURE))
        if not exposure.sum() > 0:
            raise InputError(f"No row has any '{experience.exposure}'. Check that column and the dates.")
        risks = _risks(dataset, experience)
        groups = _combined(_combined(risks, numbers("", periods.starts)), numbers("", periods.stops))
        has_several = (np.bincount(groups, exposure > 0) > 1)[groups]
        group_exposure = np.bincount(groups, exposure)[groups]
        # An exposure that counts several vehicles, or days, is longer than its period.
        has_longer = (np.bincount(groups, exposure > SLACK * lengths) > 0)[groups]
        repeated = has_several & (group_exposure > SLACK * lengths) & ~has_longer
        sharing = self._sharing(dataset, repeated)
        shares = np.divide(lengths, group_exposure, np.ones(len(lengths)), where=sharing)
        _scale(context, experience, shares, "repeated rows share their period", experience.exposure)
        # With no end dates, the periods are whole years, which shorter terms would seem to overlap.
        has_periods = experience.start and not has_own_terms
        repeats = Repeats(
            shared_rows=int(sharing.sum()),
            exposure_removed=float(exposure @ (1 - shares) / exposure.sum()),
            kept_rows=int((repeated & ~sharing).sum()),
            overlap=_overlap(risks, periods, groups) / exposure.sum() if has_periods else 0,
            file_rows=tuple(np.unique(dataset.file_rows[repeated])[:MOST_LISTED].tolist()),
        )
        # On a very large book these hold as much as the rating factors.
        del risks, groups, group_exposure
        if repeats.shared_rows:
            rows = counted(repeats.shared_rows, "row")
            context.tell(info(f"{rows} repeat a policy and its period, and share its exposure and premium."))
        listed = listed_period(claims, periods, exposure * shares)
        _scale(context, experience, listed.shares, "outside the period of the claims file", experience.exposure)
        unlisted = float((exposure * shares) @ (1 - listed.shares) / (exposure @ shares))
        changes = {"repeats": repeats, "opening": listed.opening, "unlisted_exposure": unlisted}
        context.experience = experience.model_copy(update=changes)
        fit_trend_again(context)

    def _sharing(self, dataset: Dataset, repeated: Array) -> Array:
        """Copies always share. They are copies as the file has them, before any claims were put on one of them."""
        copies = np.zeros(len(repeated), bool)
        if repeated.any():
            as_read = [name for name in dataset.names if not is_outcome(name)]
            copies[repeated] = dataset.frame.loc[repeated, as_read].duplicated(keep=False)
        is_rare = (repeated & ~copies).mean() <= MOST_CHANGED_ROWS
        all_share = is_rare if self.share is None else self.share
        return repeated if all_share else copies


def without_repeats(dataset: Dataset, experience: Experience, wanted: Array) -> Array:
    """The positions of some flagged rows, with one for those that share a policy's period, whatever their order."""
    if not (experience.repeats.shared_rows and experience.exposure and dataset.preparation):
        return np.flatnonzero(wanted)
    periods = Periods.of(dataset, experience)
    lengths = periods.lengths if experience.start or experience.year else 1
    risks = _risks(dataset, experience)
    groups = _combined(_combined(risks, numbers("", periods.starts)), numbers("", periods.stops))
    exposure = np.bincount(groups, np.nan_to_num(dataset.numbers(experience.exposure)))[groups]
    sharing = wanted & (np.bincount(groups, wanted) > 1)[groups] & (exposure <= SLACK * lengths)
    if not sharing.any():
        return np.flatnonzero(wanted)
    rows = standard_order(dataset.raw, dataset.preparation.parents, sharing)
    firsts = rows[np.unique(groups[rows], return_index=True)[1]]
    return np.union1d(np.flatnonzero(wanted & ~sharing), firsts)


def _with_exposure(context: StepContext, experience: Experience, lengths: Array) -> Experience:
    """A row is a year, less any part of it that lies after the valuation date."""
    context.put_new(EXPOSURE, np.ones(len(lengths)), "share")
    earned = np.nan_to_num(lengths, nan=1)
    _scale(context, experience, earned, "not earned by the valuation date", EXPOSURE)
    text = "each row is a year of cover"
    if (earned < 1).any():
        text += f", earned with its premium up to {experience.valuation}"
    context.tell(info(f"The policies have no exposure, so {text}."))
    context.findings += Findings(assumptions=[("Exposure", text)])
    return experience.model_copy(update={"exposure": EXPOSURE})


def _earn_written(context: StepContext, experience: Experience, lengths: Array) -> None:
    """An exposure that runs from its start date to beyond the valuation date is as written."""
    exposure = context.dataset.numbers(experience.exposure or EXPOSURE)
    unearned = exposure > SLACK * lengths + 1 / 365
    if np.nanmax(exposure, initial=0) > SLACK or not unearned.any():
        return
    earned = np.divide(lengths, exposure, np.ones(len(lengths)), where=unearned)
    _scale(context, experience, earned, "not earned by the valuation date", experience.exposure)
    rows = counted(int(unearned.sum()), "row")
    context.tell(info(f"On {rows}, '{experience.exposure}' and premium are earned up to {experience.valuation}."))


def _scale(context: StepContext, experience: Experience, shares: Array, entry: str, exposure: str | None) -> None:
    """Cut each row's exposure and premium to a share of itself."""
    if (shares == 1).all():
        return
    dataset = context.dataset
    premiums = [name for name in dataset.names if is_premium(name) and dataset.is_number(name)]
    names = [exposure, *(peril.covered_exposure for peril in experience.perils), *premiums]
    changes = {}
    for name in filter(None, names):
        if name not in dataset.doubts:
            changes[name] = float(np.nansum(dataset.numbers(name) * (shares - 1)))
            context.put(name, dataset.numbers(name) * shares, recorded=True)
    context.record(entry, 0, changes)


def _risks(dataset: Dataset, experience: Experience) -> Array:
    """A number for each policy, or for each of its vehicles if the file numbers them."""
    risks = codes_of(dataset, experience.policy)
    for name in dataset.names:
        if says(name, RISK_ID):
            risks = _combined(risks, of_column(name, dataset.stored(name), as_categories=False))
    return risks


def _combined(codes: Array, second: Predictor) -> Array:
    """A number for each pair of two codes, in their order. Sorting them is quicker than hashing, and smaller."""
    pairs = codes * float(second.size) + second.codes
    return numbers("", pairs).codes.astype(np.int64)


def _overlap(risks: Array, periods: Periods, groups: Array) -> float:
    """The years for which one period of a risk runs on after its next has begun."""
    # The groups are numbered in order of risk, start and stop, so a row of each puts the periods in turn.
    order = np.zeros(groups.max() + 1, np.int32)
    order[groups] = np.arange(len(groups))
    starts = periods.starts[order]
    stops = periods.stops[order]
    overlaps = np.minimum(stops[:-1], stops[1:]) - starts[1:]
    return float(overlaps[(np.diff(risks[order]) == 0) & (overlaps > 0)].sum())
