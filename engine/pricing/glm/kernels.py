"""The loops over rows and cells. Each call is short, so Cancel is seen between them."""

import numpy as np

from engine.core.arrays import Array, kernel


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
            slot = (key * 0x2545F4914F6CDD1D >> 31) & (slots - 1)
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
def look_up(slots: Array, effects: Array) -> Array:
    """Each cell's sum of its slots' effects. Two groups to a pass, after the first alone if their number is odd."""
    eta = np.empty(slots.shape[1])
    odd = len(slots) % 2
    first = slots[0]
    second = slots[1 - odd]
    for cell in range(len(eta)):
        eta[cell] = effects[first[cell]] if odd else effects[first[cell]] + effects[second[cell]]
    for group in range(2 - odd, len(slots), 2):
        first = slots[group]
        second = slots[group + 1]
        for cell in range(len(eta)):
            eta[cell] += effects[first[cell]] + effects[second[cell]]
    return eta


@kernel
def margins(slots: Array, amounts: Array, size: int) -> Array:
    """The sum of `amounts` in each slot.

    Neighbouring cells often share a slot, and each sum would wait for the last. So four quarters go together.
    """
    sums = np.zeros(size)
    quarter = len(amounts) // 4
    second_amounts = amounts[quarter:]
    third_amounts = amounts[2 * quarter :]
    fourth_amounts = amounts[3 * quarter :]
    for group in slots:
        second_slots = group[quarter:]
        third_slots = group[2 * quarter :]
        fourth_slots = group[3 * quarter :]
        for cell in range(quarter):
            sums[group[cell]] += amounts[cell]
            sums[second_slots[cell]] += second_amounts[cell]
            sums[third_slots[cell]] += third_amounts[cell]
            sums[fourth_slots[cell]] += fourth_amounts[cell]
        for cell in range(4 * quarter, len(amounts)):
            sums[group[cell]] += amounts[cell]
    return sums


@kernel
def dense_margins(slots: Array, dense: Array, weight: Array, size: int) -> Array:
    """The weighted sum of each dense column in each slot."""
    sums = np.zeros((len(dense), size))
    for group in slots:
        for column in range(len(dense)):
            values = dense[column]
            into = sums[column]
            for cell in range(len(weight)):
                into[group[cell]] += values[cell] * weight[cell]
    return sums


@kernel
def cross_tabs(slots: Array, weight: Array, size: int) -> Array:
    """The weight in each pair of slots from different groups, above the diagonal."""
    table = np.zeros((size, size))
    for first in range(len(slots)):
        for second in range(first + 1, len(slots)):
            rows = slots[first]
            columns = slots[second]
            for cell in range(len(weight)):
                table[rows[cell], columns[cell]] += weight[cell]
    return table


@kernel
def wide_tabs(codes: Array, slots: Array, weight: Array, levels: int, size: int) -> Array:
    """The weight in each pair of a level of the wide factor and a slot."""
    table = np.zeros((levels, size))
    for cell in range(len(weight)):
        for group in range(len(slots)):
            table[codes[cell], slots[group, cell]] += weight[cell]
    return table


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
            pull = slope[j] + gram[j, j] * beta[j]
            change = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / curvature - beta[j]
            if change != 0:
                beta[j] += change
                row = gram[j]
                for k in range(len(beta)):
                    slope[k] -= change * row[k]
                moved = max(moved, curvature * change * change)
        if moved <= tolerance:
            return True
    return False


def load() -> None:
    """Compile each kernel, or read it from the cache, before anyone is waiting for it."""
    keys = np.zeros(1, np.int64)
    slots = np.zeros((1, 1), np.uint32)
    ones = np.ones(1)
    for codes in (np.zeros(1, np.uint8), np.zeros(1, np.uint16), np.zeros(1, np.int32)):
        append_digit(keys, codes, 1)
    totals(number_keys(keys, 1)[0], np.frombuffer(bytes(8)), np.empty(0, bool), 1)
    look_up(slots, ones)
    margins(slots, ones, 1)
    dense_margins(slots, np.ones((1, 1)), ones, 1)
    wide_tabs(slots[0], slots, ones, 1, 1)
    descend(cross_tabs(slots, ones, 1), ones, ones, ones, ones, 0.0, 1)
