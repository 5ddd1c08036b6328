"""A stored model must fit its own inputs. The tree kernel checks no index, so trees are checked node by node."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import BlendScorer, LinearScorer, Scorer
from engine.pricing.learners.tree_layout import CUT, FEATURE, LEFT, SET, START
from engine.pricing.learners.trees import Tree, TreeScorer
from engine.pricing.tariff.rating import RatingTable
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.project.soundness.faults import require


def check_model(model: FittedModel) -> None:
    for part in _parts(model.scorer):
        if isinstance(part, np.ndarray):
            require(np.isfinite(part).all(), "its model holds a figure that is not a number")
        elif isinstance(part, RatingTable):
            cells = np.prod([len(axis.levels) for axis in part.axes])
            require(part.relativities.shape == (cells,), "a rating table does not match its levels")
            require((part.relativities >= 0).all(), "a relativity is negative")
        elif isinstance(part, BlendScorer):
            members = len(model.classes if part.weights is None else part.weights)
            require(len(part.members) == members, "its blend does not match its members")
        elif isinstance(part, TreeScorer):
            _check_trees(part, model.inputs)
        elif isinstance(part, Scorer) and not _holds_scorers(part):
            _score_one_row(part, model.inputs)
        if isinstance(part, LinearScorer):
            width = 1 + sum(len(term.labels) for term in part.terms)
            require(part.coefficients.shape == (width,), "its coefficients do not match its terms")


def _parts(value: object) -> Iterator[object]:
    """Every block and array inside a value, innermost first."""
    if isinstance(value, BaseModel):
        for _, field in value:
            yield from _parts(field)
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, np.ndarray):
        yield value


def _holds_scorers(scorer: Scorer) -> bool:
    return any(isinstance(field, Scorer) for _, field in scorer)


def _score_one_row(scorer: Scorer, inputs: list[Input]) -> None:
    """numpy refuses arrays whose shapes disagree, so this checks them all."""
    first = np.zeros(1, np.uint8)
    predictors = [
        Predictor(known.name, first, values=np.ones(1))
        if known.levels is None
        else Predictor(known.name, first, tuple(known.levels))
        for known in inputs
    ]
    with np.errstate(all="ignore"):
        eta = scorer.linear(predictors, 1, Progress())
    require(eta.shape == (1,), "its model gives several prices for one row")


def _check_trees(scorer: TreeScorer, inputs: list[Input]) -> None:
    require(scorer.trees and len(scorer.bins.edges) == len(inputs), "its trees do not match its predictors")
    for known, edges in zip(inputs, scorer.bins.edges, strict=True):
        require((edges is None) == (known.levels is not None), "its bins do not match its predictors")
        require(edges is None or (edges.ndim == 1 and (np.diff(edges) >= 0).all()), "its bins are out of order")
    is_category = np.array([known.levels is not None for known in inputs])
    # A category's split has a flag for each level, and a number's has one, for its missing values.
    flags = np.array([1 if known.levels is None else len(known.levels) for known in inputs])
    for tree in scorer.trees:
        _check_tree(tree, is_category, flags)


def _check_tree(tree: Tree, is_category: Array, flags: Array) -> None:
    fault = "a tree's nodes do not form a tree"
    nodes = tree.nodes
    require(nodes.dtype == np.int32 and nodes.shape[1:] == (START + 1,), fault)
    require(tree.means.shape == (len(nodes),) and len(nodes), fault)
    require(tree.sets.dtype == np.uint8 and tree.sets.ndim == 1 and (tree.sets <= 1).all(), fault)
    parents = np.flatnonzero(nodes[:, LEFT])
    splits = nodes[parents].astype(np.int64)
    # Each node but the root is the left or right child of exactly one earlier node.
    require(np.array_equal(np.sort(splits[:, LEFT]), np.arange(1, len(nodes), 2)) and len(nodes) % 2, fault)
    require((splits[:, LEFT] > parents).all(), fault)
    features = splits[:, FEATURE]
    require(((features >= 0) & (features < len(flags))).all(), "a tree splits on a predictor that does not exist")
    require(((splits[:, CUT] < 0) == is_category[features]).all(), "a tree cuts a category as if it were a number")
    inside = (splits[:, SET] >= 0) & (splits[:, SET] + flags[features] <= len(tree.sets))
    require(inside.all(), "a tree's split refers to levels that do not exist")
