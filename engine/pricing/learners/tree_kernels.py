"""Growing and walking trees on binned predictors."""

import numpy as np

from engine.core.arrays import Array, kernel
from engine.pricing.learners.trees import ACTUAL, BINARY, CUT, DEPTH, FEATURE, GAIN, LEFT, ROWS, SET, START, WEIGHT


@kernel
def _merit(weight: float, actual: float, power: float) -> float:
    """The deviance saved by giving some rows their own mean, up to terms that cancel in a split."""
    if power == 0:
        return actual * actual / weight
    if actual <= 0:
        return 0.0
    mean = actual / weight
    if power == BINARY:
        return 0.0 if mean >= 1 else float(2 * (actual * np.log(mean) + (weight - actual) * np.log1p(-mean)))
    if power == 1:
        return float(2 * actual * np.log(mean))
    if power == 2:
        return float(-2 * weight * np.log(mean))
    return float(2 * actual * mean ** (1 - power) / ((1 - power) * (2 - power)))


@kernel
def _best_cut(sums: Array, order: Array, total: Array, power: float, least: int) -> tuple[float, int]:
    """The best number of bins, taken in `order`, to send left."""
    weight = actual = rows = best = 0.0
    cut = 0
    whole = _merit(total[0], total[1], power)
    for at in range(len(order) - 1):
        weight += sums[order[at], 0]
        actual += sums[order[at], 1]
        rows += sums[order[at], 2]
        if rows >= least and total[2] - rows >= least and total[0] - weight > 0:
            gain = _merit(weight, actual, power) + _merit(total[0] - weight, total[1] - actual, power) - whole
            if gain > best and gain > 1e-11 * abs(whole):
                best, cut = gain, at + 1
    return best, cut


@kernel
def _sort_by_mean(sums: Array, order: Array) -> None:
    """Shell's sort, which compiles in a fraction of the time that numba's own takes."""
    gap = len(order) // 2
    while gap:
        for at in range(gap, len(order)):
            level, place = order[at], at
            mean = sums[level, 1] / sums[level, 0]
            while place >= gap and sums[order[place - gap], 1] / sums[order[place - gap], 0] > mean:
                order[place] = order[place - gap]
                place -= gap
            order[place] = level
        gap //= 2


@kernel
def _goes_right(sets: Array, first: int, cut: int, code: int) -> int:
    """Categories look up a set. Numbers compare with a cut, and their missing bin 0 has a set of one."""
    return int(sets[first + code]) if cut < 0 or code == 0 else int(code > cut)


