"""The report for a peer reviewer as one HTML file, which needs nothing else and runs no script."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from engine import RESOURCES
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.export.outline import outline, title_of
from engine.export.report_parts import Cards, Figures, Heading, Links, Listing, Pairs, Paragraph, Part, Picture
from engine.export.svg import as_svg
from engine.run import Result

MOST_CELLS = 15_000


def write_report(results: Sequence[Result], path: Path, progress: Progress) -> None:
    """Each run opens on its answer."""
    lines = [
        f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{escape(title_of(results))}</title>',
        f"<style>{(RESOURCES / 'report.css').read_text(encoding='utf-8')}</style>",
    ]
    for part in outline(results):
        if isinstance(part, Heading):
            progress.report(f"Writing {part.text}")
        lines.append(_html(part))
    with replacing(path) as stream:
        stream.write("\n".join([*lines, "</html>"]).encode())


def _html(part: Part) -> str:
    match part:
        case Heading():
            anchor = f' id="{part.anchor}"' if part.anchor else ""
            return f"<h{part.level}{anchor}>{escape(part.text)}</h{part.level}>"
        case Paragraph():
            return f'<p class="{part.look}">{escape(part.text)}</p>'
        case Links():
            links = [f'<a href="#{heading.anchor}">{escape(heading.text)}</a>' for heading in part.headings]
            return f"<p>{' · '.join(links)}</p>"
        case Cards():
            return f'<div class="cards">{"".join(_card(title, values) for title, values in part.figures)}</div>'
        case Picture():
            return as_svg(part.chart, part.table)
        case Figures() if part.folded:
            return _folded(f"The {part.table.rows:,} rows behind this chart", _table(part))
        case Figures():
            return _table(part)
        case Pairs():
            return _pairs(part)
        case Listing():
            return _folded(part.title, f'<pre class="scroll">{escape(part.text)}</pre>')


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def _card(title: str, values: dict[str, str]) -> str:
    figures = [f"<span><b>{escape(text)}</b>{caption}</span>" for caption, text in values.items()]
    return f'<div><p class="quiet">{escape(title)}</p>{"".join(figures)}</div>'


def _pairs(part: Pairs) -> str:
    look = "" if part.are_figures else ' class="text"'
    rows = [f'<tr><td class="text quiet">{escape(label)}<td{look}>{escape(text)}' for label, text in part.pairs]
    return f'<table class="pairs"><caption>{escape(part.title)}</caption>{"".join(rows)}</table>'


def _table(part: Figures) -> str:
    columns = part.table.shown_columns
    most_rows = MOST_CELLS // len(columns)
    alignments = ["text" if column.meaning == "text" else "" for column in columns]
    tags = [f"<caption>{escape(part.caption(most_rows))}</caption><thead><tr>"]
    tags += [f'<th class="{align}">{escape(column.title)}' for column, align in zip(columns, alignments, strict=True)]
    tags.append("<tbody>")
    for cells in part.rows(most_rows):
        tags.append("<tr>")
        for cell, align in zip(cells, alignments, strict=True):
            classes = f"{align} {cell.look}".strip()
            attributes = f' class="{classes}"' if classes else ""
            if cell.background:
                attributes += f' style="background:{cell.background}"'
            tags.append(f"<td{attributes}>{escape(cell.text)}")
    return f'<div class="scroll"><table>{"".join(tags)}</table></div>'
