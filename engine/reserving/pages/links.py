"""How the company's formulas reach each line's tables, when one workbook holds them all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.results import REFERENCE, Column, Findings, Table
from engine.reserving.projection import Projection, Refusal

# A sheet's name has 31 letters, and the workbook may put a run's number before it.
LONGEST_TAB = 28


@dataclass(frozen=True)
class Links:
    """By segment, what stands before the keys of its tables. With none, the company's figures are plain values."""

    prefixes: dict[str, str]

    @classmethod
    def to_all(cls, segments: Sequence[str]) -> "Links":
        """A line that stands alone keeps its keys."""
        if len(segments) == 1:
            return cls({segments[0]: ""})
        return cls({segment: f"{number}/" for number, segment in enumerate(segments, 1)})

    @property
    def is_live(self) -> bool:
        return bool(self.prefixes)

    def into(self, outcome: Projection | Refusal, formula: str) -> str | None:
        """A formula on one line's tables, as the company's sheets must write it."""
        if not self.is_live or isinstance(outcome, Refusal):
            return None
        return _prefixed(formula, self.prefixes[outcome.triangle.segment])

    def live(self, column: Column, formulas: Sequence[str | None]) -> Column:
        """With these formulas, if the lines' tables are there."""
        return column.live(formulas) if self.is_live else column

    def formula(self, formula: str) -> str:
        """That of a metric, if the lines' tables are there."""
        return formula if self.is_live else ""

    def workings(self, findings: Findings, segment: str) -> Findings:
        """One line's pages, on tabs that name it and with keys that no other line has."""
        prefix = self.prefixes[segment]
        pages = []
        for page in findings.pages:
            tables = [_moved(table, prefix, segment) for table in page.tables]
            moved = {"tab": _tab(segment, page.tab, prefix), "tables": tables, "is_answer": False}
            pages.append(page.model_copy(update=moved))
        return Findings(pages=pages)


def _prefixed(formula: str, prefix: str) -> str:
    return re.sub(f"{REFERENCE}(.*?{REFERENCE})", rf"{REFERENCE}{prefix}\1", formula)


def _moved(table: Table, prefix: str, segment: str) -> Table:
    def moved(formulas: list[str | None]) -> list[str | None]:
        return [formula and _prefixed(formula, prefix) for formula in formulas]

    columns = [
        column.model_copy(update={"formulas": moved(column.formulas), "choices": moved(column.choices)})
        for column in table.columns
    ]
    title = table.title if table.title.startswith(segment) else f"{segment}: {table.title}"
    return table.model_copy(update={"key": prefix + table.key, "title": title, "columns": columns})


def _tab(segment: str, tab: str, prefix: str) -> str:
    """A long name is cut, and its number then tells it from the others."""
    if len(segment) + len(tab) < LONGEST_TAB:
        return f"{segment} {tab}"
    numbered = f"{prefix.rstrip('/')} {segment}"
    return f"{numbered[: max(LONGEST_TAB - len(tab) - 1, 8)].rstrip()} {tab}"
