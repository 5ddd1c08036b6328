"""The triangles of one data set, with the companions that its other columns hold."""

from dataclasses import dataclass, replace
from datetime import date
from itertools import compress
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import Basis, Data, Roles
from engine.data.building import claims as by_claim
from engine.data.building.account import Account
from engine.data.building.basis import clues_of
from engine.data.building.cells import AGE, ORIGIN
from engine.data.building.columns import COMPANION_BASES, NET, Columns, companions_of
from engine.data.building.cumulating import Cumulator, cumulator_for, dated_like_transactions, is_cumulative
from engine.data.building.large_claims import AMOUNTS, followed_claims, parts_by_size
from engine.data.building.ledger import Ledger
from engine.data.building.measures import basis_named, case_is_balance, cumulative_named
from engine.data.building.placing import Placed, place_rows, unstacked
from engine.data.building.premium_column import column_premiums
from engine.data.calendar import last_day, period_name
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.data.triangle_roles import guess_claim


@dataclass(frozen=True)
class Assembly:
    triangles: dict[tuple[str, ...], Triangle]
    segment_names: list[str]
    valuation: date | None
    was_cumulative: bool
    # Whether the file leaves out whatever did not move.
    omits_zeros: bool
    are_transactions: bool
    ledger: Ledger


def assemble(dataset: Dataset, data: Data, roles: Roles, account: Account) -> Assembly:
    """Place the rows on the calendar and cumulate them. `data.basis` is what the value column holds."""
    if dataset.is_grid:
        dataset, roles = unstacked(dataset)
    placed = place_rows(dataset, data, roles, account)
    titles = [roles.value or "", dataset.title, dataset.source.sheet or ""]
    basis = data.basis or basis_named(clues_of(dataset, roles))
    if basis is None and (roles.reported or roles.case):
        basis = "paid"
    cumulative = cumulative_named(titles) if data.cumulative is None else data.cumulative
    if cumulative is None and basis == "case":
        cumulative = case_is_balance("", placed.values, cumulative=False)

    claim_name = roles.claim
    if not claim_name and not dataset.is_grid:
        claim_name = guess_claim(dataset, roles)
    plain_payments = not cumulative and placed.days is not None and dated_like_transactions(placed)
    by_size = data.large_claim is not None or data.retention is not None
    claims = None
    if claim_name and (roles.claim or roles.case or by_size or not plain_payments):
        claims = by_claim.claim_codes(dataset, claim_name)
    if cumulative is None:
        cumulative = is_cumulative(placed, claims, data, dataset.name)
    snapshots = cumulative and claims is not None
    cumulator = cumulator_for(placed, cumulative, snapshots, dataset.is_grid, data, account)
    if claim_name and claims is not None and snapshots:
        by_claim.need_ids(dataset, claim_name, claims)
        if cumulator.are_transactions and basis == "paid":
            _check_running_totals(placed, claims)
        account.chose("Claims", f"followed by '{claim_name}': one that drops out keeps its last amount")
    _describe(cumulator, cumulative, snapshots, basis, account)

    columns = Columns(dataset, cumulator, cumulative, claims)
    main = columns.figures(placed.values, is_case=basis == "case")
    companions = companions_of(columns, roles, main, basis, account)
    if by_size:
        companions |= _by_size(columns, roles, basis, data, account)
    finished = {name: cumulator.finished(figures) for name, figures in companions.items()}
    premiums = _premiums(dataset, roles, cumulator, claims is not None, account)
    main = cumulator.finished(main, balance=basis == "case")
    triangles = _triangles(cumulator, main, finished, premiums, basis, Roles() if dataset.is_grid else roles, account)
    valuation = last_day(cumulator.valuations.max()) if placed.origins.dated else None
    return Assembly(
        triangles=triangles,
        segment_names=list(roles.segment),
        valuation=valuation,
        was_cumulative=cumulative,
        omits_zeros=cumulator.omits_zeros,
        are_transactions=cumulator.are_transactions,
        ledger=Ledger(columns, roles, basis),
    )


def _check_running_totals(placed: Placed, claims: Array) -> None:
    history = by_claim.histories(placed, claims, np.flatnonzero(~np.isnan(placed.values)))
    if by_claim.fall_often(history, placed.values):
        raise InputError(
            "A claim's paid amounts often fall from one row to the next, so they are not running totals. "
            "If they are payments, set `cumulative = false` under [data].",
            "cumulative",
        )


def _describe(cumulator: Cumulator, cumulative: bool, snapshots: bool, basis: Basis | None, account: Account) -> None:
    cells = cumulator.cells
    account.chose("Basis", "case reserves, a balance" if basis == "case" else basis or "not stated")
    account.chose("Figures as read", "cumulative" if cumulative else "incremental")
    account.chose("Origin grain", period_name(cumulator.placed.origins.length))
    account.chose("Age grain", period_name(cumulator.plan.step if cumulator.plan else cells.step))
    if basis == "case":
        account.warn(
            "These are case reserves: a balance that runs down as claims are paid. Projecting them alone gives no "
            "reserve. Open the paid triangle, and pair it with this one as case."
        )
    if cumulator.are_transactions or snapshots or cumulator.placed.origins.from_loss_dates:
        return
    rows = cells.total()
    shared = int(rows.sum() - np.count_nonzero(rows))
    if shared:
        account.tell(f"{counted(shared, 'row')} share an origin and age with another row, and were added up.")


