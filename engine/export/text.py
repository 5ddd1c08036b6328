"""Results and the list of models, as JSON and as text for a terminal."""

import json
from collections.abc import Mapping
from typing import Any

from engine.core.formats import format_for, notes_with_checks, shown_metrics
from engine.core.model import Model
from engine.core.results import Cell, Table
from engine.pricing.pages.actual_expected import drawn
from engine.registry import ANALYSES, MODELS
from engine.run import Result, is_reserving

HEADLINE_TABLES = ("coefficients", "importance", "origins", "factors", "segments", "ledger")
MOST_ROWS = 80


def as_json(result: Result) -> str:
    """The metrics, tables and notes, by their keys."""
    findings = result.findings
    tables = {table.key: _records(table.for_export()) for page in findings.pages for table in drawn(page).tables}
    metrics = {metric.key: metric.value for metric in findings.metrics}
    notes = [note.model_dump() for note in notes_with_checks(findings)]
    return json.dumps({"metrics": metrics, "tables": tables, "notes": notes}, allow_nan=False)


def _records(table: Table) -> list[dict[str, Cell]]:
    keys = [column.key for column in table.columns]
    rows = zip(*(column.values for column in table.columns), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def as_text(result: Result) -> str:
    """The assumptions, metrics, main tables and notes."""
    findings = result.findings
    pairs = findings.assumptions + shown_metrics(findings)
    width = max(len(label) for label, _ in pairs)
    parts = [result.name, "\n".join(f"{label:{width}}  {text}" for label, text in pairs)]
    parts += [_table(table) for page in findings.pages for table in page.tables if table.key in HEADLINE_TABLES]
    parts += [f"{note.level.capitalize()}: {note.text}" for note in notes_with_checks(findings)]
    return "\n\n".join(parts) + "\n"


def _table(table: Table) -> str:
    columns = []
    for column in table.shown_columns:
        values = column.values[:MOST_ROWS]
        if table.has_totals:
            values.append(column.total)
        texts = [column.title, *map(format_for(column.meaning, column.values).text, values)]
        width = max(map(len, texts))
        columns.append([text.ljust(width) if column.meaning == "text" else text.rjust(width) for text in texts])
    title = table.title
    if table.rows > MOST_ROWS:
        title += f" (first {MOST_ROWS} of {table.rows:,} rows)"
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([title, *lines])


def model_list(models: Mapping[str, type[Model]] = MODELS) -> list[dict[str, Any]]:
    """Each model with its options, ready for JSON."""
    return [
        {
            "id": name,
            "title": model.title,
            "kind": "reserving" if is_reserving(name) else "portfolio",
            "about": model.paragraphs()[0],
            "options": model.model_json_schema()["properties"],
        }
        for name, model in models.items()
    ]


def model_text() -> str:
    """Each model and study with its options, for a terminal."""
    lines = []
    for model in model_list(ANALYSES):
        lines += [f"{model['id']}: {model['title']}", f"  {model['about']}"]
        for name, option in model["options"].items():
            default = "automatic" if option.get("default") is None else json.dumps(option["default"])
            choices = [choice for form in option.get("anyOf", [option]) for choice in form.get("enum", [])]
            among = f" One of: {', '.join(choices)}." if choices else ""
            lines.append(f"    {name} ({default}): {option['description']}{among}")
        lines.append("")
    return "\n".join(lines)
