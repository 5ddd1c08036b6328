"""How a worksheet falls on A4, so that no chart or short table is cut in two."""

from dataclasses import dataclass

# The room within the margins, in points, as width and height.
PORTRAIT = (523, 734)
LANDSCAPE = (770, 487)
POINTS_PER_LETTER = 5.6
# Programs differ a little in the widths of letters, and headers are taller than other rows.
POINTS_PER_ROW = 16.5
# A chart's width, and the widest sheet that can still be read upright, in letters.
CHART_LETTERS = 120
MOST_LETTERS_UPRIGHT = 165


@dataclass(frozen=True)
class Paging:
    """`breaks` are the rows that begin a page."""

    is_portrait: bool
    breaks: list[int]


def paging(blocks: list[range], letters: float, has_charts: bool) -> Paging:
    """`blocks` are the rows to keep together, from the top, and `letters` is the width of one page's columns."""
    if has_charts:
        letters = max(letters, CHART_LETTERS)
    is_portrait = letters <= MOST_LETTERS_UPRIGHT
    width, height = PORTRAIT if is_portrait else LANDSCAPE
    scale = min(width / (letters * POINTS_PER_LETTER), 1)
    rows_per_page = height / (scale * POINTS_PER_ROW)
    breaks = []
    page_top = 0
    for block in blocks[1:]:
        if block.stop - page_top > rows_per_page:
            breaks.append(block.start)
            page_top = block.start
    return Paging(is_portrait, breaks)
