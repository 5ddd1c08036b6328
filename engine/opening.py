"""Choosing the table or triangle of a file that a recipe means."""

from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.core.recipe import Basis, Recipe, Roles
from engine.data.book import basis_named
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.prepare.replay import prepared_for, step_of
from engine.reading.names import squashed
from engine.reserving.catalogue import RESERVING_MODELS


def read_data(recipe: Recipe, progress: Progress) -> Dataset:
    """The one table or triangle in the recipe's file that the recipe can mean."""
    wants_grid = (
        recipe.model in RESERVING_MODELS
        and not recipe.roles.value
        and all(step_of(step).on_triangles for step in recipe.steps)
    )
    found = load(recipe.data.source(), progress, triangles=wants_grid)
    candidates = _likeliest_grids(found, recipe.data.basis) if wants_grid else _likeliest_tables(found, recipe.roles)
    if len(candidates) > 1:
        kind = "triangles" if candidates[0].is_grid else "tables"
        places = listing(map(_place, candidates), 30)
        raise InputError(f"The file holds {len(candidates)} {kind}. Choose one under [data]: {places}.")
    return prepared_for(recipe, candidates[0], progress)


def _likeliest_grids(found: list[Dataset], basis: Basis | None) -> list[Dataset]:
    grids = [dataset for dataset in found if dataset.is_grid] or found
    on_basis = [grid for grid in grids if basis and basis_named([grid.title, grid.source.sheet or ""]) == basis]
    return on_basis or grids


def _likeliest_tables(found: list[Dataset], roles: Roles) -> list[Dataset]:
    """Those with most of the recipe's columns."""
    wanted = {squashed(name) for name in (roles.response, roles.value, *(roles.predictors or ())) if name}
    shared = [len(wanted & set(map(squashed, table.names))) for table in found]
    return [table for table, count in zip(found, shared, strict=True) if count == max(shared)]


def _place(dataset: Dataset) -> str:
    parts = [dataset.title] if dataset.title else []
    if dataset.source.sheet:
        parts.append(f'sheet = "{dataset.source.sheet}"')
    if dataset.source.block:
        parts.append(f'block = "{dataset.source.block}"')
    return f"({' '.join(parts)})"
