"""The presets against a flat rate, on the held-out rows of every real book that they apply to.

z is the gain in deviance over its standard error, which is taken between policies. Below -2 is clearly worse.
"""

from time import process_time

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.opening import read_data
from engine.prepare.replay import prepared_for
from engine.presets import PRESETS, preset
from engine.pricing.validation.setup import set_up
from engine.registry import model_of
from engine.run import run
from tests.support import SHARED, recipe_for

# Each book's policies and any claims file. Iris and the prostate data have no claims and no yes or no.
BOOKS = {
    "French": ("portfolios/fremtpl2_freq.csv.gz", "portfolios/fremtpl2_sev.csv.gz"),
    "dataCar": ("portfolios/datacar.csv.gz", None),
    "Insurance": ("portfolios/insurance.csv", None),
    "Danish fire": ("portfolios/danish.csv", None),
    "German credit": ("portfolios/german_credit.csv", None),
    "Challenger": ("portfolios/challenger.csv", None),
    "Belgian": ("books/belgian_frequency.csv.gz", None),
    "Fleet": ("books/fleet_frequency.csv.gz", None),
    "Injury": ("books/injury_severity.csv.gz", None),
    "Lapse": ("books/motor_lapse.csv.gz", None),
    "Six perils": ("books/perils_policies.csv.gz", "books/perils_claims.csv.gz"),
    "Swedish": ("books/swedish_motorcycle.csv.gz", None),
}


def data_of(policies, claims):
    steps = [{"kind": "join", "path": str(SHARED / claims)}] if claims else None
    recipe = recipe_for("glm", SHARED / policies, steps=steps)
    return prepared_for(recipe, read_data(recipe, Progress()), Progress())


def against_flat(recipe, dataset):
    """The result, the share of the flat rate's held-out deviance that it explains, and z."""
    if not recipe.roles.holdout:
        recipe = recipe.but(split=recipe.split.but(holdout=0.2))
    result = run(recipe, dataset, Progress())
    setup = set_up(model_of(recipe), recipe, dataset, Progress(), {})
    training = setup.task.portfolio
    family = result.fitted.family
    held = setup.everything.take(setup.held & np.isfinite(result.predictions))
    flat = np.full(len(held), training.actual.sum() / training.volume.sum())
    if held.exposure is not None:
        flat = flat * held.exposure
    flat_deviances = family.deviances(held, flat)
    gains = np.bincount(
        setup.splitter.groups(held), flat_deviances - family.deviances(held, result.predictions[held.rows])
    )
    explained = gains.sum() / flat_deviances.sum()
    z = gains.sum() / (gains.std() * np.sqrt(len(gains))) if abs(explained) > 1e-9 else 0.0
    return result, explained, z


def main():
    for book, files in BOOKS.items():
        dataset = data_of(*files)
        for name in PRESETS:
            try:
                recipe = preset(name, dataset)
            except InputError:
                continue
            started = process_time()
            result, explained, z = against_flat(recipe, dataset)
            seconds = process_time() - started
            tables = len(result.fitted.held().scorer.terms)
            line = f"| {book} | {name} of {recipe.roles.response} | {explained:.2%} | z {z:.1f} | {tables} tables |"
            print(f"{line} {seconds:.1f} s |", flush=True)
