"""Faults in what the user gave us, as opposed to faults in the program."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


class InputError(Exception):
    """The message names the cause and the way out. `field` is the role or option to show it beside."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class BadValue(InputError):
    """A setting has a value that it cannot take. `reason` says why without its key, which a form does not show."""

    def __init__(self, message: str, field: str = "", reason: str = "") -> None:
        super().__init__(message, field)
        self.reason = reason


class Question(InputError):
    """The likely values of the setting `field`, as JSON holds them, each with its wording for a button."""

    def __init__(self, message: str, field: str, answers: dict[object, str]) -> None:
        super().__init__(message, field)
        self.answers = answers


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few, and how many more there are. Only those are spelt out, as there may be millions."""
    counted_items = items if isinstance(items, Collection) else list(items)
    names = [str(item) for item in islice(counted_items, most + 1)]
    # One more name is no longer than saying that there is one.
    if len(counted_items) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(counted_items) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: str, known: Iterable[str], field: str = "") -> InputError:
    choices = list(known)
    by_case = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(name.casefold(), by_case, n=1)
    hint = f" Did you mean '{by_case[close[0]]}'?" if close else ""
    return InputError(f"There is no {kind} '{name}'.{hint} Choose from: {listing(choices, 20)}.", field)
