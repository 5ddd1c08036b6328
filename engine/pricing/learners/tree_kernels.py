"""Growing and walking trees on binned predictors, as compiled loops.

The method is CART (Breiman, Friedman, Olshen and Stone, 1984), with the family's deviance as the impurity.
"""

import math

import numpy as np

from engine.core.arrays import Array, kernel
from engine.pricing.learners.tree_layout import (
    ACTUAL,
    BINARY,
    BY_SET,
    CUT,
    DEPTH,
    FEATURE,
    GAIN,
    LEFT,
    MISSING_BIN,
    NODE_COLUMNS,
    ROWS,
    SET,
    START,
    WEIGHT,
)

# A histogram has a line for each bin: its WEIGHT, its ACTUAL and this count of rows.
COUNT = 2
# A gain below this share of the node's merit is rounding error.
ROUNDING = 1e-11
# Marks a level in a set until it is known which side is the larger.
UNSEEN = 2
# The "minimal standard" generator of Park and Miller, which draws the predictors offered to a split.
MULTIPLIER = 48271
MODULUS = 2**31 - 1
# A sweep keeps each row's node in a byte, and a set in the bits of a word.
MOST_NODES_SWEPT = 255
MOST_LEVELS_SWEPT = 32


@kernel
def _merit(weight: float, actual: float, power: float) -> float:
    """The deviance saved by giving some rows their own mean, up to terms that cancel in a split.

    With W the weight, A the actual and m = A / W:

    normal    A^2 / W
    binomial  2 (A log m + (W - A) log(1 - m))
    Poisson   2 A log m
    gamma     -2 W log m
    power p   2 A m^(1 - p) / ((1 - p) (2 - p))
    """
    # The logarithms of `math` are those of compiled code, where numpy's may differ in the last bit.
    if power == 0:
        return actual * actual / weight
    if actual <= 0:
        return 0.0
    mean = actual / weight
    if power == BINARY:
        if mean >= 1:
            return 0.0
        return float(2 * (actual * math.log(mean) + (weight - actual) * math.log1p(-mean)))
    if power == 1:
        return float(2 * actual * math.log(mean))
    if power == 2:
        return float(-2 * weight * math.log(mean))
    return float(2 * actual * mean ** (1 - power) / ((1 - power) * (2 - power)))


@kernel
def _best_cut(histogram: Array, order: Array, total: Array, power: float, min_leaf: int) -> tuple[float, int]:
    """The greatest gain = merit(left) + merit(right) - merit(node), and how many bins of `order` go left for it."""
    left_weight = left_actual = left_rows = 0.0
    best_gain = 0.0
    best_cut = 0
    unsplit = _merit(total[WEIGHT], total[ACTUAL], power)
    for at in range(len(order) - 1):
        left_weight += histogram[order[at], WEIGHT]
        left_actual += histogram[order[at], ACTUAL]
        left_rows += histogram[order[at], COUNT]
        right_weight = total[WEIGHT] - left_weight
        if left_rows >= min_leaf and total[COUNT] - left_rows >= min_leaf and right_weight > 0:
            right_actual = total[ACTUAL] - left_actual
            gain = _merit(left_weight, left_actual, power) + _merit(right_weight, right_actual, power) - unsplit
            if gain > best_gain and gain > ROUNDING * abs(unsplit):
                best_gain = gain
                best_cut = at + 1
    return best_gain, best_cut


@kernel
def _sort_by_mean(histogram: Array, order: Array) -> None:
    """The best split of a category is a cut in the order of its levels' means.

    This is Shell's sort, which compiles in a fraction of the time that numba's own takes.
    """
    gap = len(order) // 2
    while gap:
        for at in range(gap, len(order)):
            level = order[at]
            mean = histogram[level, ACTUAL] / histogram[level, WEIGHT]
            place = at
            while place >= gap:
                earlier = order[place - gap]
                if not histogram[earlier, ACTUAL] / histogram[earlier, WEIGHT] > mean:
                    break
                order[place] = earlier
                place -= gap
            order[place] = level
        gap //= 2


@kernel
def _goes_right(sets: Array, set_start: int, cut: int, code: int) -> int:
    """Categories look up a set. Numbers compare with a cut, and their missing bin has a set of one."""
    if cut < 0 or code == MISSING_BIN:
        return int(sets[set_start + code])
    return int(code > cut)


