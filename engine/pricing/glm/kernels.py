"""The loops over rows and cells. Each call is short, so Cancel is seen between them."""

import numpy as np

from engine.core.arrays import Array, kernel


@kernel
def append_digit(keys: Array, codes: Array, size: int) -> None:
    for row in range(len(keys)):
        keys[row] = keys[row] * size + codes[row]


@kernel
def number_keys(keys: Array, span: int) -> tuple[Array, Array]:
    """Each row's cell, numbered as they first appear, and each cell's first row."""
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
    """Of the rows that are `among`, or of all if that is empty."""
    sums = np.zeros(size)
    for row in range(len(codes)):
        sums[codes[row]] += amounts[row] * among[row] if len(among) else amounts[row]
    return sums


@kernel
def look_up(slots: Array, effects: Array) -> Array:
    """Two groups to a pass, after the first alone if their number is odd."""
    eta = np.empty(slots.shape[1])
    odd = len(slots) % 2
    first, second = slots[0], slots[1 - odd]
    for cell in range(len(eta)):
        eta[cell] = effects[first[cell]] if odd else effects[first[cell]] + effects[second[cell]]
    for group in range(2 - odd, len(slots), 2):
        first, second = slots[group], slots[group + 1]
        for cell in range(len(eta)):
            eta[cell] += effects[first[cell]] + effects[second[cell]]
    return eta


@kernel
def margins(slots: Array, amounts: Array, size: int) -> Array:
    """Neighbouring cells often share a slot, and each sum would wait for the last. So four stretches go together."""
    sums, quarter = np.zeros(size), len(amounts) // 4
    a, b, c, d = amounts, amounts[quarter:], amounts[2 * quarter :], amounts[3 * quarter :]
    for own in slots:
        at_b, at_c, at_d = own[quarter:], own[2 * quarter :], own[3 * quarter :]
        for cell in range(quarter):
            sums[own[cell]] += a[cell]
            sums[at_b[cell]] += b[cell]
            sums[at_c[cell]] += c[cell]
            sums[at_d[cell]] += d[cell]
        for cell in range(4 * quarter, len(amounts)):
            sums[own[cell]] += amounts[cell]
    return sums


@kernel
def dense_margins(slots: Array, dense: Array, weight: Array, size: int) -> Array:
    sums = np.zeros((len(dense), size))
    for own in slots:
        for column in range(len(dense)):
            values, into = dense[column], sums[column]
            for cell in range(len(weight)):
                into[own[cell]] += values[cell] * weight[cell]
    return sums


@kernel
def cross_tabs(slots: Array, weight: Array, size: int) -> Array:
    """The weight in each pair of slots from different groups, above the diagonal."""
    table = np.zeros((size, size))
    for first in range(len(slots)):
        for second in range(first + 1, len(slots)):
            rows, columns = slots[first], slots[second]
            for cell in range(len(weight)):
                table[rows[cell], columns[cell]] += weight[cell]
    return table


@kernel
def wide_tabs(codes: Array, slots: Array, weight: Array, levels: int, size: int) -> Array:
    table = np.zeros((levels, size))
    for cell in range(len(weight)):
        for group in range(len(slots)):
            table[codes[cell], slots[group, cell]] += weight[cell]
    return table


@kernel
def descend(gram: Array, slope: Array, beta: Array, l1: Array, l2: Array, tolerance: float, sweeps: int) -> bool:
    """Coordinate descent on a quadratic, updating `beta` and `slope`. True once nothing moves."""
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
    keys, slots, ones = np.zeros(1, np.int64), np.zeros((1, 1), np.uint32), np.ones(1)
    for codes in (np.zeros(1, np.uint8), np.zeros(1, np.uint16), np.zeros(1, np.int32)):
        append_digit(keys, codes, 1)
    totals(number_keys(keys, 1)[0], np.frombuffer(bytes(8)), np.empty(0, bool), 1)
    look_up(slots, ones)
    margins(slots, ones, 1)
    dense_margins(slots, np.ones((1, 1)), ones, 1)
    wide_tabs(slots[0], slots, ones, 1, 1)
    descend(cross_tabs(slots, ones, 1), ones, ones, ones, ones, 0.0, 1)
