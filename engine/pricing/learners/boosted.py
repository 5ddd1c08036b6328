"""LightGBM's trees as our own arrays, which score several times faster and need no library to load."""

from typing import ClassVar

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import AnyScorer, Scorer
from engine.pricing.learners.calibration import Calibration
from engine.pricing.learners.tree_layout import BY_SET, CUT, FEATURE, LEFT, MISSING_BIN, NODE_COLUMNS, SET
from engine.pricing.learners.trees import Tree

# Bits of LightGBM's decision_type.
CATEGORICAL = 1
MISSING_GOES_LEFT = 2
SAW_MISSING = 8
# Above every bin, as bins are numbered in two bytes.
HIGHEST_CUT = 2**16
WORD_BITS = 32

# One tree in LightGBM's model file: the entries on each line, by the name that begins it.
Fields = dict[str, list[str]]


class BoostedScorer(Scorer):
    """eta = calibration(trees + the model that they started from) + shift."""

    tag: ClassVar[str] = "BoostedScorer"

    trees: AnyScorer
    start: AnyScorer | None = None
    # The share of the averaged models that began from it.
    start_share: float = 1
    calibration: Calibration | None = None
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        scores = self.trees.linear(predictors, rows, progress)
        if self.start:
            scores = scores + self.start_share * self.start.linear(predictors, rows, progress)
        if self.calibration:
            scores = self.calibration.linear(scores)
        return scores + self.shift


def training_matrix(codes: Array, ordered: Array) -> Array:
    """LightGBM is given bin numbers, so its thresholds are cuts between our bins."""
    matrix = codes.astype(np.float32)
    matrix[(codes == MISSING_BIN) & ordered[:, None]] = np.nan
    return matrix.T


def read_trees(text: str, sizes: Array, scale: float) -> list[Tree]:
    """The trees in LightGBM's model file, with their values times `scale`. `sizes` counts each predictor's bins."""
    blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
    return [_tree(_fields(block), sizes, scale) for block in blocks]


def _fields(block: str) -> Fields:
    fields = {}
    for line in block.splitlines():
        name, _, entries = line.partition("=")
        fields[name] = entries.split()
    return fields


def _tree(fields: Fields, sizes: Array, scale: float) -> Tree:
    leaf_values = fields["leaf_value"]
    nodes = np.zeros((2 * len(leaf_values) - 1, NODE_COLUMNS), np.int32)
    means = np.zeros(len(nodes))
    sets: list[int] = []
    # LightGBM's number for each of our nodes, added as it is reached. Its splits count up from 0, and its leaves
    # down from -1.
    their_numbers = [0 if len(leaf_values) > 1 else -1]
    for node, number in enumerate(their_numbers):
        if number < 0:
            means[node] = float(leaf_values[-number - 1]) * scale
            continue
        feature = int(fields["split_feature"][number])
        decision = int(fields["decision_type"][number])
        threshold = int(np.clip(float(fields["threshold"][number]), 0, HIGHEST_CUT))
        nodes[node, LEFT] = len(their_numbers)
        nodes[node, FEATURE] = feature
        nodes[node, SET] = len(sets)
        their_numbers += [int(fields["left_child"][number]), int(fields["right_child"][number])]
        if decision & CATEGORICAL:
            nodes[node, CUT] = BY_SET
            sets += _levels_going_right(fields, threshold, sizes[feature])
        else:
            nodes[node, CUT] = threshold
            missing_goes_right = bool(decision & SAW_MISSING) and not decision & MISSING_GOES_LEFT
            sets.append(missing_goes_right)
    return Tree(nodes=nodes, sets=np.array(sets, np.uint8), means=means)


def _levels_going_right(fields: Fields, set_number: int, levels: int) -> list[int]:
    """LightGBM keeps a bit for each level that goes left, packed into words."""
    first_word = int(fields["cat_boundaries"][set_number])
    end_word = int(fields["cat_boundaries"][set_number + 1])
    words = fields["cat_threshold"][first_word:end_word]
    left_bits = sum(int(word) << (WORD_BITS * at) for at, word in enumerate(words))
    return [1 - ((left_bits >> level) & 1) for level in range(levels)]