def _by_size(columns: Columns, roles: Roles, basis: Basis | None, data: Data, account: Account) -> dict[str, Array]:
    """The companions that need each claim's own size."""
    dataset = columns.dataset
    cumulator = columns.cumulator
    setting = "retention" if data.large_claim is None else "large_claim"
    if columns.claims is None:
        raise InputError(
            f"{Data.model_fields[setting].title} needs each claim's own figures. Choose the claim id column, or "
            "leave it blank.",
            setting,
        )
    if basis not in AMOUNTS:
        raise InputError("A claim's size is its paid or reported amount. Say which the value is.", "basis")
    by_claim.need_ids(dataset, roles.claim or guess_claim(dataset, roles) or "", columns.claims)
    amounts = [dataset.numbers(name) for name in (roles.value, roles.reported, roles.case) if name]
    followed = followed_claims(cumulator.cells, columns.claims, np.nansum(np.abs(amounts), axis=0), data)
    each_claim = replace(columns, cumulator=replace(cumulator, cells=followed.cells))
    main = each_claim.figures(cumulator.placed.values)
    measures = {str(basis): main} | companions_of(each_claim, roles, main, basis, Account())
    if data.large_claim is not None:
        size = "reported" if "reported" in measures else "paid"
        account.chose("Large claims", f"those {size} at {data.large_claim:,.0f} or more, at each valuation")
    if data.retention is not None:
        if any(name.startswith(NET) for name in measures):
            raise InputError(
                "The data has its own ceded or net figures, so a stated excess would be counted twice. "
                "Leave out one or the other.",
                "retention",
            )
        limit = "unlimited" if data.limit is None else f"{data.limit:,.0f}"
        account.chose("Excess of loss", f"{limit} in excess of {data.retention:,.0f}, on each claim")
    parts = parts_by_size(measures, data)
    return {name: followed.added_up(figures, cumulator.cells.shape) for name, figures in parts.items()}


def _premiums(dataset: Dataset, roles: Roles, cumulator: Cumulator, by_claims: bool, account: Account) -> Array | None:
    cells = cumulator.cells
    placed = cumulator.placed
    if roles.premium:
        claim_level = by_claims or cumulator.are_transactions or placed.origins.from_loss_dates
        return column_premiums(dataset, roles.premium, cells, claim_level, account)
    return None


def _triangles(
    cumulator: Cumulator,
    main: Array,
    companions: dict[str, Array],
    premiums: Array | None,
    basis: Basis | None,
    roles: Roles,
    account: Account,
) -> dict[tuple[str, ...], Triangle]:
    """Each segment keeps the origins and ages for which it has figures."""
    placed: Placed = cumulator.placed
    starts = cumulator.cells.starts
    labels = [placed.origins.label(start) for start in starts.tolist()]
    months = cumulator.months.astype(float)
    ages = _age_labels(months, {} if cumulator.plan else placed.age_labels)
    known = ~np.isnan(main)
    filled = np.asarray(known.any(axis=AGE))
    widths = len(months) - np.asarray(known.any(axis=ORIGIN))[:, ::-1].argmax(axis=1)
    _tell_of_gaps(placed, starts, labels, filled, account)
    column_names = {name: getattr(roles, name, None) or "" for name in companions}
    triangles = {}
    for segment, (key, origin_count, width) in enumerate(
        zip(placed.keys, filled.sum(axis=1).tolist(), widths.tolist(), strict=True)
    ):
        if not origin_count:
            continue
        whole = origin_count == len(starts)
        rows = slice(None) if whole else filled[segment]
        shared: dict[str, Any] = {
            "origins": labels if whole else list(compress(labels, filled[segment])),
            "ages": ages[:width],
            "premium": None if premiums is None else premiums[segment, rows],
            "segment": " ".join(key),
            "origin_months": placed.origins.length,
            "starts": starts[rows],
            "months": months[:width],
            "dated": placed.origins.dated,
        }
        paired = {
            name: Triangle(
                cumulative=figures[segment, rows, :width],
                # Such as net_paid, which is on the basis of paid.
                basis=COMPANION_BASES[name.rpartition("_")[2]],
                paired=name,
                column=column_names[name],
                **shared,
            )
            for name, figures in companions.items()
        }
        triangles[key] = Triangle(
            cumulative=main[segment, rows, :width], basis=basis, companions=paired, column=roles.value or "", **shared
        )
    return triangles


def _age_labels(months: Array, labels: dict[int, float]) -> Array:
    """The file's own numbers, carried on to any age that it skips."""
    if not labels:
        return months
    known = sorted(labels)
    return np.round(np.interp(months, known, [labels[age] for age in known]), 6)


def _tell_of_gaps(placed: Placed, starts: Array, labels: list[str], filled: Array, account: Account) -> None:
    empty_segments = [" ".join(key) for key in compress(placed.keys, np.asarray(~filled.any(axis=1)))]
    if empty_segments:
        account.warn(f"These segments have no figures by the valuation date: {listing(empty_segments)}.")
    empty = list(compress(labels, np.asarray(~filled.any(axis=0))))
    if empty:
        account.warn(f"Origin {listing(empty)} has no figures, so it has no ultimate here.")
    length = placed.origins.length
    skipped = sorted(set(range(starts[1:].min(initial=starts[-1]), starts[-1], length)) - set(starts.tolist()))
    if skipped and not (np.diff(starts) % length).any():
        names = listing(placed.origins.label(start) for start in skipped)
        account.tell(f"The file has no origin {names}. The other origins keep their places on the calendar.")
