"""Fitting and scoring beside scikit-learn's forest and bare LightGBM."""

import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_poisson_deviance

from engine.core.progress import THREADS, Progress
from engine.opening import read_data
from engine.pricing.learner_model import training_of
from engine.pricing.learners.boosting_settings import lightgbm_parameters
from engine.pricing.validation.setup import set_up
from engine.registry import model_of
from engine.score import Unseen, score
from tests.benchmarks.common import best_of, fit_time, report
from tests.benchmarks.portfolios import RAW, published_split
from tests.benchmarks.time_models import HELD_OUT
from tests.support import write


def main():
    frame = published_split()
    path, held = write(frame), frame.test == 1
    table = frame[RAW].astype(dict.fromkeys(frame[RAW].select_dtypes(exclude="number"), "category"))
    codes = table.apply(lambda own: own.cat.codes if own.dtype == "category" else own).to_numpy(np.float32)
    rate, exposure = frame.ClaimNb / frame.Exposure, frame.Exposure
    _, glm = fit_time(1, "glm", path, HELD_OUT, family="poisson")
    dataset = read_data(glm.recipe, Progress())

    def scoring(result, times):
        return best_of(times, lambda: score(dataset, result, dataset, Unseen(), Progress()))[0]

    def scores(result, rates):
        both = (result.predictions, rates * exposure)
        return "scores {:.3f} and {:.3f}".format(
            *(100 * mean_poisson_deviance(frame.ClaimNb[held], own[held]) for own in both)
        )

    print(f"| Score a GLM | {len(frame) / scoring(glm, 7) / 1e6:.0f} million rows a second | | | |")

    ours, forest = fit_time(1, "forest", path, HELD_OUT, family="poisson")
    peer = RandomForestRegressor(
        100, criterion="poisson", min_samples_leaf=50, max_features=1 / 3, n_jobs=THREADS, random_state=1
    )
    theirs, _ = best_of(1, lambda: peer.fit(codes[~held], rate[~held], exposure[~held]))
    predicting, rates = best_of(2, lambda: peer.predict(codes))
    report("Fit a forest of 100 trees", ours, "scikit-learn", theirs, scores(forest, rates))
    report("Score the forest", scoring(forest, 2), "scikit-learn", predicting)

    ours, boosted = fit_time(2, "boosting", path, HELD_OUT, family="poisson", rounds=400, patience=0)
    model = model_of(boosted.recipe)
    task = set_up(model, boosted.recipe, dataset, Progress(), {}).task
    parameters = lightgbm_parameters(training_of(task), model.settings())
    # Left to itself, LightGBM takes every core and chooses how to sum.
    parameters |= {"num_threads": THREADS, "force_row_wise": False, "deterministic": False}
    # Lossworks states its penalty in claims, so the bare run needs it in the same unit.
    parameters["lambda_l2"] *= frame.ClaimNb[~held].sum() / (frame.ClaimNb[~held] > 0).sum()
    theirs, peer = best_of(
        2, lambda: lightgbm.train(parameters, lightgbm.Dataset(table[~held], rate[~held], weight=exposure[~held]), 400)
    )
    predicting, rates = best_of(1, lambda: peer.predict(table))
    report("Boost 400 rounds", ours, "LightGBM", theirs, scores(boosted, rates))
    report("Score the boosted trees", scoring(boosted, 2), "LightGBM", predicting)
