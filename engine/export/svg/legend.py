"""Naming a chart's series in SVG: in a row below it, or at the curves' ends if they are many."""

from engine.export import framing
from engine.export.svg.canvas import LETTER, LINE, WIDTH, Canvas, short, tag, text

# The pixels that an entry takes beside its title.
SIGN_AND_GAP = 34


def draw_legend(canvas: Canvas) -> list[str]:
    """Nothing for a single series, which the axis names."""
    titles = [canvas.table[series.mark.y].title for series in canvas.named]
    if len(titles) > framing.MOST_IN_LEGEND:
        return _curve_names(canvas, [short(title) for title in titles])
    if len(titles) <= 1:
        return []
    if LETTER * sum(len(title) + 6 for title in titles) > WIDTH:
        titles = [short(title) for title in titles]
    return _row(canvas, titles)


def _row(canvas: Canvas, titles: list[str]) -> list[str]:
    x = (WIDTH - sum(LETTER * len(title) + SIGN_AND_GAP for title in titles)) / 2
    y = canvas.height - 12.0
    parts = []
    for title, series in zip(titles, canvas.named, strict=True):
        parts.append(text(series.style.sign, x + 6, y, fill=series.colour, font_size=15))
        parts.append(text(title, x + 18, y, "start"))
        x += LETTER * len(title) + SIGN_AND_GAP
    return parts


def _curve_names(canvas: Canvas, titles: list[str]) -> list[str]:
    ends = []
    for series in canvas.named:
        _, down = canvas.place(0, framing.curve_end(canvas.chart, series.mark, canvas.table))
        ends.append(float(down) - canvas.top)
    start = canvas.right + 94 if canvas.backdrop else canvas.right
    parts = []
    for curve, height in framing.nudged_apart(ends, LINE, canvas.bottom - canvas.top).items():
        colour = canvas.named[curve].colour
        leader = f"M{start:.1f},{canvas.top + ends[curve]:.1f}l14,{height - ends[curve]:.1f}"
        parts.append(tag("path", d=leader, stroke=colour))
        parts.append(text(titles[curve], start + 17, canvas.top + height, "start", fill=colour))
    return parts
