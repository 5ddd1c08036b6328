"""Fewer bands, so that a person can read the table."""

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import MISSING
from engine.pricing.tariff.rating import RatingTable
from engine.pricing.tariff.refining import banded_axis

# By the number of sides that the table has.
MOST_BANDS = {1: 40, 2: 20}
# The root mean square change in the log of the price that thinning one side may make.
MOST_CHANGE = 0.005
# Bands this alike are one, however few there are.
NO_CHANGE = 1e-9
# Gives an empty band some weight, as a share of the whole.
LEAST_SHARE = 1e-7


def thinned(table: RatingTable, exposures: Array) -> RatingTable:
    """With neighbouring bands merged, the cheapest first, until they are few or it would cost too much.

    Merging bands with shares of exposure u and v, and log relativities a and b, costs (Ward 1963):

    u * v / (u + v) * (a - b)^2
    """
    logs = np.log(table.relativities).reshape(table.shape)
    shares = (exposures / exposures.sum() + LEAST_SHARE).reshape(table.shape)
    axes = list(table.axes)
    for side, axis in enumerate(table.axes):
        if not axis.coding.edges:
            continue
        edges = list(axis.coding.edges)
        logs = np.moveaxis(logs, side, 0).copy()
        shares = np.moveaxis(shares, side, 0).copy()
        spent = 0.0
        while len(edges) > 1:
            below = slice(0, len(edges))
            above = slice(1, len(edges) + 1)
            weights = shares[below] * shares[above] / (shares[below] + shares[above])
            gaps = (logs[below] - logs[above]).reshape(len(edges), -1)
            costs = (weights.reshape(len(edges), -1) * gaps**2).sum(axis=1)
            at = int(costs.argmin())
            spent += costs[at]
            is_needed = len(edges) >= MOST_BANDS[len(axes)] and spent <= MOST_CHANGE**2
            if not is_needed and np.abs(gaps[at]).max() > NO_CHANGE:
                break
            pair = slice(at, at + 2)
            logs[at] = np.average(logs[pair], axis=0, weights=shares[pair])
            shares[at] = shares[pair].sum(axis=0)
            logs = np.delete(logs, at + 1, axis=0)
            shares = np.delete(shares, at + 1, axis=0)
            del edges[at]
        axes[side] = banded_axis(axis.name, edges, has_missing=MISSING in axis.levels)
        logs = np.moveaxis(logs, 0, side)
        shares = np.moveaxis(shares, 0, side)
    return RatingTable(axes=axes, relativities=np.exp(logs).ravel())
