"""Zones that were learned from the claims are fitted as the other folds give them, and priced as the table does."""

from dataclasses import replace

from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import categories
from engine.data.roles import OUT_OF_FOLD


def with_out_of_fold_zones(portfolio: Portfolio, dataset: Dataset) -> Portfolio:
    """A row that the zones were not learned from has the same zone either way."""
    predictors = []
    for predictor in portfolio.predictors:
        name = OUT_OF_FOLD + dataset.find(predictor.name)
        out_of_fold = categories(predictor.name, dataset.stored(name)) if name in dataset.frame else None
        # A later step may have regrouped the zones, and then they stand as they are.
        if out_of_fold is not None and out_of_fold.levels == predictor.levels:
            predictors.append(out_of_fold.take(portfolio.rows))
        else:
            predictors.append(predictor)
    return replace(portfolio, predictors=predictors)
