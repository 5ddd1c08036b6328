"""The relativities on a sheet, whether it is one long list or has a block for each table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.reading.tariff_blocks import Block, Cell, blocks_of

BASE_RATE = "Base rate"
FIXED = "Fixed expense"
MINIMUM = "Minimum premium"
AMOUNTS = {
    BASE_RATE: r"(base|basic) (rate|premium)s?",
    FIXED: r"fixed expenses?|policy fee",
    MINIMUM: r"min(imum)? premium",
}

_PART = r"part|peril|cover(age)?|section"
_FACTOR = r"(rating )?(factor|variable)( name)?( 1)?|table|field"
_LEVEL = r"(factor )?(levels?|bands?|values?|category|class|range)( 1)?"
_FROM = r"from|min(imum)?|lower( bound)?"
_TO = r"to|max(imum)?|upper( bound)?|below"
# The likeliest first, as Factor and Value may also head the names and the levels.
_RELATIVITY = (r"relativity|relativities|multiplier|tariff", r"current( relativity)?", r"coefficient|rate|factor|value")
_TOTAL = r"totals?|all levels"
_FOOTNOTE = r"(notes?|source|nb)( .*)?"
_BETWEEN_FACTORS = r"\s*\\\s*|\s*/\s*|\s+(?:by|x|\xd7|vs\.?)\s+"
BLANK = Cell("", "")


@dataclass(frozen=True)
class TariffLine:
    """A relativity or an amount, with its factors and levels as they are written."""

    factor: str
    level: Cell
    value: Cell
    part: str = ""
    second_factor: str = ""
    second_level: Cell = BLANK

    @property
    def texts(self) -> tuple[str, ...]:
        """All but its value, in the order of the list's columns."""
        places = (self.level.place or self.value.place, self.second_level.place)
        return (self.part, self.factor, self.level.label, self.second_factor, self.second_level.label, *places)


def _heading(header: Sequence[Cell], pattern: str, but: Sequence[int | None] = ()) -> int | None:
    """The position of the first heading that matches."""
    return next((at for at, cell in enumerate(header) if at not in but and cell.says(pattern)), None)


def _relativity_column(header: Sequence[Cell], but: Sequence[int | None]) -> int | None:
    found = (_heading(header, pattern, but) for pattern in _RELATIVITY)
    return next((at for at in found if at is not None), None)


def _amount(cell: Cell) -> str | None:
    """The base rate, fixed expense or minimum premium, if the cell names one."""
    return next((name for name, pattern in AMOUNTS.items() if cell.says(pattern)), None)


def band_between(start: Cell, end: Cell, is_below: bool, place: Cell) -> Cell:
    """The label of a band whose ends stand in two columns."""
    low, high = (cell.text if cell.number is None else repr(cell.number) for cell in (start, end))
    if not high:
        return Cell(f"{low.removesuffix('+')}+" if low else "", place.place)
    if not low:
        return Cell(f"< {high}" if is_below else f"up to {high}", place.place)
    return Cell(f"{low} to < {high}" if is_below else f"{low} to {high}", place.place)


def _level_in(row: Sequence[Cell], header: Sequence[Cell], level: int | None) -> Cell:
    """From the columns of a band's ends where the row fills them, or else from that of the level."""
    start = _heading(header, _FROM)
    end = _heading(header, _TO)
    if start is not None and end is not None and (level is None or row[start].text or row[end].text):
        return band_between(row[start], row[end], header[end].says("below"), row[start])
    return row[level or 0]


def _list_columns(header: Sequence[Cell]) -> tuple[int, int] | None:
    """Where a long list has its factors and where its levels start, if this row heads one."""
    factor = _heading(header, _FACTOR)
    if factor is None:
        return None
    level = _heading(header, _LEVEL)
    start = _heading(header, _FROM) if level is None else level
    if start is None:
        return None
    # Three headings that say what they are may stand in any order.
    if sum(cell.says(_RELATIVITY[0]) for cell in header) == 1 and level is not None:
        return factor, start
    if not any(cell.text for cell in header[max(factor, start) + 1 :]):
        return None
    # Level and Factor may head each of several blocks that stand side by side.
    if start < factor and _heading(header, _RELATIVITY[0]) is None:
        return None
    return factor, start


