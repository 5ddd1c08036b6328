"""From placed rows to the cumulative figures of each measure, by segment, origin and age."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import Data
from engine.data.building import claims as by_claim
from engine.data.building.account import Account
from engine.data.building.cells import AGE, ORIGIN, Cells, period_cells, transaction_cells, wanted_step
from engine.data.building.diagonals import Outline, check_latest_diagonal, segment_valuations, upper_valuation
from engine.data.building.history import check_empty_diagonals, check_empty_months, from_first_record
from engine.data.building.measures import looks_cumulative
from engine.data.building.placing import Placed
from engine.data.building.realigning import Realignment, realigned, realignment
from engine.data.calendar import distinct_months, usual_spacing


def dated_like_transactions(placed: Placed) -> bool:
    """Dated on any day, or claim by claim in accounting months, and not at regular valuations."""
    months = distinct_months(placed.valuations)
    spacing = usual_spacing(months)
    if placed.days is None:
        return placed.exact and placed.origins.from_loss_dates and spacing == 1
    regular = len(months) > 2 and spacing > 1 and (np.diff(months) == spacing).all()
    return not (regular and len(np.unique(placed.days)) == len(months))


def is_cumulative(placed: Placed, claims: Array | None, data: Data, name: str) -> bool:
    """From the figures themselves, where no setting or title says."""
    like_transactions = dated_like_transactions(placed)
    if like_transactions and placed.days is not None:
        return False
    cells = period_cells(placed, data.but(valuation=None), Account())
    figures = cells.figures(placed.values)
    # Zeros may stand for the future.
    last_moved = cells.valuations[(np.abs(figures) > 0).any(axis=0)].max(initial=cells.valuations[-1, 0])
    verdict = looks_cumulative(np.where(cells.valuations <= last_moved, figures, np.nan))
    if verdict is None and (like_transactions or placed.days is not None):
        verdict = False
    if claims is not None:
        # Totals mislead where closed claims drop out of later snapshots, or claims are paid in rising instalments.
        history = by_claim.histories(placed, claims, np.flatnonzero(~np.isnan(placed.values) & (claims >= 0)))
        by_history = by_claim.look_like_snapshots(history, placed.values)
        if by_history:
            verdict = True
        elif by_history is None and not verdict:
            verdict = None
    if verdict is None:
        raise InputError(
            f"The figures of {name} could be cumulative or incremental. Say which "
            "(`cumulative = true` or `false` under [data]).",
            "cumulative",
        )
    return verdict


@dataclass(frozen=True)
class Cumulator:
    """Turns any column of the placed rows into cumulative figures, all on the same origins and ages."""

    placed: Placed
    cells: Cells
    # Which cells are known, and each segment's valuation.
    known: Array
    valuations: Array
    # Whether a cell with no row is one in which nothing moved.
    omits_zeros: bool
    are_transactions: bool
    plan: Realignment | None

    @property
    def months(self) -> Array:
        return self.plan.months if self.plan else self.cells.months

    def of_movements(self, values: Array) -> Array:
        return np.cumsum(self.cells.total(np.nan_to_num(values)), axis=AGE)

    def of_balances(self, values: Array, claims: Array | None, lapse: bool = False) -> Array:
        """With `lapse`, the balance of a claim that drops out of the snapshots ends there."""
        if claims is None:
            return self.cells.figures(values)
        history = by_claim.histories(self.placed, claims, np.flatnonzero(~np.isnan(values)))
        lapse = lapse and not self.are_transactions and by_claim.lists_every_date(history)
        return by_claim.balances(self.placed, self.cells, history, values, lapse)

    def finished(self, figures: Array, balance: bool = False) -> Array:
        """With unknown cells blank, and on the final ages."""
        figures = np.where(self.known, figures, np.nan)
        return realigned(figures, self.plan, self.valuations, balance) if self.plan else figures


def cumulator_for(
    placed: Placed, cumulative: bool, by_claims: bool, is_grid: bool, data: Data, account: Account
) -> Cumulator:
    """`by_claims` says that cumulative figures are each claim's own, and can be followed by its id."""
    dated_freely = dated_like_transactions(placed)
    are_transactions = dated_freely and (not cumulative or placed.days is not None)
    if are_transactions and cumulative and not by_claims:
        raise InputError(
            "Figures to date on any day can only be added up claim by claim. Choose the claim id column or, if they "
            "are payments, set `cumulative = false` under [data].",
            "claim",
        )
    omits_zeros = by_claims if cumulative else not is_grid
    if are_transactions:
        cells = transaction_cells(placed, data, account)
    else:
        cells = period_cells(placed, data, account)
    figures = cells.figures(placed.values)
    valuation = cells.valuation
    if not are_transactions or data.upper_triangle:
        valuation = upper_valuation(cells, figures, placed, data, account)
    outline = Outline(placed, cells, ~np.isnan(figures) & (cells.valuations <= valuation))
    valuations = segment_valuations(outline, valuation, omits_zeros, data, account)
    known = cells.valuations <= valuations[:, None, None]
    observed = np.unique(cells.valuations[outline.seen.any(axis=0)])
    plan = None if are_transactions else _plan(placed, cells, observed, int(valuations.max()), data, account)
    if omits_zeros:
        known = known & _written_origins(outline) & _on_record(outline, observed, plan, cumulative, are_transactions)
        _tell_of_blanks(outline, known, cumulative or are_transactions, data, account)
        if not cumulative:
            if are_transactions:
                check_empty_months(outline, data)
            check_empty_diagonals(outline, known, observed, are_transactions, data, account)
            known = from_first_record(outline, known, observed, are_transactions, data, account)
    else:
        if not cumulative:
            _check_increments(outline, observed, plan)
            known = known & outline.seen
        check_latest_diagonal(_on_final_ages(outline, plan), data, account)
    return Cumulator(placed, cells, known, valuations, omits_zeros, are_transactions, plan)


