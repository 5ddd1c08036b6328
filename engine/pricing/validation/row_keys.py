"""What identifies a row wherever it stands in the file: its policy id or, without one, its content.

The hashes are plain 64-bit arithmetic on the values, so no platform or library version changes them.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.core.arrays import Array, chunks, is_rising, looked_up
from engine.data.dataset import Dataset
from engine.data.roles import policy_column
from engine.reading.names import squashed

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class RowKeys:
    # The rows in standard order: by policy id, then by content. None where they already stand so.
    order: Array | None
    # Each row's policy, numbered from 0 in that order. A row without an id is a policy of its own.
    policies: Array
    # A hash for each policy.
    keys: Array

    def in_order(self, wanted: Array | None = None) -> Array:
        """The positions of the wanted rows, or of all, in standard order."""
        if self.order is None:
            return np.arange(len(self.policies)) if wanted is None else np.flatnonzero(wanted)
        return self.order if wanted is None else self.order[wanted[self.order]]

    def through(self, parents: Array) -> "RowKeys":
        """For a table whose rows came from these. Rows of one parent keep their order."""
        places = parents
        if self.order is not None:
            place_of_row = np.empty(len(self.order), np.int32)
            place_of_row[self.order] = np.arange(len(self.order), dtype=np.int32)
            places = place_of_row[parents]
        in_order = bool((places[1:] >= places[:-1]).all())
        order = None if in_order else _sorted_by(places, np.arange(len(places)))
        return RowKeys(order=order, policies=self.policies[parents], keys=self.keys)


_known: WeakKeyDictionary[Dataset, dict[str | None, RowKeys]] = WeakKeyDictionary()


def row_keys(table: Dataset, policy: str | None) -> RowKeys:
    """The keys of a table, worked out once for all the runs on it."""
    by_policy = _known.setdefault(table, {})
    if policy not in by_policy:
        by_policy[policy] = _by_content(table.frame) if policy is None else _by_id(table, policy)
    return by_policy[policy]


def standard_order(raw: Dataset, parents: Array, wanted: Array | None = None) -> Array:
    """For work that has no roles: the positions of some prepared rows, whatever the order of the file."""
    return row_keys(raw, policy_column(raw)).through(parents).in_order(wanted)


def all_in_order(dataset: Dataset) -> Array:
    """The positions of all a data set's rows, whatever the order of the file."""
    parents = dataset.preparation.parents if dataset.preparation else np.arange(len(dataset.frame))
    return standard_order(dataset.raw, parents)


def draws(keys: Array, seed: int, purpose: int) -> Array:
    """A random 64-bit number for each key, which owes nothing to the other keys."""
    salt = _mixed(np.array([seed << 32 | purpose], np.uint64))
    return _mixed(keys ^ salt)


def _mixed(numbers: Array) -> Array:
    """SplitMix64's output function (Steele, Lea and Flood, 2014). It is one to one, and works in place."""
    for rows in chunks(len(numbers)):
        part = numbers[rows]
        part += GOLDEN_GAMMA
        part ^= part >> np.uint64(30)
        part *= np.uint64(0xBF58476D1CE4E5B9)
        part ^= part >> np.uint64(27)
        part *= np.uint64(0x94D049BB133111EB)
        part ^= part >> np.uint64(31)
    return numbers


def _text_hashes(texts: pd.Index) -> Array:
    """The sum over a text's UTF-8 bytes of a hash of the byte and its place."""
    hashes = np.empty(len(texts), np.uint64)
    for part in chunks(len(texts), 4096):
        encoded = pa.array(texts[part].to_numpy(object), pa.large_string())
        _, offsets, letters = encoded.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(encoded) + 1)
        places = np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
        terms = _mixed((places * 256 + np.frombuffer(letters, np.uint8, bounds[-1])).view(np.uint64))
        running = np.append(np.uint64(0), terms.cumsum())
        hashes[part] = np.diff(running[bounds])
    return hashes


def _number_bits(values: Array) -> Array:
    """The same for a number however it is stored, and for a date in any unit."""
    if values.dtype.kind == "M":
        values = values.astype("datetime64[s]").astype(np.int64)
    # Adding zero turns -0 into 0.
    return np.asarray(np.add(values, 0.0, dtype=np.float64).view(np.uint64))


def _content_hashes(frame: pd.DataFrame) -> Array:
    """A sum over a row's cells, so the order of the columns does not matter. A blank adds nothing."""
    hashes = np.zeros(len(frame), np.uint64)
    salts = _text_hashes(pd.Index([squashed(name) for name in frame.columns]))
    for salt, (_, column) in zip(salts, frame.items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            by_level = np.append(_mixed(_text_hashes(column.cat.categories) ^ salt), np.uint64(0))
            hashes += looked_up(by_level, column.cat.codes.to_numpy())
            continue
        values = column.to_numpy()
        for rows in chunks(len(values)):
            cells = _mixed(_number_bits(values[rows]) ^ salt)
            cells[pd.isna(values[rows])] = 0
            hashes[rows] += cells
    return hashes


def _sorted_by(numbers: Array, values: Array) -> Array:
    """The values in order of their numbers, and then of themselves. Both are counts below 2^31."""
    packed = numbers.astype(np.int64)
    packed <<= 32
    packed |= values
    packed.sort()
    return packed.astype(np.int32)


def _by_content(frame: pd.DataFrame) -> RowKeys:
    hashes = _content_hashes(frame)
    order = np.argsort(hashes).astype(np.int32)
    keys = hashes[order]
    places = np.arange(len(order), dtype=np.int32)
    is_first = np.ones(len(order), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    if not is_first.all():
        # Identical rows are told apart as first, second and so on, so banded data splits as evenly as any other.
        firsts = np.maximum.accumulate(np.where(is_first, places, 0))
        order = _sorted_by(firsts, order)
        keys += (places - firsts).astype(np.uint64) * GOLDEN_GAMMA
    policies = np.empty(len(order), np.int32)
    policies[order] = places
    return RowKeys(order=order, policies=policies, keys=keys)


def _by_id(table: Dataset, policy: str) -> RowKeys:
    column = table.stored(policy, "policy")
    is_text = table.is_text(policy)
    ids = column.cat.codes.to_numpy() if is_text else column.to_numpy()

    def hashed(distinct: Array) -> Array:
        if is_text:
            return _text_hashes(column.cat.categories[distinct])
        # A float cannot tell long whole numbers apart.
        if distinct.dtype.kind == "i" and distinct.max(initial=0) > 2**53:
            return distinct.astype(np.uint64)
        return _number_bits(distinct)

    has_id = column.notna().to_numpy()
    if has_id.all() and is_rising(ids):
        return RowKeys(order=None, policies=np.arange(len(ids), dtype=np.int32), keys=hashed(ids))
    distinct, numbers = np.unique(ids[has_id], return_inverse=True)
    policies = np.empty(len(ids), np.int32)
    policies[has_id] = numbers
    keys = hashed(distinct)
    if not has_id.all():
        nameless = _by_content(table.frame[~has_id])
        policies[~has_id] = len(distinct) + nameless.policies
        keys = np.append(keys, nameless.keys)
    if len(keys) == len(ids):
        return RowKeys(order=_sorted_by(policies, np.arange(len(ids))), policies=policies, keys=keys)
    by_content = np.argsort(_content_hashes(table.frame)).astype(np.int32)
    order = by_content[_sorted_by(policies[by_content], np.arange(len(ids)))]
    return RowKeys(order=order, policies=policies, keys=keys)
