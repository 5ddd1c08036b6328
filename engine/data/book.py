"""The triangles of a data set, with whatever its steps have paired with it."""

from dataclasses import dataclass, replace
from datetime import date

from engine.core.errors import InputError, listing
from engine.core.recipe import Basis, Data, Roles
from engine.core.results import Note
from engine.data.building.account import Account
from engine.data.building.assembling import Assembly, assemble
from engine.data.building.basis import MEASURES, held_basis, named_basis, on_basis, paired_role, without_repeats
from engine.data.building.large_claims import SIZE_COLUMN, split_by_size
from engine.data.building.ledger import Ledger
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
    ledger: Ledger
    # Whether it is made of dated movements, so that it can be valued at any month's end.
    are_transactions: bool

    @property
    def valuation(self) -> date | None:
        """The latest of its triangles' valuation dates."""
        return max(self.triangles.values(), key=lambda triangle: triangle.valuation_month).valuation

    @property
    def measure(self) -> Basis | None:
        """What its main triangles hold."""
        return next(iter(self.triangles.values())).basis


@dataclass(frozen=True)
class _Pairing:
    """A `pair` step, with the file that it read."""

    dataset: Dataset
    role: str
    cumulative: bool | None


def build_book(dataset: Dataset, data: Data, roles: Roles, claims_only: bool = False) -> Book:
    """Raises an InputError that names the setting to give, where the file can be read in two ways.

    With `claims_only`, paired premium and last quarter's triangle are not read.
    """
    if data.limit is not None and data.retention is None:
        raise InputError("A limit needs the retention above which it applies. Give that too.", "retention")
    account = Account()
    pairings = _pairings(dataset, roles, account)
    held = held_basis(dataset, roles, data.basis, [pairing.role for pairing in pairings])
    if claims_only:
        pairings = [pairing for pairing in pairings if pairing.role not in ("premium", "prior")]
    roles = without_repeats(roles)
    assembly = assemble(dataset, data.but(basis=held), roles, account)
    triangles = assembly.triangles
    segment_names = assembly.segment_names

    # Premium comes first as it may add origins, and last quarter's triangle last as it borrows from all the others.
    for pairing in pairings:
        if pairing.role == "premium":
            premiums = paired_premiums(triangles, segment_names, dataset, pairing.dataset, data, account)
            if assembly.omits_zeros:
                triangles = {key: with_claim_free_origins(triangles[key], premiums[key]) for key in triangles}
            triangles = {key: with_premium(triangles[key], premiums[key]) for key in triangles}
    for pairing in pairings:
        if pairing.role not in ("premium", "prior"):
            settings = data.but(
                basis="case" if pairing.role == "case" else None,
                cumulative=pairing.cumulative,
                large_claim=None,
                retention=None,
                valuation=assembly.valuation if assembly.are_transactions else data.valuation,
            )
            paired_roles = _paired_roles(pairing.dataset, pairing.role, roles, segment_names, triangles)
            paired = _assembled(pairing.dataset, settings, paired_roles)
            triangles = _joined(triangles, pairing.role, paired, pairing.dataset, account)
    if data.basis and held and data.basis != held:
        triangles = {key: on_basis(triangle, data.basis) for key, triangle in triangles.items()}
        account.chose("Basis", data.basis)
        account.tell(f"The basis is {data.basis}, so the {MEASURES[data.basis]} are used, not the {MEASURES[held]}.")
    for pairing in pairings:
        if pairing.role == "prior":
            prior = _prior(pairing.dataset, data, roles, held)
            triangles = _joined(triangles, "prior", prior, pairing.dataset, account)

    if data.large_claim is not None:
        triangles = split_by_size(triangles, account)
        segment_names = [*segment_names, SIZE_COLUMN]

    if held is None:
        # A companion may have shown what it is.
        account.chose("Basis", next(iter(triangles.values())).basis or "not stated")
    return Book(
        segment_names=segment_names,
        triangles=triangles,
        was_cumulative=assembly.was_cumulative,
        notes=account.notes,
        understood=[("Valuation date", str(assembly.valuation or "not known")), *account.understood.items()],
        ledger=assembly.ledger,
        are_transactions=assembly.are_transactions,
    )


def _pairings(dataset: Dataset, roles: Roles, account: Account) -> list[_Pairing]:
    if dataset.preparation is None:
        return []
    reading = [step for step in dataset.preparation.steps if "path" in step]
    pairings = []
    for step, other in zip(reading, dataset.preparation.attached, strict=True):
        if step["kind"] != "pair":
            continue
        role = step.get("role")
        if role is None:
            role = paired_role(other, dataset, roles)
            account.tell(f"{other.name} is paired as {role}. If it holds something else, say so in its step.")
        pairings.append(_Pairing(dataset=other, role=role, cumulative=step.get("cumulative")))
    return pairings


def _prior(other: Dataset, data: Data, roles: Roles, held: Basis | None) -> Assembly:
    """Last quarter's triangles, on this quarter's basis. `held` is what this quarter's value column holds."""
    if roles.value not in other.names:
        roles = guess_triangle_roles(other)
    if data.basis is None or data.basis == held:
        return _assembled(other, data.but(valuation=None), roles)
    prior = _assembled(other, data.but(valuation=None, basis=named_basis(other, roles) or held), roles)
    try:
        return replace(prior, triangles={key: on_basis(part, data.basis) for key, part in prior.triangles.items()})
    except InputError as error:
        raise InputError(f"In the paired {other.name}: {error}", error.field) from None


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
    if role == "paid" and basis_named([guessed.value or ""]) == "paid":
        value = guessed.value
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
