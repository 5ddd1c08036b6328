"""The loops over rows and cells. Each call is short, so Cancel is seen between them."""

import numpy as np

from engine.core.arrays import Array, kernel, tally

# The high bits of a key times this are as good as random.
SCRAMBLER = 0x2545F4914F6CDD1D


@kernel
def append_digit(keys: Array, codes: Array, size: int) -> None:
    """Extend each row's key, in place, by its code in base `size`."""
    for row in range(len(keys)):
        keys[row] = keys[row] * size + codes[row]


@kernel
def number_keys(keys: Array, span: int) -> tuple[Array, Array]:
    """Each row's cell, numbered as they first appear, and each cell's first row.

    Keys below `span` index the table directly if it is large enough. Otherwise they are hashed, with linear probing.
    """
    slots = 16
    while slots < min(span, 2 * len(keys)):
        slots *= 2
    table = np.zeros(slots, np.int32)
    cells = np.empty(len(keys), np.uint32)
    firsts = np.empty(len(keys), np.uint32)
    count = 0
    for row in range(len(keys)):
        key = keys[row]
        slot = key
        if span > slots:
            slot = (key * SCRAMBLER >> 31) & (slots - 1)
            while table[slot] and keys[firsts[table[slot] - 1]] != key:
                slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            firsts[count] = row
            count += 1
            table[slot] = count
        cells[row] = table[slot] - 1
    return cells, firsts[:count]


@kernel
def totals(codes: Array, amounts: Array, among: Array, size: int) -> Array:
    """The sum of `amounts` for each code, over the rows that are `among`, or over all if that is empty."""
    sums = np.zeros(size)
    for row in range(len(codes)):
        sums[codes[row]] += amounts[row] * among[row] if len(among) else amounts[row]
    return sums


@kernel
def look_up(codes: Array, starts: Array, effects: Array, start: int, stop: int) -> Array:
    """The sum of its slots' effects, for each cell from `start` to `stop`. Two groups go to a pass."""
    eta = np.zeros(stop - start)
    for group in range(0, len(codes), 2):
        first = codes[group, start:stop]
        first_effects = effects[starts[group] :]
        if group + 1 < len(codes):
            second = codes[group + 1, start:stop]
            second_effects = effects[starts[group + 1] :]
            for cell in range(len(eta)):
                eta[cell] += first_effects[first[cell]] + second_effects[second[cell]]
        else:
            for cell in range(len(eta)):
                eta[cell] += first_effects[first[cell]]
    return eta


@kernel
def margins(codes: Array, starts: Array, amounts: Array, start: int) -> Array:
    """The sum in each slot of the `amounts` of the cells from `start`.

    Neighbouring cells often share a slot, and each sum would wait for the last. So they take turns at two sums.
    """
    sums = np.zeros((2, starts[-1]))
    pairs = len(amounts) // 2
    for group in range(len(codes)):
        slots = codes[group, start:]
        even = sums[0, starts[group] :]
        odd = sums[1, starts[group] :]
        for pair in range(pairs):
            even[slots[2 * pair]] += amounts[2 * pair]
            odd[slots[2 * pair + 1]] += amounts[2 * pair + 1]
        for cell in range(2 * pairs, len(amounts)):
            even[slots[cell]] += amounts[cell]
    for slot in range(starts[-1]):
        sums[0, slot] += sums[1, slot]
    return sums[0]  # type: ignore[no-any-return]


@kernel
def add_dense_margins(sums: Array, codes: Array, weighted: Array) -> None:
    """Add each row of `weighted` to the same column of `sums`, by the cells' codes. Four go to a pass."""
    whole = len(weighted) // 4 * 4
    for first in range(0, whole, 4):
        four = weighted[first : first + 4]
        into = sums[:, first : first + 4]
        for cell in range(len(codes)):
            code = codes[cell]
            for column in range(4):
                into[code, column] += four[column, cell]
    for column in range(whole, len(weighted)):
        for cell in range(len(codes)):
            sums[codes[cell], column] += weighted[column, cell]


@kernel
def cross_tabs(codes: Array, starts: Array, weight: Array, first: int) -> Array:
    """The weight in each pair of a slot of the `first` group and a slot of a later one."""
    rows = codes[first]
    later = starts[first + 1]
    table = np.zeros((later - starts[first], starts[-1] - later))
    for second in range(first + 1, len(codes)):
        columns = codes[second]
        block = table[:, starts[second] - later :]
        for cell in range(len(weight)):
            block[rows[cell], columns[cell]] += weight[cell]
    return table


