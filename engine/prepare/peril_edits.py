"""Writing a typed assumption into the step that holds it, which is added if the data set lacks it."""

from collections.abc import Sequence
from typing import Any

from engine.core.errors import InputError
from engine.core.results import Address, Entry
from engine.prepare.replay import settings_of, step_of
from engine.prepare.splitting import peril_key

Steps = list[dict[str, Any]]
# The steps of a peril's experience, in the order in which they are applied.
ORDER = ("join", "policy_rows", "peril_caps", "peril_development", "peril_trend")
# The kind of step that holds each setting.
HOLDERS = {
    "covers": "join",
    "caps": "peril_caps",
    "loadings": "peril_caps",
    "factors": "peril_development",
    "frequency": "peril_trend",
    "severity": "peril_trend",
}


def address_of(setting: str, peril: str, year: int | None = None) -> Address:
    """How a typed cell names its assumption."""
    return {"sets": setting, "peril": peril, "year": year}


def _reason_key(address: Address) -> str:
    return " ".join(str(part) for part in (address["sets"], peril_key(address["peril"]), address["year"]) if part)


def _position(steps: Sequence[dict[str, Any]], kind: str) -> int | None:
    """Of the last step of a kind, among those from the last join on."""
    for position in reversed(range(len(steps))):
        if steps[position].get("kind") == kind:
            return position
        if steps[position].get("kind") == ORDER[0]:
            break
    return None


def step_in_place(steps: Sequence[dict[str, Any]], kind: str) -> int | None:
    """The position of the step that a new one of this kind would repeat, if it is a kind that is needed only once."""
    return _position(steps, kind) if kind in ORDER[1:] else None


def settings_in(steps: Sequence[dict[str, Any]], kind: str) -> dict[str, Any] | None:
    """Those of the step of this kind, if there is one."""
    position = _position(steps, kind)
    return None if position is None else steps[position]


def reason_for(steps: Sequence[dict[str, Any]], address: Address) -> str:
    """Why an assumption was typed."""
    settings = settings_in(steps, HOLDERS[address["sets"]]) or {}
    return str(settings.get("reasons", {}).get(_reason_key(address), ""))


def with_settings(steps: Sequence[dict[str, Any]], kind: str, **changes: Any) -> Steps:
    """With some settings of one step changed. A step that is missing goes after those that it builds on."""
    changed = list(steps)
    position = _position(changed, kind)
    if position is None:
        earlier = [_position(changed, before) for before in ORDER[: ORDER.index(kind)]]
        if not earlier or earlier[0] is None:
            raise InputError("Join a claims file first.")
        position = max(place for place in earlier if place is not None) + 1
        changed.insert(position, {"kind": kind})
    if changes:
        changed[position] = settings_of(step_of(changed[position] | changes))
    return changed


def with_every_step(steps: Sequence[dict[str, Any]]) -> Steps:
    """Split by peril, and with any step of the experience that is missing."""
    whole = with_settings(steps, ORDER[0], by_peril=True)
    for kind in ORDER[1:]:
        whole = with_settings(whole, kind)
    return whole


def with_entry(steps: Sequence[dict[str, Any]], entry: Entry) -> Steps:
    """A blank entry goes back to the automatic figure."""
    address = entry.address
    setting = address["sets"]
    kind = HOLDERS[setting]
    settings = settings_in(steps, kind) or {}
    reasons = _with_value(settings.get("reasons", {}), _reason_key(address), entry.reason or None)
    if entry.value is None:
        reasons = _with_value(reasons, _reason_key(address), None)
    value: Any = entry.value
    by_peril = settings.get(setting, {})
    spellings = [name for name in by_peril if peril_key(name) == peril_key(address["peril"])]
    peril = next(iter(spellings), address["peril"])
    if address["year"] is not None:
        by_year = {str(year): factor for year, factor in by_peril.get(peril, {}).items()}
        value = _with_value(by_year, str(address["year"]), value) or None
    return with_settings(steps, kind, **{setting: _with_value(by_peril, peril, value), "reasons": reasons})


def _with_value(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    return {name: held for name, held in (values | {key: value}).items() if held is not None}
