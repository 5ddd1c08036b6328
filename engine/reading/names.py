"""What a column's name says about it."""

import re
import unicodedata
from functools import lru_cache


# Each name is tried against many patterns in turn.
@lru_cache(maxsize=1 << 14)
def words_of(name: str) -> str:
    """`ClaimNb`, `claim_nb` and `CLAIM NB` all give `claim nb`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def squashed(name: str) -> str:
    """Without case, spaces or underscores, for matching names between files."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def says(name: str, pattern: str) -> bool:
    """Whether the words of a name match a pattern."""
    return re.search(pattern, words_of(name)) is not None


def is_id(name: str) -> bool:
    """Whether it names an id or a row number."""
    return says(
        name,
        r"\b(id|key|ref|reference|uuid)\b|^id ?pol|^(pol(icy)?|contract|customer|client) ?(id|no|nr|num(ber)?)?$"
        r"|^(claim|clm) ?id$|^id ?claim$|^(index|row|rownames|unnamed.*)$",
    )


def is_claim_id(name: str) -> bool:
    """By its name alone, `ClaimNo` may also be a count."""
    return says(name, r"^(claim|clm) ?(id|key|ref(erence)?|no|nr|num(ber)?)?$|^id ?(claim|clm)$")


def is_count(name: str) -> bool:
    """Whether it names a number of things."""
    return not is_amount(name) and says(name, r"\b(nb|num|n|no|count|cnt|number)\b|^n(um|b)?claims?|count$|^claims$")


def is_amount(name: str) -> bool:
    """Whether it names an amount of claims."""
    return says(name, r"amount|amt|cost|cst|\bloss|paid|incurred|severity|payment")