@kernel
def grow(
    codes: Array,
    sizes: Array,
    ordered: Array,
    rows: Array,
    amounts: Array,
    power: float,
    least: int,
    deepest: int,
    offered: int,
    seed: int,
    level_price: float,
) -> tuple[Array, Array, Array]:
    """One tree on `rows`, whose weight and actual are in `amounts`. Both are reordered."""
    most = min(2 * (len(rows) // least) + 1, 2 ** min(deepest + 1, 30))
    nodes, stats = np.zeros((most, 7), np.int32), np.zeros((most, 3))
    sets, used = np.zeros(1024, np.uint8), 0
    sums, total = np.zeros((sizes.max(), 3)), np.zeros(3)
    order, best_order = np.empty(len(sums), np.int64), np.empty(len(sums), np.int64)
    spare_rows, spare_amounts = np.empty_like(rows), np.empty_like(amounts)
    features = np.arange(len(sizes))
    nodes[0, ROWS], count, node = len(rows), 1, -1
    while node + 1 < count:
        node += 1
        start, size = nodes[node, START], nodes[node, ROWS]
        own, own_amounts = rows[start : start + size], amounts[start : start + size]
        total[0], total[1], total[2] = 0, 0, size
        for at in range(size):
            total[0] += own_amounts[at, 0]
            total[1] += own_amounts[at, 1]
        stats[node, WEIGHT], stats[node, ACTUAL] = total[0], total[1]
        if size < 2 * least or nodes[node, DEPTH] >= deepest:
            continue
        best, feature, best_cut, best_bins, tried = 0.0, -1, 0, 0, 0
        for draw in range(len(features)):
            if tried >= offered:
                break
            if offered < len(features):
                seed = seed * 48271 % 2147483647
                other = draw + seed % (len(features) - draw)
                features[draw], features[other] = features[other], features[draw]
            candidate, column = features[draw], codes[features[draw]]
            for at in range(size):
                code = column[own[at]]
                sums[code, 0] += own_amounts[at, 0]
                sums[code, 1] += own_amounts[at, 1]
                sums[code, 2] += 1
            bins = 0
            for code in range(sizes[candidate]):
                if sums[code, 2]:
                    order[bins] = code
                    bins += 1
            tried += bins > 1
            if not ordered[candidate]:
                _sort_by_mean(sums, order[:bins])
            # Missing numbers are tried at the low end, then at the high end.
            for turn in range(2 if ordered[candidate] and order[0] == 0 else 1):
                if turn:
                    for at in range(bins):
                        order[at] = order[at + 1] if at + 1 < bins else 0
                gain, cut = _best_cut(sums, order[:bins], total, power, least)
                # Many levels offer many ways to split, so some gain comes by chance.
                gain -= 0.0 if ordered[candidate] else level_price * max(bins - 2, 0)
                if gain > best:
                    best, feature, best_cut, best_bins = gain, candidate, cut, bins
                    for at in range(bins):
                        best_order[at] = order[at]
            for at in range(bins):
                sums[order[at], 0] = sums[order[at], 1] = sums[order[at], 2] = 0
        if feature < 0:
            continue
        width = 1 if ordered[feature] else sizes[feature]
        if used + width > len(sets):
            longer = np.zeros(2 * (used + width), np.uint8)
            for at in range(used):
                longer[at] = sets[at]
            sets = longer
        for at in range(width):
            sets[used + at] = 2
        for at in range(best_bins):
            if best_order[at] < width:
                sets[used + best_order[at]] = at >= best_cut
        below, above = best_order[best_cut - 1], best_order[best_cut]
        nodes[node, LEFT], nodes[node, FEATURE], nodes[node, SET] = count, feature, used
        nodes[node, CUT] = -1
        if ordered[feature]:
            nodes[node, CUT] = 0 if not below else sizes[feature] if not above else (below + above - 1) // 2
        stats[node, GAIN] = best
        lefts = rights = 0
        column, cut = codes[feature], nodes[node, CUT]
        for at in range(size):
            row, weight, actual = own[at], own_amounts[at, 0], own_amounts[at, 1]
            right = _goes_right(sets, used, cut, column[row])
            own[lefts], own_amounts[lefts, 0], own_amounts[lefts, 1] = row, weight, actual
            spare_rows[rights], spare_amounts[rights, 0], spare_amounts[rights, 1] = row, weight, actual
            rights += right
            lefts += 1 - right
        for at in range(rights):
            own[lefts + at] = spare_rows[at]
            own_amounts[lefts + at, 0], own_amounts[lefts + at, 1] = (spare_amounts[at, 0], spare_amounts[at, 1])
        # What this node never saw follows the majority.
        for at in range(width):
            if sets[used + at] == 2:
                sets[used + at] = rights > lefts
        used += width
        nodes[count, START], nodes[count, ROWS] = start, lefts
        nodes[count + 1, START], nodes[count + 1, ROWS] = start + lefts, rights
        nodes[count, DEPTH] = nodes[count + 1, DEPTH] = nodes[node, DEPTH] + 1
        count += 2
    return nodes[:count].copy(), stats[:count].copy(), sets[:used].copy()


@kernel
def leaves(codes: Array, nodes: Array, sets: Array, rows: Array) -> Array:
    """The leaf of each row. Rows are dealt down the tree together, which costs no mispredicted branch."""
    found = np.zeros(len(rows), np.int32)
    order, spare = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for at in range(len(rows)):
        order[at] = at
    spans = np.zeros((len(nodes), 2), np.int64)
    spans[0, 1] = len(rows)
    for node in range(len(nodes)):
        start, left = spans[node, 0], nodes[node, LEFT]
        own = order[start : spans[node, 1]]
        if not left:
            for at in own:
                found[at] = node
            continue
        column, cut, first = codes[nodes[node, FEATURE]], nodes[node, CUT], nodes[node, SET]
        lefts = rights = 0
        for at in own:
            right = _goes_right(sets, first, cut, column[rows[at]])
            own[lefts] = spare[rights] = at
            rights += right
            lefts += 1 - right
        for at in range(rights):
            own[lefts + at] = spare[at]
        spans[left, 0], spans[left, 1] = start, start + lefts
        spans[left + 1, 0], spans[left + 1, 1] = start + lefts, start + len(own)
    return found


@kernel
def credible_means(nodes: Array, stats: Array, credibility: float) -> Array:
    """Each node's mean, drawn towards its parent's as if the parent added `credibility` of weight."""
    means = np.empty(len(nodes))
    means[0] = stats[0, ACTUAL] / stats[0, WEIGHT]
    for node in range(len(nodes)):
        if nodes[node, LEFT]:
            for child in range(nodes[node, LEFT], nodes[node, LEFT] + 2):
                means[child] = (stats[child, ACTUAL] + credibility * means[node]) / (stats[child, WEIGHT] + credibility)
    return means


def load() -> None:
    """Compile each kernel, or read it from the cache, before anyone is waiting for it."""
    codes, rows = np.zeros((1, 1), np.uint16), np.zeros(1, np.uint32)
    nodes, stats, sets = grow(
        codes, np.ones(1, np.int64), np.ones(1, bool), rows, np.ones((1, 2)), 0.0, 1, 1, 1, 1, 0.0
    )
    leaves(codes, nodes, sets, rows)
    credible_means(nodes, stats, 0.0)