@kernel
def _fill_histogram(histogram: Array, order: Array, column: Array, size: int, rows: Array, amounts: Array) -> int:
    """Add the rows up by bin. The bins that hold any are listed in `order`, and their number is returned."""
    for at in range(len(rows)):
        code = column[rows[at]]
        histogram[code, WEIGHT] += amounts[at, WEIGHT]
        histogram[code, ACTUAL] += amounts[at, ACTUAL]
        histogram[code, COUNT] += 1
    bins = 0
    for code in range(size):
        if histogram[code, COUNT]:
            order[bins] = code
            bins += 1
    return bins


@kernel
def _add_set(sets: Array, set_start: int, width: int, order: Array, left_bins: int) -> Array:
    """Write which side each of a split's first `width` bins takes. The sets are lengthened if they are full."""
    if set_start + width > len(sets):
        longer = np.zeros(2 * (set_start + width), np.uint8)
        for at in range(set_start):
            longer[at] = sets[at]
        sets = longer
    for at in range(width):
        sets[set_start + at] = UNSEEN
    for at in range(len(order)):
        if order[at] < width:
            sets[set_start + order[at]] = at >= left_bins
    return sets


@kernel
def _cut_between(below: int, above: int, size: int) -> int:
    """Midway between the bins on either side of a split, or at an end if it only parts off the missing values."""
    if below == MISSING_BIN:
        return 0
    if above == MISSING_BIN:
        return size
    return (below + above - 1) // 2


@kernel
def _partition(
    rows: Array,
    amounts: Array,
    column: Array,
    sets: Array,
    set_start: int,
    cut: int,
    right_rows: Array,
    right_amounts: Array,
) -> int:
    """Move the rows that go left to the front, keeping their order, and count them. The last two are work space."""
    lefts = rights = 0
    for at in range(len(rows)):
        row = rows[at]
        weight = amounts[at, WEIGHT]
        actual = amounts[at, ACTUAL]
        right = _goes_right(sets, set_start, cut, column[row])
        # Each row is written to both sides and counted on one, which costs no mispredicted branch.
        rows[lefts] = right_rows[rights] = row
        amounts[lefts, WEIGHT] = right_amounts[rights, WEIGHT] = weight
        amounts[lefts, ACTUAL] = right_amounts[rights, ACTUAL] = actual
        rights += right
        lefts += 1 - right
    for at in range(rights):
        rows[lefts + at] = right_rows[at]
        amounts[lefts + at, WEIGHT] = right_amounts[at, WEIGHT]
        amounts[lefts + at, ACTUAL] = right_amounts[at, ACTUAL]
    return lefts


