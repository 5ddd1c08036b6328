"""Keeping users' text as text where a spreadsheet would take it for a formula, a number or a date."""

import re

_FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)
# A negative number, or a band that starts at one, runs nothing. A rating engine must get it as it is.
_SIGNED_NUMBER = re.compile(r"-\d+(\.\d+)?(\+| to < -?\d+(\.\d+)?)?")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,10}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+"
_NUMBER_OR_DATE = re.compile(rf"(?=.*\d)([\d\s.,:/%()$£€e+-]|{_MONTH})+", re.IGNORECASE)


def defused(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def as_typed(text: str) -> str:
    """As it must be typed into a cell to stay as it is: `00123` would become 123, and `1-5` a date."""
    if len(text) < 40 and _NUMBER_OR_DATE.fullmatch(text) and not _WHOLE_NUMBER.fullmatch(text):
        return f"'{text}"
    return defused(text)
