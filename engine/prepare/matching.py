"""Finding the policy row on which each claim falls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
        firsts = np.searchsorted(codes[order], found, "left")
        lasts = np.searchsorted(codes[order], found, "right")
        sizes = np.where(found >= 0, lasts - firsts, 0)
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
    policies = categories("", policy_ids)
    claims = categories("", claim_ids)
    known = pd.Index(policies.levels)
    wanted = pd.Index(claims.levels)
    found = known.get_indexer(wanted)
    if (found < 0).any():
        # One system writes 007 or ab1 where another writes 7 or AB1. That is a match if only one id is so spelt.
        spellings = _plainly(known)
        sole = np.flatnonzero(~spellings.duplicated(keep=False))
        alike = np.append(sole, -1)[spellings[sole].get_indexer(_plainly(wanted))]
        found = np.where(found < 0, alike, found)
    found[wanted == MISSING] = -1
    return policies.codes.astype(np.int64), found[claims.codes]


def _plainly(ids: pd.Index) -> pd.Index:
    return ids.str.lstrip("0").str.upper()
