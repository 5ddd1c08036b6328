"""From the files that an analyst is sent, to the data and the recipe of a close."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.building.basis import clues_of, named_basis, paired_role
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.triangle_roles import guess_triangle_roles
from engine.prepare.replay import with_steps
from engine.reading.names import says

MODEL = "booking"
# What a table is used as: this, or the role in which it is paired. None leaves it out.
CLAIMS = "claims"
Use = str | None


def tables_in(paths: Sequence[Path], progress: Progress) -> list[Dataset]:
    """Every table and triangle of the files."""
    return [table for path in paths for table in load(Source(path=str(path.absolute())), progress)]


def guess_uses(tables: Sequence[Dataset]) -> list[Use]:
    """The claims are the largest paid triangle. Another table is paired only where its names say what it holds."""
    if not tables:
        return []
    claims = max(tables, key=_likeness_to_claims)
    uses: list[Use] = []
    for table in tables:
        is_alone = sum(other.source.path == table.source.path for other in tables) == 1
        use = CLAIMS if table is claims else _paired_use(table, claims, is_alone)
        uses.append(None if use in uses else use)
    return uses


def _likeness_to_claims(table: Dataset) -> tuple[bool, bool, bool, int]:
    roles = guess_triangle_roles(table)
    basis = named_basis(table, roles)
    is_triangle = table.is_grid or bool(roles.origin and roles.age and roles.value)
    return is_triangle, basis == "paid", basis != "count" and basis != "case", table.frame.size


def _paired_use(table: Dataset, claims: Dataset, is_alone: bool) -> Use:
    """A workbook may hold notes and other lines too, but a table alone in its file was chosen on purpose."""
    roles = guess_triangle_roles(table)
    # It is refused if it holds the same measure as the claims.
    with suppress(InputError):
        role = paired_role(table, claims, guess_triangle_roles(claims))
        if role != "premium":
            return role if named_basis(table, roles) else None
        if is_alone or roles.premium or says(" ".join(clues_of(table, roles)[:-1]), "prem"):
            return role
    return None


def paired(tables: Sequence[Dataset], uses: Sequence[Use], progress: Progress) -> Dataset:
    """The claims, with a step for each table that goes with them."""
    used = [use for use in uses if use]
    if CLAIMS not in used:
        raise InputError("Say which table holds the claims.")
    if len(set(used)) < len(used):
        raise InputError("Two tables have the same use. Leave one out, or put all the lines in one long table.")
    steps = []
    others = []
    for table, use in zip(tables, uses, strict=True):
        if use and use != CLAIMS:
            steps.append({"kind": "pair", "role": use} | table.source.place)
            others.append(table)
    return with_steps(tables[uses.index(CLAIMS)], steps, progress, known=others)
