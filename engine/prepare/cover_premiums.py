"""Where the premium is stated by cover: which of those premiums the claims are to be set against."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.data.dataset import Dataset
from engine.data.experience import CoverPremium, CoverPremiums, PerilRecord
from engine.data.roles import is_premium
from engine.prepare.splitting import COVER_WORDS, is_named_after
from engine.reading.names import says, words_of

SETTING = "premiums"
# Words that say which version of a premium a column holds, and name no cover.
VERSION_WORDS = r"\b(tot(al)?|net|final|current|expiring|amount|amt|yearly|policy|[gn]?[we]p)\b"
NO_COVER = r"\b(tariff|technical|risk|market|competitor|new|proposed|old|tax|ipt|commission)\b"
# Perils that match no premium by name, such as Other, stand for the premiums that match no peril only if their loss
# ratio on those is at least this share of the named covers'.
LEAST_RELATIVE_LOSS_RATIO = 1 / 3


def total_of(dataset: Dataset, names: Sequence[str], setting: str = SETTING) -> Array:
    """Each row's sum of some premiums. A blank is a cover that was not taken."""
    total = np.zeros(len(dataset.frame))
    for name in names:
        total += np.nan_to_num(dataset.numbers(name, setting))
    return total


def cover_shares(policies: Dataset) -> dict[str, float]:
    """Each cover's premium column, with its share of them all. There are none unless there are several."""
    names = [name for name in policies.names if is_premium(name) and not says(name, NO_COVER)]
    names = [name for name in names if re.sub(f"{COVER_WORDS}|{VERSION_WORDS}", "", words_of(name)).strip()]
    names = [name for name in names if policies.is_number(name) and name not in policies.doubts]
    totals = {name: float(np.nansum(policies.numbers(name))) for name in names}
    totals = {name: total for name, total in totals.items() if total > 0}
    if len(totals) > 2:
        largest = max(totals, key=lambda name: totals[name])
        rest = total_of(policies, [name for name in totals if name != largest])
        if np.isclose(policies.numbers(largest), rest, rtol=0.01).mean() > 0.9:
            del totals[largest]
    if len(totals) < 2:
        return {}
    return {name: total / sum(totals.values()) for name, total in totals.items()}


def cover_premiums(
    policies: Dataset, perils: Sequence[PerilRecord], costs: Sequence[float], ticked: Sequence[str] | None
) -> CoverPremiums:
    """`costs` are the perils' claims as reported. With none `ticked`, the claims decide."""
    shares = cover_shares(policies)
    named = {
        name: tuple(peril.name for peril in perils if peril.cover == name or is_named_after(name, peril.name))
        for name in shares
    }
    matched = {peril for its_perils in named.values() for peril in its_perils}
    named_cost = sum(cost for peril, cost in zip(perils, costs, strict=True) if peril.name in matched)
    other_cost = sum(costs) - named_cost
    other_share = sum(share for name, share in shares.items() if not named[name])
    # other cost / other share against named cost / named share, with neither share as a divisor.
    stands_for_others = other_cost * (1 - other_share) >= LEAST_RELATIVE_LOSS_RATIO * named_cost * other_share

    reviewed = [name for name in shares if named[name] or stands_for_others]
    if ticked:
        reviewed = [policies.find(name, SETTING) for name in ticked]
        if strays := [name for name in reviewed if name not in shares]:
            way_out = f"Choose among {listing(shares, 20)}." if shares else "This file has none, so choose none."
            raise InputError(f"'{strays[0]}' is not the premium of one cover. {way_out}", SETTING)
    other_premium = total_of(policies, [name for name in shares if not named[name]]).sum()
    return CoverPremiums(
        covers=tuple(
            CoverPremium(name=name, share=share, perils=named[name], is_reviewed=name in reviewed)
            for name, share in shares.items()
        ),
        other_perils=tuple(peril.name for peril in perils if peril.name not in matched),
        other_loss_ratio=other_cost / other_premium if other_premium > 0 else 0,
    )
