"""The words around a triangle that say what it holds, and when it was valued."""

import re

from engine.reading.grids.grid import Grid
from engine.reading.grids.labels import is_figure, is_wording
from engine.reading.periods import stated_valuation

TITLE_LINES = 4
AXIS_CAPTION = r"(?i)(dev|age\b|months|delay|lag\b)"


def title_of(grid: Grid) -> str:
    """The lines of words just above the block, any in its corner, and the sheet's valuation date."""
    parts = _lines_above(grid)
    if re.search(r"(?i)paid|incurred|reported|count|cumul|increm|outstanding|case|as (at|of)", grid.corner):
        parts.append(grid.corner)
    if grid.shares_header and grid.caption and not grid.segments:
        # What stands above the header may be the first block's caption.
        parts = [part for part in parts if stated_valuation(part)]
    parts.append(grid.caption or _name_beside(grid))
    if not stated_valuation(", ".join(parts)):
        parts.append(_valuation_line(grid))
    return ", ".join(filter(None, parts))


def _lines_above(grid: Grid) -> list[str]:
    text = grid.text.T if grid.turned else grid.text
    span = grid.span
    top = span.top if grid.turned or grid.header is None else grid.header
    left = span.left if grid.shares_labels else max(span.left - 1, 0)
    found: list[str] = []
    for row in range(top - 1, max(top - 1 - TITLE_LINES, -1), -1):
        line = [cell for cell in dict.fromkeys(text[row, left : span.right + 1]) if cell]
        ends_another_triangle = len(line) > 1 and is_figure(line[-1]) and not stated_valuation(" ".join(line))
        if len(line) > 2 or ends_another_triangle or (not line and found):
            break
        found = [cell for cell in line if not re.match(AXIS_CAPTION, cell) or _says_more(cell)] + found
    return found


def _says_more(caption: str) -> bool:
    return re.search(r"(?i)paid|incurred|reported|cumul|increm", caption) is not None


def _name_beside(grid: Grid) -> str:
    """A single label to the left of the origins, usually merged down their side."""
    if not grid.labels or grid.segments or grid.shares_labels:
        return ""
    names = set(grid.text[grid.rows, grid.labels - 1]) - {""}
    is_name = len(names) == 1 and is_wording(min(names)) and not re.search(r"(?i)year|origin|period", min(names))
    return str(min(names)) if is_name else ""


def _valuation_line(grid: Grid) -> str:
    """The nearest line above that states a valuation, as one at the top of a sheet does for all below it."""
    text = grid.text.T if grid.turned else grid.text
    for cells in text[: grid.span.top][::-1]:
        line = " ".join(cell for cell in dict.fromkeys(cells) if cell)
        found = re.search(r"(?i)\b(as (at|of|per)|valued|e?valuation)\b.{1,40}", line)
        if found and stated_valuation(found[0]):
            return found[0]
    return ""
