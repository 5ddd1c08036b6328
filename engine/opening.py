"""Choosing the table or triangle of a file that a recipe means."""

from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.book import basis_named
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.prepare.replay import prepared_for, step_of
from engine.reading.names import squashed
from engine.registry import model_of
from engine.reserving.model import ReservingModel


def read_data(recipe: Recipe, progress: Progress) -> Dataset:
    """The one table or triangle in the recipe's file that the recipe can mean."""
    roles = recipe.roles
    wants_grid = (
        isinstance(model_of(recipe), ReservingModel)
        and not roles.value
        and all(step_of(own).on_triangles for own in recipe.steps)
    )
    found = load(recipe.data.source(), progress, triangles=wants_grid)
    if wants_grid:
        found = [own for own in found if own.is_grid] or found
        basis = recipe.data.basis
        found = [own for own in found if basis and basis_named([own.title, own.source.sheet or ""]) == basis] or found
    else:
        wanted = {squashed(name) for name in (roles.response, roles.value, *(roles.predictors or ())) if name}
        shared = [len(wanted & set(map(squashed, own.names))) for own in found]
        found = [own for own, count in zip(found, shared, strict=True) if count == max(shared)]
    if len(found) > 1:
        places = [
            " ".join(
                filter(
                    None,
                    [
                        own.title,
                        own.source.sheet and f'sheet = "{own.source.sheet}"',
                        own.source.block and f'block = "{own.source.block}"',
                    ],
                )
            )
            for own in found
        ]
        kind = "triangles" if found[0].is_grid else "tables"
        raise InputError(
            f"The file holds {len(found)} {kind}. Choose one under [data]: "
            f"{listing((f'({place})' for place in places), 30)}."
        )
    return prepared_for(recipe, found[0], progress)