@kernel
def grow(
    codes: Array,
    sizes: Array,
    ordered: Array,
    rows: Array,
    amounts: Array,
    power: float,
    min_leaf: int,
    max_depth: int,
    offered: int,
    seed: int,
    level_price: float,
) -> tuple[Array, Array, Array]:
    """The nodes, statistics and sets of one tree on `rows`, whose weight and actual are in `amounts`.

    Both of those are reordered. `codes` holds each predictor's bins, `sizes` how many it has, and `ordered` whether
    it is a number. Each split is the best among `offered` predictors, drawn from those that vary in the node.
    """
    most_nodes = min(2 * (len(rows) // min_leaf) + 1, 2 ** min(max_depth + 1, 30))
    nodes = np.zeros((most_nodes, NODE_COLUMNS), np.int32)
    stats = np.zeros((most_nodes, 3))
    sets = np.zeros(1024, np.uint8)
    sets_used = 0

    # Work space, made once for the whole tree.
    histogram = np.zeros((sizes.max(), 3))
    total = np.zeros(3)
    order = np.empty(len(histogram), np.int64)
    best_order = np.empty(len(histogram), np.int64)
    right_rows = np.empty_like(rows)
    right_amounts = np.empty_like(amounts)
    features = np.arange(len(sizes))

    nodes[0, ROWS] = len(rows)
    node_count = 1
    node = -1
    while node + 1 < node_count:
        node += 1
        start = nodes[node, START]
        size = nodes[node, ROWS]
        node_rows = rows[start : start + size]
        node_amounts = amounts[start : start + size]
        total[WEIGHT] = total[ACTUAL] = 0
        total[COUNT] = size
        for at in range(size):
            total[WEIGHT] += node_amounts[at, WEIGHT]
            total[ACTUAL] += node_amounts[at, ACTUAL]
        stats[node, WEIGHT] = total[WEIGHT]
        stats[node, ACTUAL] = total[ACTUAL]
        if size < 2 * min_leaf or nodes[node, DEPTH] >= max_depth:
            continue

        # Search for the best split.
        best_gain = 0.0
        best_feature = -1
        best_left_bins = best_bins = tried = 0
        for draw in range(len(features)):
            if tried >= offered:
                break
            if offered < len(features):
                seed = seed * MULTIPLIER % MODULUS
                other = draw + seed % (len(features) - draw)
                features[draw], features[other] = features[other], features[draw]
            feature = features[draw]
            bins = _fill_histogram(histogram, order, codes[feature], sizes[feature], node_rows, node_amounts)
            if bins > 1:
                tried += 1
            orderings = 1
            charge = 0.0
            if not ordered[feature]:
                _sort_by_mean(histogram, order[:bins])
                # Many levels offer many ways to split, so some gain comes by chance.
                charge = level_price * max(bins - 2, 0)
            elif order[0] == MISSING_BIN:
                # Missing numbers are tried at the low end, then at the high end.
                orderings = 2
            for ordering in range(orderings):
                if ordering == 1:
                    for at in range(bins - 1):
                        order[at] = order[at + 1]
                    order[bins - 1] = MISSING_BIN
                gain, left_bins = _best_cut(histogram, order[:bins], total, power, min_leaf)
                gain -= charge
                if gain > best_gain:
                    best_gain = gain
                    best_feature = feature
                    best_left_bins = left_bins
                    best_bins = bins
                    for at in range(bins):
                        best_order[at] = order[at]
            for at in range(bins):
                histogram[order[at], WEIGHT] = histogram[order[at], ACTUAL] = histogram[order[at], COUNT] = 0
        if best_feature < 0:
            continue

        # Record it.
        if ordered[best_feature]:
            width = 1
            cut = _cut_between(best_order[best_left_bins - 1], best_order[best_left_bins], sizes[best_feature])
        else:
            width = sizes[best_feature]
            cut = BY_SET
        sets = _add_set(sets, sets_used, width, best_order[:best_bins], best_left_bins)
        left = node_count
        nodes[node, LEFT] = left
        nodes[node, FEATURE] = best_feature
        nodes[node, CUT] = cut
        nodes[node, SET] = sets_used
        stats[node, GAIN] = best_gain

        # Deal the rows to the children. A level that this node never saw follows the majority.
        lefts = _partition(
            node_rows, node_amounts, codes[best_feature], sets, sets_used, cut, right_rows, right_amounts
        )
        rights = size - lefts
        for at in range(sets_used, sets_used + width):
            if sets[at] == UNSEEN:
                sets[at] = rights > lefts
        sets_used += width
        nodes[left, START] = start
        nodes[left, ROWS] = lefts
        nodes[left + 1, START] = start + lefts
        nodes[left + 1, ROWS] = rights
        nodes[left, DEPTH] = nodes[left + 1, DEPTH] = nodes[node, DEPTH] + 1
        node_count += 2
    return nodes[:node_count].copy(), stats[:node_count].copy(), sets[:sets_used].copy()


@kernel
def leaves(codes: Array, nodes: Array, sets: Array, rows: Array) -> Array:
    """The leaf of each row. Rows are dealt down the tree together, which costs no mispredicted branch."""
    leaf_of_row = np.zeros(len(rows), np.int32)
    positions = np.empty(len(rows), np.uint32)
    right_positions = np.empty(len(rows), np.uint32)
    for at in range(len(rows)):
        positions[at] = at
    # Each node's rows are a stretch of `positions`.
    starts = np.zeros(len(nodes), np.int64)
    ends = np.zeros(len(nodes), np.int64)
    ends[0] = len(rows)
    for node in range(len(nodes)):
        in_node = positions[starts[node] : ends[node]]
        left = nodes[node, LEFT]
        if not left:
            for at in in_node:
                leaf_of_row[at] = node
            continue
        column = codes[nodes[node, FEATURE]]
        cut = nodes[node, CUT]
        set_start = nodes[node, SET]
        lefts = rights = 0
        for at in in_node:
            right = _goes_right(sets, set_start, cut, column[rows[at]])
            in_node[lefts] = right_positions[rights] = at
            rights += right
            lefts += 1 - right
        for at in range(rights):
            in_node[lefts + at] = right_positions[at]
        starts[left] = starts[node]
        ends[left] = starts[left + 1] = starts[node] + lefts
        ends[left + 1] = ends[node]
    return leaf_of_row


@kernel
def _sweep(at_node: Array, node: int, nodes: Array, sets: Array, column: Array, bins: int) -> None:
    """Move the rows that are at a node on to its children. The loops have no branch, and take many rows at a time."""
    here = np.uint8(node)
    left = np.uint8(nodes[node, LEFT])
    right = np.uint8(left + 1)
    goes_right = sets[nodes[node, SET] :]
    if nodes[node, CUT] != BY_SET:
        cut = np.uint16(min(nodes[node, CUT], bins))
        if_missing = right if goes_right[MISSING_BIN] else left
        for row in range(len(at_node)):
            child = right if column[row] > cut else left
            child = if_missing if column[row] == MISSING_BIN else child
            at_node[row] = child if at_node[row] == here else at_node[row]
        return
    bits = 0
    for level in range(min(bins, len(goes_right))):
        bits |= int(goes_right[level]) << level
    for row in range(len(at_node)):
        child = right if np.uint32(bits) & np.uint32(1 << (column[row] & (MOST_LEVELS_SWEPT - 1))) else left
        at_node[row] = child if at_node[row] == here else at_node[row]


@kernel
def add_means(
    totals: Array, first_row: int, codes: Array, sizes: Array, nodes: Array, sets: Array, means: Array
) -> None:
    """Add a tree's predictions to the totals of a run of rows. In a small tree, each split sweeps all the rows."""
    end_row = first_row + len(totals)
    can_sweep = len(nodes) <= MOST_NODES_SWEPT
    for node in range(len(nodes) if can_sweep else 0):
        if nodes[node, LEFT] and nodes[node, CUT] == BY_SET and sizes[nodes[node, FEATURE]] > MOST_LEVELS_SWEPT:
            can_sweep = False
    if not can_sweep:
        leaf_of_row = leaves(codes, nodes, sets, np.arange(first_row, end_row, dtype=np.uint32))
        for row in range(len(totals)):
            totals[row] += means[leaf_of_row[row]]
        return
    at_node = np.zeros(len(totals), np.uint8)
    for node in range(len(nodes)):
        if nodes[node, LEFT]:
            feature = nodes[node, FEATURE]
            _sweep(at_node, node, nodes, sets, codes[feature, first_row:end_row], sizes[feature])
    for row in range(len(totals)):
        totals[row] += means[at_node[row]]


@kernel
def credible_means(nodes: Array, stats: Array, parent_weight: float) -> Array:
    """Each node's mean, drawn towards its parent's. With k the `parent_weight`, from the root down:

    mean = (actual + k * parent's mean) / (weight + k)
    """
    means = np.empty(len(nodes))
    means[0] = stats[0, ACTUAL] / stats[0, WEIGHT]
    for node in range(len(nodes)):
        left = nodes[node, LEFT]
        if left:
            for child in range(left, left + 2):
                actual = stats[child, ACTUAL] + parent_weight * means[node]
                means[child] = actual / (stats[child, WEIGHT] + parent_weight)
    return means


def load() -> None:
    """Compile each kernel, or read it from the cache, before anyone is waiting for it."""
    codes = np.zeros((1, 1), np.uint16)
    rows = np.zeros(1, np.uint32)
    sizes = np.ones(1, np.int64)
    ordered = np.ones(1, bool)
    amounts = np.ones((1, 2))
    nodes, stats, sets = grow(codes, sizes, ordered, rows, amounts, 0.0, 1, 1, 1, 1, 0.0)
    leaves(codes, nodes, sets, rows)
    add_means(np.zeros(1), 0, codes, sizes, nodes, sets, np.zeros(len(nodes)))
    credible_means(nodes, stats, 0.0)