def _plan(
    placed: Placed, cells: Cells, observed: Array, valuation: int, data: Data, account: Account
) -> Realignment | None:
    step = max(wanted_step(placed, data) or 0, usual_spacing(observed))
    if step <= cells.step or step % cells.step or placed.origins.length % step:
        return None
    plan = realignment(cells, observed, valuation, step, placed.origins.length)
    if plan.interpolates:
        ages = listing(plan.months[:3])
        account.chose("Earlier diagonals", f"interpolated to ages {ages}, along the volume-weighted pattern")
        account.warn(
            f"The latest diagonal is not a whole {step} months after the one before. It is used as it stands, and the "
            f"earlier diagonals are interpolated to the same ages ({ages}) along the volume-weighted pattern. "
            "Interpolated figures are smoother than real ones, so standard errors are too low, and the newest origin "
            "is the least sure. Transactions, or diagonals at the same time of year, need no interpolation."
        )
    elif ((observed - valuation) % step).any():
        account.tell(f"The ages are {step} months apart, so the valuations between them are not shown.")
    return plan


def _on_final_ages(outline: Outline, plan: Realignment | None) -> Outline:
    """Where diagonals are uneven, only the latest can be asked of every origin, and none past the file's last age."""
    if plan is None:
        return outline
    cells = outline.cells
    past_last_age = cells.valuations[:, -1] < outline.ends[:, None]
    seen = outline.seen.copy()
    seen[:, :, -1] |= past_last_age & seen[:, :, cells.months > cells.months[-1] - plan.step].any(axis=AGE)
    return replace(outline, seen=seen)


def _written_origins(outline: Outline) -> Array:
    """From each segment's first origin to its last."""
    present = np.asarray(outline.seen.any(axis=AGE))
    begun = np.cumsum(present, axis=ORIGIN) > 0
    unfinished = np.cumsum(present[:, ::-1], axis=ORIGIN)[:, ::-1] > 0
    return np.asarray(begun & unfinished)[:, :, None]


def _on_record(
    outline: Outline, observed: Array, plan: Realignment | None, cumulative: bool, are_transactions: bool
) -> Array:
    """By origin and age: whether the file says how things stood then. Between two valuations it does not."""
    valuations = outline.cells.valuations
    if are_transactions:
        return np.ones(valuations.shape, bool)
    listed = np.isin(valuations, observed) | (valuations > observed[-1])
    if cumulative:
        return np.asarray(listed)
    if plan:
        return np.asarray(listed | np.isin(outline.cells.months, plan.regular))
    # Quarterly increments may follow yearly ones.
    following = np.minimum(np.searchsorted(observed, valuations), len(observed) - 1)
    in_yearly_gap = np.diff(observed, prepend=observed[0])[following] == 12
    return np.asarray(listed | ~in_yearly_gap)


def _tell_of_blanks(outline: Outline, known: Array, by_rows: bool, data: Data, account: Account) -> None:
    """In a table of increments that has every other cell, a blank on the latest diagonal is unknown, not zero."""
    cells = outline.cells
    blank_rows = np.isnan(outline.placed.values)
    if not blank_rows.any():
        return
    blanks = np.where(known, cells.total(None, np.where(blank_rows, cells.places, cells.size)), 0)
    empty = known & ~outline.seen
    on_diagonal = cells.valuations == outline.ends[:, None, None]
    suspects = np.argwhere(empty & (blanks > 0))
    if len(suspects) and not by_rows and not (empty & ~on_diagonal).any() and not data.ragged:
        raise InputError(
            f"The increment for {outline.cell_name(*suspects[0])} is blank, so that origin ends a period early. "
            "Enter it, or 0 if nothing moved.",
            "value",
        )
    if blanks.any():
        account.warn(f"The value is missing on {counted(int(blanks.sum()), 'row')}, which add nothing.")


def _check_increments(outline: Outline, observed: Array, plan: Realignment | None) -> None:
    """In a grid, a blank is unknown."""
    seen = outline.seen
    on_record = _on_record(outline, observed, plan, cumulative=False, are_transactions=False)
    holes = np.argwhere(~seen & on_record & (np.cumsum(seen[:, :, ::-1], axis=AGE)[:, :, ::-1] > 0))
    if len(holes):
        raise InputError(
            f"The increment for {outline.cell_name(*holes[0])} is blank, so later totals are unknown. "
            "Enter it (0 if nothing moved), or give cumulative figures."
        )
