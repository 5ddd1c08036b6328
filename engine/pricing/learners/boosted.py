"""LightGBM's trees as our own arrays, which score several times faster and need no library to load."""

import numpy as np

from engine.core.arrays import Array
from engine.pricing.learners.trees import CUT, FEATURE, LEFT, SET, START, Tree

# Bits of LightGBM's decision_type.
CATEGORICAL, MISSING_GOES_LEFT, SAW_MISSING = 1, 2, 8


def training_matrix(codes: Array, ordered: Array) -> Array:
    """LightGBM is given bin numbers, so its thresholds are cuts between our bins."""
    matrix = codes.astype(np.float32)
    matrix[(codes == 0) & ordered[:, None]] = np.nan
    return matrix.T


def read_trees(text: str, sizes: Array, scale: float) -> list[Tree]:
    """`text` is LightGBM's model file."""
    blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
    lines = ((line.partition("=") for line in block.splitlines()) for block in blocks)
    return [_tree({key: value.split() for key, _, value in block}, sizes, scale) for block in lines]


def _tree(fields: dict[str, list[str]], sizes: Array, scale: float) -> Tree:
    # Splits are numbered from 0, and leaves from -1 downwards.
    order = [0 if len(fields["leaf_value"]) > 1 else -1]
    nodes = np.zeros((2 * len(fields["leaf_value"]) - 1, START + 1), np.int32)
    means, sets = np.zeros(len(nodes)), list[int]()
    for node, theirs in enumerate(order):
        if theirs < 0:
            means[node] = float(fields["leaf_value"][~theirs]) * scale
            continue
        feature, kind = int(fields["split_feature"][theirs]), int(fields["decision_type"][theirs])
        cut = int(np.clip(float(fields["threshold"][theirs]), 0, 2**16))
        nodes[node, [LEFT, FEATURE, CUT, SET]] = len(order), feature, -1 if kind & CATEGORICAL else cut, len(sets)
        order += [int(fields[side][theirs]) for side in ("left_child", "right_child")]
        if kind & CATEGORICAL:
            words = fields["cat_threshold"][slice(*map(int, fields["cat_boundaries"][cut : cut + 2]))]
            left = sum(int(word) << 32 * at for at, word in enumerate(words))
            sets += [1 - (left >> level & 1) for level in range(sizes[feature])]
        else:
            sets.append(bool(kind & SAW_MISSING) and not kind & MISSING_GOES_LEFT)
    return Tree(nodes=nodes, sets=np.array(sets, np.uint8), means=means)