@kernel
def add_by_level(sums: Array, levels: Array, slots: Array, weight: Array, columns: Array, values: Array) -> None:
    """Add to the `sums` of each cell's level its weight times its slot's `values`, in its slot's `columns`."""
    for cell in range(len(weight)):
        level = levels[cell]
        slot = slots[cell]
        cell_weight = weight[cell]
        for term in range(columns.shape[1]):
            sums[level, columns[slot, term]] += cell_weight * values[slot, term]


@kernel
def _soft_threshold(pull: float, l1: float) -> float:
    return max(pull - l1, 0.0) + min(pull + l1, 0.0)


@kernel
def thresholded(pulls: Array, l1: Array, gains: Array) -> Array:
    """The soft threshold of each pull, times its gain."""
    beta = np.empty(len(pulls))
    for j in range(len(beta)):
        beta[j] = _soft_threshold(pulls[j], l1[j]) * gains[j]
    return beta


@kernel
def _move(gram: Array, slope: Array, beta: Array, j: int, change: float) -> None:
    beta[j] += change
    row = gram[j]
    for k in range(len(slope)):
        slope[k] -= change * row[k]


@kernel
def descend(gram: Array, slope: Array, beta: Array, l1: Array, l2: Array, tolerance: float, sweeps: int) -> bool:
    """Coordinate descent on a quadratic, updating `beta` and `slope`. True once nothing moves.

    Friedman, Hastie and Tibshirani (2010), with covariance updates. With S the soft threshold and G the `gram`:

        beta_j = S(slope_j + G_jj beta_j, l1_j) / (G_jj + l2_j)
    """
    for _ in range(sweeps):
        moved = 0.0
        for j in range(len(beta)):
            curvature = gram[j, j] + l2[j]
            if curvature <= 0:
                continue
            best = _soft_threshold(slope[j] + gram[j, j] * beta[j], l1[j]) / curvature
            change = best - beta[j]
            size = curvature * change * change
            # A change far within the tolerance is not worth its update of the slope, unless it is to zero.
            if size > 1e-6 * tolerance or (best == 0 and change != 0):
                _move(gram, slope, beta, j, change)
                moved = max(moved, size)
        if moved <= tolerance:
            return True
    return False


@kernel
def advance(gram: Array, slope: Array, beta: Array, l1: Array, active: Array, change: Array) -> None:
    """Move the `active` coefficients by `change`, or until the first that has an L1 weight reaches zero."""
    share = 1.0
    for at, j in enumerate(active):
        if l1[j] > 0 and -change[at] / beta[j] > 1:
            share = min(share, -beta[j] / change[at])
    for at, j in enumerate(active):
        _move(gram, slope, beta, j, share * change[at])


def load() -> None:
    """Compile each kernel that visits the cells, or read it from the cache, before anyone is waiting for it."""
    keys = np.zeros(1, np.int64)
    slots = np.zeros((1, 1), np.uint16)
    levels = np.zeros(1, np.uint32)
    starts = np.arange(2)
    ones = np.ones(1)
    for codes in (np.zeros(1, np.uint8), np.zeros(1, np.uint16), np.zeros(1, np.int32)):
        append_digit(keys, codes, 1)
    totals(number_keys(keys, 1)[0], np.frombuffer(bytes(8)), np.empty(0, bool), 1)
    look_up(slots, starts, ones, 0, 1)
    margins(slots, starts, ones, 0)
    cross_tabs(slots, starts, ones, 0)
    table = np.ones((1, 1))
    add_dense_margins(table, levels, np.ones((1, 1)))
    add_by_level(table, levels, slots[0], ones, np.zeros((1, 1), np.uint32), table)


def totals_of(codes: Array, amounts: Array, size: int, among: Array | None = None) -> Array:
    """The sum of `amounts` for each code, over all rows or those flagged as `among`."""
    # numba compiles afresh for a read-only array, which is what pandas hands out, so all are made so.
    amounts = np.ascontiguousarray(amounts, float).view()
    amounts.flags.writeable = False
    return totals(codes, amounts, np.empty(0, bool) if among is None else among, size)


def tallied(codes: Array, amounts: Array, size: int) -> Array:
    """As `tally`, and three times as fast where there are few codes."""
    if size > 1 << 12:
        return tally(codes, amounts, size)
    amounts = np.require(amounts, float, ["C", "W"])
    return margins(codes.astype(np.uint16)[None], np.array([0, size]), amounts, 0)
