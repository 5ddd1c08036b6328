"""Splitting joined claims by peril, and finding the rows that each peril covers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, categories
from engine.data.roles import is_premium
from engine.reading.names import is_id, says, squashed, words_of

ALL_CLAIMS = "All claims"
NO_PERIL = "No peril given"
SMALL_PERILS = "Smaller perils"
OUTSIDE_COVER = "Outside cover"
# What is typed for a peril that every row covers.
EVERY_ROW = "All rows"
# In order of preference.
PERIL_NAMES = (
    r"\bperils?\b",
    r"^((claim|loss) )?(guarantee|garantie|cover(age)?|section|head of \w+)( (type|code|name|desc\w*))?$",
    r"^(claim|clm|loss|damage|incident) ?(type|cause|category|kind|class|nature)\b",
    r"^(type|cause|nature) of (claim|loss)",
    r"^(cause|type|category|schadenart|gefahr)( code)?$",
)
MOST_PERILS = 12
COVER_WORDS = r"prem(ium|ie)?s?|written|earned|annual|gross|\bgwp\b|cover(age|ed)?|\bhas\b|\bflag\b"
# Words that share this many first letters are taken to be one.
STEM = 3
# A column shows cover only if claims are at most this frequent on the rows where it is zero, against the rest.
MOST_UNCOVERED_FREQUENCY = 1 / 3
Choice = TypeVar("Choice")


def peril_column(claims: Dataset) -> str | None:
    """The column that names each claim's peril. A long list of causes is no list of perils, unless it is so named."""
    names = [name for name in claims.names if not (is_id(name) or claims.is_date(name))]
    for pattern in PERIL_NAMES:
        for name in names:
            if says(name, pattern):
                most = np.inf if pattern == PERIL_NAMES[0] and claims.is_text(name) else 2 * MOST_PERILS
                if claims.stored(name).notna().any() and len(claims.levels(name)) <= most:
                    return name
    return None


def peril_key(name: str) -> str:
    """Third party, THIRD-PARTY and ThirdParty are one peril."""
    return re.sub(r"[-./']", "", squashed(name)) or name


def chosen_for(typed: Mapping[str, Choice], peril: str) -> Choice | None:
    """What was typed for a peril, however it was spelt."""
    return next((choice for name, choice in typed.items() if peril_key(name) == peril_key(peril)), None)


@dataclass(frozen=True)
class Split:
    names: tuple[str, ...]
    # Each row's position among the names.
    codes: Array


def split_rows(claims: Dataset, column: str, amounts: Array) -> Split:
    """The peril of each row of a claims file, under its commonest spelling, with the costliest peril first."""
    coded = categories(column, claims.stored(column, "peril"))
    labels = [NO_PERIL if level == MISSING or not level.strip() else level.strip() for level in coded.levels]
    rows = coded.totals()
    spellings: dict[str, str] = {}
    for level in sorted(range(len(labels)), key=lambda level: (-rows[level], labels[level])):
        spellings.setdefault(peril_key(labels[level]), labels[level])
    labels = [spellings[peril_key(label)] for label in labels]
    costs = dict.fromkeys(sorted(labels), 0.0)
    for label, cost in zip(labels, coded.totals(amounts), strict=True):
        costs[label] += cost
    names = sorted(costs, key=lambda name: -costs[name])
    if len(names) > MOST_PERILS:
        names = [*names[: MOST_PERILS - 1], SMALL_PERILS]
    positions = [names.index(label if label in names else SMALL_PERILS) for label in labels]
    return Split(names=tuple(names), codes=np.array(positions)[coded.codes])


def covered_rows(dataset: Dataset, cover: str) -> Array:
    """A row has the cover unless the column is zero, no or blank."""
    return np.asarray(np.nan_to_num(dataset.numbers(cover, "covers")) != 0)


def typed_cover(policies: Dataset, typed: str) -> str | None:
    """The column that was typed as a peril's cover."""
    if squashed(typed) in (squashed(EVERY_ROW), "all", "none", ""):
        return None
    name = policies.find(typed, "covers")
    if not covered_rows(policies, name).any():
        raise InputError(f"'{name}' is zero on every row, so it covers nothing. Choose another column.", "covers")
    return name


def guess_cover(policies: Dataset, peril: str, claim_rows: Array, exposure: Array) -> str | None:
    """A premium or flag that is named after the peril, and whose zeros the claims bear out."""
    frequencies = {}
    for name in _cover_columns(policies):
        if not is_named_after(name, peril):
            continue
        covered = covered_rows(policies, name)
        uncovered_exposure = exposure[~covered].sum()
        claims = covered[claim_rows].sum()
        if uncovered_exposure > 0 and claims:
            uncovered_frequency = (len(claim_rows) - claims) / uncovered_exposure
            frequencies[name] = uncovered_frequency * exposure[covered].sum() / claims
    borne_out = [name for name in frequencies if frequencies[name] <= MOST_UNCOVERED_FREQUENCY]
    return min(borne_out, key=lambda name: frequencies[name], default=None)


def why_no_cover(policies: Dataset, peril: str, claim_rows: Array, exposure: Array) -> str:
    """For a peril that every row pays for, though the column named after it has zeros. Otherwise nothing."""
    names = [name for name in _cover_columns(policies) if is_named_after(name, peril)]
    uncovered = np.ones(len(exposure), bool)
    for name in names:
        uncovered &= ~covered_rows(policies, name)
    if not (names and exposure[uncovered].sum() > 0):
        return ""
    return (
        f"{peril} is charged on every row: {uncovered[claim_rows].sum():,} of its {counted(len(claim_rows), 'claim')} "
        f"fall on the {exposure[uncovered].sum() / exposure.sum():.0%} of exposure where '{names[0]}' is zero, so that "
        "column does not show who is covered. To go by it anyway, type it as the cover under Perils."
    )


def _cover_columns(policies: Dataset) -> Sequence[str]:
    names = [name for name in policies.names if is_premium(name) or says(name, r"\bcover|^has\b")]
    names = [name for name in names if name not in policies.doubts]
    return [name for name in names if policies.is_number(name) or policies.yes_no(name) is not None]


def is_named_after(column: str, peril: str) -> bool:
    """PremDamAll is named after Damage, and TP premium after Third party."""
    words = re.sub(COVER_WORDS, " ", words_of(column)).split()
    peril_words = words_of(peril).split()
    if not words or not peril_words:
        return False
    initials = "".join(word[0] for word in peril_words)
    if len(initials) > 1 and initials in words:
        return True
    if "".join(words) == "".join(peril_words):
        return True
    return not {word[:STEM] for word in words}.isdisjoint(word[:STEM] for word in peril_words)