def _with_usual_headings(rows: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
    """A list of three columns is known by its base rate, even with no headings or with those of another language."""
    filled = [row for row in rows if any(cell.text for cell in row)]
    if len(filled) < 3 or len(filled[0]) != 3:
        return []
    if not filled[0][2].has_digits:
        filled = filled[1:]
    is_list = all(row[0].text and row[2].has_digits and (row[1].text or _amount(row[0])) for row in filled)
    if not is_list or not any(_amount(row[0]) for row in filled):
        return []
    return [[Cell(title, "") for title in ("Factor", "Level", "Relativity")], *filled]


def long_list(rows: Sequence[Sequence[Cell]]) -> list[TariffLine]:
    """Rows of factor, level and relativity, or with a column of relativities for each peril."""
    found = next(((top, places) for top, row in enumerate(rows) if (places := _list_columns(row))), None)
    if found is None:
        headed = _with_usual_headings(rows)
        return long_list(headed) if headed else []
    top, (factor, start) = found
    header = rows[top]
    level = _heading(header, _LEVEL)
    part = _heading(header if _heading(header, _RELATIVITY[0]) is not None else header[:start], _PART)
    second_factor = _heading(header, r"factor 2|second factor")
    second_level = _heading(header, r"level 2|second level")
    named = [factor, level, part, second_factor, second_level, _heading(header, _FROM), _heading(header, _TO)]
    relativity = _relativity_column(header, named)
    columns = [at for at, cell in enumerate(header) if cell.text and at > start and at not in named]
    if relativity is not None:
        columns = [relativity]

    lines = [line for row in rows[:top] for line in _amount_lines(row)]
    name = ""
    peril = ""
    for row in rows[top + 1 :]:
        its_level = _level_in(row, header, level)
        if row[factor].text == header[factor].text and row[start].text == header[start].text:
            continue
        # A name may be written on its first row alone.
        name = row[factor].label or name
        amount = _amount(row[factor]) or (BASE_RATE if row[factor].says("base") else None)
        peril = (row[part].label or peril) if part is not None else ""
        if not its_level.text and not any(row[at].text for at in columns):
            continue
        for at in columns:
            line = TariffLine(amount or name, its_level, row[at], part=header[at].label if len(columns) > 1 else peril)
            if amount and not line.value.text and len(columns) == 1:
                line = replace(line, value=its_level)
            if second_factor is not None and second_level is not None:
                line = replace(line, second_factor=row[second_factor].label, second_level=row[second_level])
            lines.append(replace(line, level=BLANK) if amount else line)
    return lines


def _amount_lines(row: Sequence[Cell]) -> list[TariffLine]:
    """A base rate or the like, with its figure in the next cell that is filled."""
    lines = []
    for at, cell in enumerate(row):
        after = next((other for other in row[at + 1 :] if other.text), BLANK)
        if (amount := _amount(cell)) and after.has_digits:
            lines.append(TariffLine(amount, BLANK, after))
    return lines


def in_blocks(rows: list[list[Cell]], sheet: str, passed_over: list[str]) -> list[TariffLine]:
    """A block for each table, and the base rate anywhere."""
    lines = []
    rows = [list(row) for row in rows]
    for top, row in enumerate(rows):
        for at, cell in enumerate(row):
            if not (amount := _amount(cell)):
                continue
            beside = [(top, other) for other in range(at + 1, min(at + 3, len(row))) if row[other].text][:1]
            under = [(top + 1, at)] if top + 1 < len(rows) else []
            for down, across in (*beside, *under):
                if rows[down][across].has_digits:
                    lines.append(TariffLine(amount, BLANK, rows[down][across]))
                    rows[down][across] = row[at] = BLANK
                    break
    for block in blocks_of(rows, sheet):
        with_figures = sum(any(cell.is_figure for cell in row[1:]) for row in block.rows)
        if len(block.rows) > 1 and 2 * with_figures >= len(block.rows):
            lines += _block_lines(block)
        elif with_figures:
            passed_over.append(f"'{block.rows[0][0].text}' ({block.rows[0][0].place})")
    return lines


def _factors_named(text: str) -> list[str]:
    return [name.strip() for name in re.split(_BETWEEN_FACTORS, text, maxsplit=1, flags=re.IGNORECASE)]


def _block_lines(block: Block) -> list[TariffLine]:
    """A one-way table, a two-way one as a list, or a grid."""
    header, *rows = block.rows
    rows = [row for row in rows if not row[0].says(_TOTAL) and not (row[0].says(_FOOTNOTE) and not row[-1].text)]
    if len(header) == 2 and header[1].is_figure:
        return [TariffLine(block.title, row[0], row[1]) for row in (header, *rows)]
    is_unnamed = not header[0].text or header[0].says(f"{_LEVEL}|{_FROM}")
    name = block.title if is_unnamed else header[0].label
    relativity = 1 if len(header) == 2 else _relativity_column(header, [0])
    if relativity is None:
        return _grid_lines(block, name, header, rows)

    lines = []
    is_two_way = relativity > 1 and len({row[0].text for row in rows}) < len(rows) and not header[1].says(_TO)
    for row in rows:
        if row[relativity].text == header[relativity].text and not row[relativity].is_figure:
            # The next table follows with no empty row between them.
            name = row[0].label
        elif is_two_way:
            lines.append(TariffLine(name, row[0], row[relativity], second_factor=header[1].label, second_level=row[1]))
        else:
            lines.append(
                TariffLine(name, _level_in(row, header, None if header[0].says(_FROM) else 0), row[relativity])
            )
    return lines


def _grid_lines(block: Block, name: str, header: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> list[TariffLine]:
    """Levels down and across. The factor across may go unnamed, and with one row the grid is a one-way table."""
    across = [at for at in range(1, len(header)) if not header[at].says(_TOTAL)]
    if len(rows) == 1:
        return [TariffLine(name, header[at], rows[0][at]) for at in across]
    names = _factors_named(name)
    in_title = _factors_named(block.title)
    if len(names) == 1 and block.over:
        names.append(block.over)
    elif len(names) == 1 and len(in_title) == 2:
        names.append(in_title[0] if in_title[1].casefold() == name.casefold() else in_title[1])
    second = names[1] if len(names) > 1 else ""
    return [
        TariffLine(names[0], row[0], row[at], second_factor=second, second_level=header[at])
        for row in rows
        for at in across
    ]
