"""The triangles of a data set, with whatever its steps have paired with it."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from engine.core.errors import InputError, listing
from engine.core.recipe import Basis, Data, Roles
from engine.core.results import Note
from engine.data.building.account import Account
from engine.data.building.assembling import Assembly, assemble
from engine.data.building.measures import basis_named
from engine.data.building.pairing import counterparts, with_companion, with_prior
from engine.data.building.premium_table import (
    Triangles,
    matching_column,
    paired_premiums,
    with_claim_free_origins,
    with_premium,
)
from engine.data.dataset import Dataset
from engine.data.triangle_roles import guess_triangle_roles

__all__ = ["Book", "basis_named", "build_book"]


@dataclass(frozen=True)
class Book:
    """The triangles of one data set, keyed by their segment's labels."""

    segment_names: list[str]
    triangles: Triangles
    was_cumulative: bool
    notes: list[Note]
    # How the file was read, as (label, text).
    understood: list[tuple[str, str]]

    @property
    def valuation(self) -> date | None:
        """The latest of its triangles' valuation dates."""
        return max(self.triangles.values(), key=lambda triangle: triangle.valuation_month).valuation

    @property
    def measure(self) -> Basis | None:
        return next(iter(self.triangles.values())).basis


def build_book(dataset: Dataset, data: Data, roles: Roles) -> Book:
    """Raises an InputError that names the setting to give, where the file can be read in two ways."""
    account = Account()
    assembly = assemble(dataset, data, roles, account)
    triangles = assembly.triangles
    segment_names = assembly.segment_names
    # Premium may add origins, and last quarter's triangle borrows from all the others.
    order = {"premium": 0, "prior": 2}
    for step, other in sorted(_paired(dataset), key=lambda pair: order.get(pair[0].get("role", ""), 1)):
        role = step.get("role", "reported")
        if role == "premium":
            premiums = paired_premiums(triangles, segment_names, dataset, other, data, account)
            if assembly.omits_zeros:
                triangles = {key: with_claim_free_origins(triangles[key], premiums[key]) for key in triangles}
            triangles = {key: with_premium(triangles[key], premiums[key]) for key in triangles}
            continue
        if role == "prior":
            settings = data.but(valuation=None)
            paired = _assembled(other, settings, roles if roles.value in other.names else guess_triangle_roles(other))
        else:
            settings = data.but(
                basis="case" if role == "case" else None,
                cumulative=step.get("cumulative"),
                valuation=assembly.valuation if assembly.are_transactions else data.valuation,
            )
            paired = _assembled(other, settings, _paired_roles(other, role, roles, segment_names, triangles))
        triangles = _joined(triangles, role, paired, other, account)
    if account.understood["Basis"] == "not stated":
        account.chose("Basis", next(iter(triangles.values())).basis or "not stated")
    understood = [("Valuation date", str(assembly.valuation or "not known")), *account.understood.items()]
    return Book(segment_names, triangles, assembly.was_cumulative, account.notes, understood)


def _paired(dataset: Dataset) -> list[tuple[dict[str, Any], Dataset]]:
    """Each `pair` step, with the file that it read."""
    if dataset.preparation is None:
        return []
    reading = [step for step in dataset.preparation.steps if "path" in step]
    pairs = zip(reading, dataset.preparation.attached, strict=True)
    return [(step, other) for step, other in pairs if step["kind"] == "pair"]


def _paired_roles(other: Dataset, role: str, roles: Roles, segment_names: list[str], triangles: Triangles) -> Roles:
    """The other file's columns may have other names, in another order."""
    if other.is_grid:
        return Roles()
    guessed = guess_triangle_roles(other)

    def shared(name: str) -> str | None:
        column: str | None = getattr(roles, name)
        return column if column in other.names else getattr(guessed, name)

    segments: list[str] = []
    for position, name in enumerate(segment_names):
        column = matching_column(other, name, {key[position] for key in triangles}, segments)
        if column is None:
            raise InputError(f"{other.name} does not say which '{name}' each row belongs to. Add that column.", role)
        segments.append(column)
    value = getattr(guessed, role, None) or shared("value")
    return Roles(origin=shared("origin"), age=shared("age"), value=value, segment=tuple(segments))


def _assembled(other: Dataset, data: Data, roles: Roles) -> Assembly:
    try:
        return assemble(other, data, roles, Account())
    except InputError as error:
        if error.field == "cumulative":
            raise InputError(
                f"The figures of {other.name} could be cumulative or incremental. Say which in the step that pairs it "
                "(`cumulative = true` or `false`)."
            ) from None
        raise InputError(f"In the paired {other.name}: {error}", error.field) from None


def _joined(triangles: Triangles, role: str, paired: Assembly, other: Dataset, account: Account) -> Triangles:
    found = counterparts(triangles, paired.triangles)
    if not found:
        names = listing(triangle.segment for triangle in triangles.values())
        raise InputError(f"{other.name} has no triangle for any of the segments {names}. Check its labels.", role)
    if len(found) < len(triangles):
        names = listing(triangle.segment for key, triangle in triangles.items() if key not in found)
        account.warn(f"{other.name} has no {role} triangle for {names}.")
    account.chose(f"Paired {role}", f"{other.name}, read as {'cumulative' if paired.was_cumulative else 'incremental'}")
    joined = dict(triangles)
    for key, counterpart in found.items():
        if role == "prior":
            joined[key] = with_prior(triangles[key], counterpart)
        else:
            joined[key] = with_companion(triangles[key], role, counterpart, paired.omits_zeros)
    return joined
