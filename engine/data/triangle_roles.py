"""Guessing which columns of a long table make a triangle."""

from engine.core.recipe import REINSURANCE_ROLES, Roles
from engine.data.dataset import Dataset
from engine.reading.names import says

ORIGIN = (
    r"origin|accident|underwriting|^(ay|aq|uy|uw|uwy|py|dol|yoa)$|^(acc|uw) |occurr|incident|cohort|year of account"
    r"|(loss|event) (year|date|quarter|month|period)|(date|year) of loss"
)
# The likeliest first.
ORIGINS = (ORIGIN, r"(policy|report|claim) (year|quarter)", r"^(fiscal |financial )?year$|^fy$")
AGES = (
    r"\blag",
    r"^age\b|\bdev|^d[yq]$|delay|maturity",
    r"valuation|\beval|calendar|^c[yq]$|\bas ?(at|of)\b|snapshot|\bval (date|year)",
    r"(pay(ment)?|paid|trans\w*|txn|book\w*|accounting|posting|movement) (date|year|quarter|month|period)|date paid",
    r"^(date|period|month|months|quarter)$",
)
CASE = r"outstanding|\bcase\b|\bo ?s\b|\boslr\b|\brbns\b|^(claim )?reserves?( (movement|change|balance))?$"
CLAIM = r"^(claim|clm|loss) ?(id|no|nr|num|number|ref|reference|key)$"
CEDED = r"\bceded\b|\breins|\bri\b"
NET = r"\bnet\b"
SEGMENT = r"\b(line|lob|segment|company|class|product|region|portfolio|peril|cover(age)?)s?\b|^(line|company|class)"


def guess_triangle_roles(dataset: Dataset) -> Roles:
    """By the columns' names."""
    if dataset.is_grid:
        return Roles()
    taken: list[str] = []

    def take(*patterns: str, amount: bool = False) -> str | None:
        names = [name for name in dataset.names if name not in taken and not (amount and dataset.is_date(name))]
        found = next((name for pattern in patterns for name in names if says(name, pattern)), None)
        if found:
            taken.append(found)
        return found

    origin = take(*ORIGINS)
    age = take(*AGES)
    claim = guess_claim(dataset, Roles(origin=origin, age=age))
    if claim:
        taken.append(claim)
    premium = take(r"earned.*prem|prem.*earned", r"prem", amount=True)
    reinsured = _reinsured_columns(dataset, taken)
    taken += reinsured
    closed = take("closed", amount=True)
    open_count = take(r"\bopen\b", amount=True)
    counts = [name for name in dataset.names if name not in taken and says(name, r"\bcounts?\b|number")]
    taken += counts
    value = take(r"paid|payment", r"incurred|reported", CASE, r"amount|value|loss|claims", amount=True)
    roles = Roles(origin=origin, age=age, value=value or next(iter(counts), closed), premium=premium, claim=claim)
    if value and says(value, r"paid|payment"):
        roles = roles.but(recoveries=take(r"salvage|subrog", amount=True))
        reported = take("reported", "incurred", amount=True)
        case = None if reported else take(CASE, amount=True)
        roles = roles.but(reported=reported, case=case, count=next(iter(counts), None), closed=closed, open=open_count)
    roles = _with_reinsurance(roles, reinsured)
    segments = tuple(name for name in dataset.names if name not in taken and says(name, SEGMENT))
    if origin and age and segments and _has_several_segments(dataset, origin, age, segments):
        return roles.but(segment=segments)
    return roles


def _measure_of(name: str) -> str | None:
    for measure, pattern in (("paid", r"paid|payment"), ("reported", r"incurred|reported"), ("case", CASE)):
        if says(name, pattern):
            return measure
    return None


def _reinsured_columns(dataset: Dataset, taken: list[str]) -> list[str]:
    """The ceded and net amounts that have a gross one beside them. With none, the net figures are the claims."""
    amounts = [name for name in dataset.names if name not in taken and _measure_of(name) and not dataset.is_date(name)]
    reinsured = [name for name in amounts if says(name, f"{CEDED}|{NET}") and not says(name, r"\bgross\b")]
    gross_measures = {_measure_of(name) for name in amounts if name not in reinsured}
    return [name for name in reinsured if _measure_of(name) in gross_measures]


def _with_reinsurance(roles: Roles, reinsured: list[str]) -> Roles:
    """Each goes with the gross column of its measure, and none is taken unless the value has one."""
    guessed: dict[str, str] = {}
    for name in reinsured:
        side = "net" if says(name, NET) else "ceded"
        measure = _measure_of(name)
        if measure == _measure_of(roles.value or ""):
            guessed.setdefault(side, name)
        elif measure != "paid":
            guessed.setdefault(f"{side}_{measure}", name)
    return roles.but(**guessed) if guessed.keys() & {"net", "ceded"} else roles


def _has_several_segments(dataset: Dataset, origin: str, age: str, segments: tuple[str, ...]) -> bool:
    return any(dataset.stored(name).nunique() > 1 for name in segments) or bool(
        dataset.frame.duplicated([origin, age]).any()
    )


def guess_claim(dataset: Dataset, roles: Roles) -> str | None:
    """The column of claim ids. One called just 'claim' is an amount or a count, unless it holds text."""
    used = {
        roles.origin,
        roles.age,
        roles.value,
        roles.reported,
        roles.case,
        roles.count,
        roles.closed,
        roles.open,
        roles.recoveries,
        *roles.segment,
        *(getattr(roles, role) for role in REINSURANCE_ROLES),
    }
    for name in dataset.names:
        if name not in used and (says(name, CLAIM) or (says(name, r"^(claim|id)$") and dataset.is_text(name))):
            return name
    return None
