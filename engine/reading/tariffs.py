"""A tariff's tables, however they lie in a workbook or a text file, as one long list.

Nothing here knows the policies, so factors and levels stay as they are written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.errors import InputError, listing
from engine.core.recipe import Source
from engine.core.results import warning
from engine.reading.columns import categorical
from engine.reading.contents import Contents
from engine.reading.numbers import Spelling, file_mark
from engine.reading.sheet import Sheet
from engine.reading.tariff_blocks import Cell, blocks_of, rows_of
from engine.reading.tariff_lines import BASE_RATE, BLANK, FIXED, MINIMUM, TariffLine, band_between, in_blocks, long_list

# The list as Lossworks writes it. What is read has two more columns, which say where each level stood.
HEADER = ("Part", "Factor", "Level", "Factor 2", "Level 2", "Relativity")
PLACES = ("Cell", "Cell 2")
# The columns that end each factor table in the workbook of a Tariff run.
_WORKBOOK_COLUMNS = ["Exposure", "Fitted", "Tariff"]
WIDEST_EXPORTED = 9


def read_tariff(sheets: Sequence[Sheet], source: Source) -> Contents:
    """One row for each relativity and base rate."""
    sheets = [sheet.within(source.block) if source.block else sheet for sheet in sheets]
    lines = _exported(sheets)
    passed_over: list[str] = []
    if not lines:
        for sheet in sheets:
            rows = rows_of(sheet, len(sheets) > 1)
            lines += long_list(rows) or in_blocks(rows, sheet.name, passed_over)
    if not lines:
        raise InputError(
            f"{source.file_name} holds no rating table. List the tariff under the headings Factor, Level and "
            "Relativity, or give each factor a block with its name above its levels."
        )
    spelling = Spelling.of(pa.array([line.value.text or "?" for line in lines if line.value.number is None] or ["1"]))
    mark = source.decimal or spelling.mark() or file_mark([spelling], sheets[0].separator) or "."
    written = iter(spelling.values(mark).tolist())
    values = [next(written) if line.value.number is None else line.value.number for line in lines]
    for line, value in zip(lines, values, strict=True):
        _check_value(line, value, source.file_name)

    texts = [line.texts for line in lines]
    frame = pd.DataFrame(
        {
            name: categorical(np.array([text or None for text in column], object))
            for name, column in zip((*HEADER[:-1], *PLACES), zip(*texts, strict=True), strict=True)
        }
    )
    frame.insert(len(HEADER) - 1, HEADER[-1], values)
    return Contents(
        source=source,
        frame=frame,
        file_rows=np.arange(len(lines)) + 1,
        reading=source.but(decimal=mark),
        notes=[
            warning(f"In {source.file_name}, the block at {text} is taken to be no rating table.")
            for text in passed_over
        ],
        doubts={},
        asks=(),
    )


def _check_value(line: TariffLine, value: float, file: str) -> None:
    where = f"{file}: {line.value.place}, for {line.factor} {line.level.label}".rstrip()
    if np.isnan(value):
        holds = f"holds '{line.value.text}'" if line.value.text else "is blank"
        raise InputError(f"{where}, {holds}. Type a number there.")
    if value < 0 or (value == 0 and line.factor not in (FIXED, MINIMUM)):
        raise InputError(f"{where}, is {line.value.text}. It must be above zero: a discount of 20% is 0.8.")


def _exported(sheets: Sequence[Sheet]) -> list[TariffLine]:
    """The tariff of a workbook that Lossworks wrote, whose other tables are no part of it. Each has a title."""
    signs = pa.array([HEADER[3], "Tariff", BASE_RATE])
    lists: dict[str, list[TariffLine]] = {}
    lines: list[TariffLine] = []
    for sheet in sheets:
        words = [cells.words for cells in sheet.columns[:WIDEST_EXPORTED]]
        if not sheet.name or not any(pc.any(pc.is_in(texts, signs.cast(texts.type))).as_py() for texts in words):
            continue
        for block in blocks_of(rows_of(sheet, is_named=True), ""):
            titles = [cell.text for cell in block.rows[0]] if block.title else []
            if tuple(titles) == HEADER:
                lists[sheet.name] = long_list(block.rows)
            elif "Fitted" in titles and titles[titles.index("Fitted") - 1 :][:3] == _WORKBOOK_COLUMNS:
                lines += _exported_table(block.rows, titles)
            elif titles == [BASE_RATE, "Value"] and block.rows[-1][0].text == BASE_RATE:
                lines.append(TariffLine(BASE_RATE, BLANK, block.rows[-1][1]))
    if len(lists) > 1:
        raise InputError(f"The sheets {listing(lists)} each hold a tariff. Name the one to take.", "sheet")
    return next(iter(lists.values()), lines)


def _exported_table(rows: Sequence[Sequence[Cell]], titles: list[str]) -> Iterator[TariffLine]:
    """Its bands are taken from their edges, which have more digits than their labels."""
    exposure = titles.index("Fitted") - 1
    sides = [
        at
        for at in range(exposure)
        if titles[at : at + 2] != ["From", "Below"] and titles[at - 1 : at + 1] != ["From", "Below"]
    ]
    for row in rows[1:]:
        if not row[exposure + 2].text:
            continue
        levels = []
        for side in sides:
            is_band = titles[side + 1 : side + 3] == ["From", "Below"] and row[side + 1].text != row[side + 2].text
            levels.append(band_between(row[side + 1], row[side + 2], True, row[side]) if is_band else row[side])
        line = TariffLine(titles[0], levels[0], row[exposure + 2])
        yield replace(line, second_factor=titles[sides[1]], second_level=levels[1]) if len(sides) > 1 else line
