"""Which measure the value column holds, and which one is projected. The basis chooses a measure, and renames none."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.recipe import Basis, Roles
from engine.data.building.measures import basis_named
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.data.triangle_roles import guess_triangle_roles
from engine.reading.names import says

MEASURES: dict[str, str] = {
    "paid": "paid amounts",
    "reported": "reported amounts",
    "case": "case reserves",
    "count": "claim counts",
}
OTHER_AMOUNT: dict[str, Basis] = {"paid": "reported", "reported": "paid"}
COLUMN_MEASURES: dict[str, Basis] = {
    "reported": "reported",
    "case": "case",
    "count": "count",
    "closed": "count",
    "open": "count",
}


def clues_of(dataset: Dataset, roles: Roles) -> list[str]:
    """The names that may say what the figures are, the surest first."""
    return [roles.value or "", dataset.title, dataset.source.sheet or "", Path(dataset.source.file_name).stem]


def named_basis(dataset: Dataset, roles: Roles) -> Basis | None:
    """What the value column is said to hold: by a second role that it has, or else by the names around it."""
    for role, basis in COLUMN_MEASURES.items():
        if roles.value and getattr(roles, role) == roles.value:
            return basis
    return basis_named(clues_of(dataset, roles))


def without_repeats(roles: Roles) -> Roles:
    """A column that has become the value is no longer its own companion."""
    repeated = [role for role in COLUMN_MEASURES if roles.value and getattr(roles, role) == roles.value]
    if any(COLUMN_MEASURES[role] == "count" for role in repeated):
        # Case reserves were there to be added to an amount.
        repeated += ["case", "count"]
    return roles.but(**dict.fromkeys(repeated)) if repeated else roles


def held_basis(dataset: Dataset, roles: Roles, wanted: Basis | None, paired: Collection[str]) -> Basis | None:
    """What the value column holds, given the basis that is `wanted` and the roles of the `paired` files."""
    named = named_basis(dataset, roles)
    if wanted is None or wanted == named:
        return named
    companions = without_repeats(roles)
    beside = {*paired, *(role for role in COLUMN_MEASURES if getattr(companions, role))}
    if wanted == "count":
        # Counts are called reported or paid too.
        return named if named and "count" in beside else wanted
    if wanted in OTHER_AMOUNT and wanted in beside:
        return named or OTHER_AMOUNT[wanted]
    if named == OTHER_AMOUNT.get(wanted) and named and "case" in beside:
        return named
    if named and basis_named([roles.value or ""]):
        raise InputError(
            f"The basis is {wanted}, but column '{roles.value}' holds {MEASURES[named]}. Choose the column of "
            f"{MEASURES[wanted]} as the value, or leave the basis automatic. If the column is misnamed, rename it.",
            "basis",
        )
    return wanted


def on_basis(triangle: Triangle, wanted: Basis) -> Triangle:
    """With the wanted measure as the main triangle, and the one that was read as its companion."""
    if triangle.basis == wanted:
        return triangle
    companions = dict(triangle.companions)
    if wanted not in companions:
        where = f" for {triangle.segment}" if triangle.segment else ""
        raise InputError(
            f"The basis is {wanted}, but there are no {MEASURES[wanted]}{where}. Add them, or change the basis.",
            "basis",
        )
    chosen = companions.pop(wanted)
    if triangle.basis:
        companions[triangle.basis] = replace(triangle, paired=triangle.basis, companions={})
    return replace(chosen, paired="", companions=companions)


def paired_role(other: Dataset, main: Dataset, roles: Roles) -> str:
    """What a paired file holds, where its step does not say. `roles` are those of the `main` data."""
    guessed = guess_triangle_roles(other)
    if not other.is_grid:
        has_ages = guessed.age or roles.age in other.names
        if not has_ages or (guessed.premium and not guessed.value and roles.value not in other.names):
            return "premium"
    main_basis = named_basis(main, roles)
    if guessed.reported and guessed.value:
        return "paid" if main_basis == "reported" else "reported"
    # A name that both share, such as their workbook's, does not tell them apart.
    shared = clues_of(main, roles)[1:]
    clues = [clue for clue in clues_of(other, guessed) if clue not in shared]
    named = basis_named(clues)
    if named == "count":
        return next((role for role in ("closed", "open") if says(" ".join(clues), rf"\b{role}\b")), "count")
    if named and named == main_basis:
        raise InputError(
            f"{other.name} holds {MEASURES[named]}, as {main.name} does. Say what it holds in the step that pairs it "
            '(`role = "prior"` for last quarter\'s).',
            "role",
        )
    return named or OTHER_AMOUNT.get(main_basis or "", "reported")
