"""The measures that a table's other columns hold, read in the way that its main column was."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import REINSURANCE_ROLES, Basis, Roles
from engine.data.building import claims as by_claim
from engine.data.building.account import Account
from engine.data.building.cumulating import Cumulator
from engine.data.building.measures import carried_forward, case_is_balance
from engine.data.dataset import Dataset

# This stands before a measure's name among a triangle's companions.
NET = "net_"
COMPANION_BASES: dict[str, Basis] = {
    "paid": "paid",
    "reported": "reported",
    "count": "count",
    "closed": "count",
    "open": "count",
    "recoveries": "paid",
}


@dataclass(frozen=True)
class Columns:
    """Reads further columns in the way that the main one was read."""

    dataset: Dataset
    cumulator: Cumulator
    cumulative: bool
    claims: Array | None

    def figures(self, values: Array, is_case: bool = False) -> Array:
        if self.cumulative:
            return self.balances(values, is_case)
        return self.cumulator.of_movements(values)

    def balances(self, values: Array, is_case: bool) -> Array:
        cumulator = self.cumulator
        if self.claims is not None:
            return cumulator.of_balances(np.nan_to_num(values) if is_case else values, self.claims, lapse=is_case)
        if cumulator.are_transactions:
            raise InputError(
                "The case reserves are balances, which are added up claim by claim. Choose the claim id column.",
                "claim",
            )
        figures = cumulator.of_balances(values, None)
        # A row is left out when nothing moved, so the balance before it stands.
        return np.nan_to_num(carried_forward(figures)) if cumulator.omits_zeros else figures


def companions_of(
    columns: Columns, roles: Roles, main: Array, basis: Basis | None, account: Account
) -> dict[str, Array]:
    """The cumulative figures of every other measure that the roles name, or that follows from them."""
    dataset = columns.dataset
    cumulator = columns.cumulator
    claims = columns.claims
    companions = {}
    for name in ("reported", "count", "closed", "open", "recoveries"):
        if getattr(roles, name):
            check_pairing(name, basis)
            companions[name] = columns.figures(dataset.numbers(getattr(roles, name), name))
    open_claims = None
    if roles.case:
        values = dataset.numbers(roles.case, "case")
        is_balance = case_is_balance(roles.case, values, columns.cumulative)
        account.chose("Case reserves", f"'{roles.case}', as {'balances' if is_balance else 'movements'}")
        case = columns.balances(values, is_case=True) if is_balance else cumulator.of_movements(values)
        name, figures = with_case(main, by_claim.without_dust(case, case), basis)
        companions.setdefault(name, figures)
        if roles.claim and claims is not None:
            if is_balance:
                open_claims = columns.balances((np.abs(values) > by_claim.NIL).astype(float), is_case=True)
            else:
                open_claims = by_claim.open_counts(cumulator.cells, claims, np.nan_to_num(values))
    if roles.claim and claims is not None and not roles.count and basis != "count":
        companions["count"] = by_claim.reported_counts(cumulator.cells, claims)
        if open_claims is not None and not roles.closed:
            companions["closed"] = np.maximum(companions["count"] - open_claims, 0)
    return companions | _net_companions(columns, roles, companions | {str(basis): main}, basis)


def check_pairing(name: str, basis: Basis | None) -> None:
    """Refuse a companion that is the same measure as the main triangle."""
    if name == basis:
        raise InputError(
            f"The triangle is itself {name}, so it cannot be paired with a {name} one. "
            "Leave out the second, or choose another value column.",
            "value",
        )


def with_case(main: Array, case: Array, basis: Basis | None) -> tuple[str, Array]:
    """Reported = paid + case. Gives whichever of paid and reported the main triangle is not."""
    if basis == "paid":
        return "reported", main + case
    if basis == "reported":
        return "paid", main - case
    raise InputError("Case reserves go with paid or reported amounts. Check the value column and the basis.", "basis")


def _net_companions(columns: Columns, roles: Roles, gross: dict[str, Array], basis: Basis | None) -> dict[str, Array]:
    """Net = gross - ceded. The roles `ceded` and `net` go with the value, and the others with reported or case."""
    net: dict[str, Array] = {}
    stated = [role for role in REINSURANCE_ROLES if getattr(roles, role)]
    if not stated:
        return net
    if basis not in ("paid", "reported"):
        raise InputError("Ceded and net figures go with paid or reported amounts. Say which the value is.", "basis")

    def read(role: str) -> Array:
        name = getattr(roles, role)
        values = columns.dataset.numbers(name, role)
        if role.startswith("ceded") and np.nansum(values) < 0:
            # Many ledgers enter what reinsurers owe as a negative amount.
            values = -values
        if not role.endswith("case"):
            return columns.figures(values)
        if case_is_balance(name, values, columns.cumulative):
            return columns.balances(values, is_case=True)
        return columns.cumulator.of_movements(values)

    def net_of(suffix: str, whole: Array) -> Array | None:
        if f"net{suffix}" in stated:
            return read(f"net{suffix}")
        return whole - read(f"ceded{suffix}") if f"ceded{suffix}" in stated else None

    main = net_of("", gross[basis])
    if main is None:
        raise InputError(f"Choose the column of ceded or net {basis} amounts as well.", "ceded")
    net[NET + basis] = main
    if "paid" in gross and "reported" in gross:
        case = net_of("_case", gross["reported"] - gross["paid"])
        if case is not None:
            name, figures = with_case(main, case, basis)
            net[NET + name] = figures
        reported = net_of("_reported", gross["reported"])
        if reported is not None:
            net[NET + "reported"] = reported
    return net
