"""Finding the policy row on which each claim falls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.predictors import MISSING, categories

MOST_PAIRS = 100_000_000


@dataclass(frozen=True)
class Pairs:
    """Claims beside the policy rows that they may fall on, in order of claim and then of row."""

    claims: Array
    rows: Array
    claim_count: int

    @classmethod
    def by_id(cls, policy_ids: pd.Series, claim_ids: pd.Series) -> "Pairs":
        codes, found = _shared_codes(policy_ids, claim_ids)
        order = np.argsort(codes, kind="stable")
        # A row with no id has the code -1, and comes first.
        rows_by_code = np.bincount(codes + 1, minlength=found.max(initial=0) + 2)
        firsts = np.cumsum(rows_by_code)[found]
        sizes = np.where(found >= 0, rows_by_code[found + 1], 0)
        if sizes.sum() > MOST_PAIRS:
            raise InputError(
                f"'{policy_ids.name}' repeats too often to be a policy id. Choose another column.", "policy"
            )
        claims = np.repeat(np.arange(len(found)), sizes)
        places = np.arange(len(claims)) - (np.cumsum(sizes) - sizes)[claims]
        return cls(claims=claims, rows=order[firsts[claims] + places], claim_count=len(found))

    def where(self, keep: Array) -> "Pairs":
        return Pairs(claims=self.claims[keep], rows=self.rows[keep], claim_count=self.claim_count)

    def within(self, losses: Array, opens: Array, closes: Array) -> "Pairs":
        """Where the loss is from the row's opening to before its close. A blank rules nothing out."""
        when = losses[self.claims]
        return self.where(~(when < opens[self.rows]) & ~(when >= closes[self.rows]))

    def latest(self, opens: Array) -> "Pairs":
        """Of each claim's rows, those that open last."""
        last = pd.Series(opens[self.rows]).groupby(self.claims).transform("max").to_numpy()
        return self.where(~(opens[self.rows] < last))

    def counts(self) -> Array:
        """How many rows each claim fits."""
        return np.bincount(self.claims, minlength=self.claim_count)

    def first_rows(self) -> Array:
        rows = np.zeros(self.claim_count, int)
        rows[self.claims[::-1]] = self.rows[::-1]
        return rows


def id_labels(ids: pd.Series) -> Array:
    """Each row's id as text."""
    coded = categories("", ids)
    return np.asarray(np.array(coded.levels, object)[coded.codes])


def _shared_codes(policy_ids: pd.Series, claim_ids: pd.Series) -> tuple[Array, Array]:
    """A code for each policy row's id, and each claim's among them or -1. A long id would be rounded as a float."""
    if policy_ids.dtype.kind in "if" and claim_ids.dtype.kind in "if":
        codes, distinct = pd.factorize(policy_ids.to_numpy())
        return codes, pd.Index(distinct).get_indexer(pd.Index(claim_ids.to_numpy()))
    policy_codes, known = _coded(policy_ids)
    claim_codes, wanted = _coded(claim_ids)
    # The claims' ids are the fewer, so it is they that are hashed.
    places = pc.index_in(pa.array(known), pa.array(wanted)).fill_null(-1).to_numpy()
    found = np.full(len(wanted), -1)
    found[places[places >= 0]] = np.flatnonzero(places >= 0)
    if (found < 0).any():
        # One system writes 007 or ab1 where another writes 7 or AB1. That is a match if only one id is so spelt.
        unmatched = np.flatnonzero(found < 0)
        spellings = _plainly(known)
        plain = _plainly(wanted[unmatched])
        alike = np.flatnonzero(pc.is_in(pa.array(spellings), pa.array(plain)))
        sole = alike[~spellings[alike].duplicated(keep=False)]
        found[unmatched] = np.append(sole, -1)[spellings[sole].get_indexer(plain)]
    found[wanted == MISSING] = -1
    return policy_codes.astype(np.int64), np.append(found, -1)[claim_codes]


def _coded(ids: pd.Series) -> tuple[Array, pd.Index]:
    """Each row's code, and the ids as text. Those that are text already stay in Arrow, as there may be millions."""
    if isinstance(ids.dtype, pd.CategoricalDtype):
        return ids.cat.codes.to_numpy(), ids.cat.categories.astype("str")
    coded = categories("", ids)
    return coded.codes, pd.Index(coded.levels, dtype="str")


def _plainly(ids: pd.Index) -> pd.Index:
    return ids.str.lstrip("0").str.upper()
