"""Results and the list of models, as JSON and as text for a terminal."""

import json
from typing import Any

from engine.core.formats import format_for, shown
from engine.core.model import Model
from engine.core.results import Table
from engine.registry import ANALYSES, MODELS
from engine.run import Result, is_reserving

HEADLINE_TABLES = ("coefficients", "importance", "origins", "factors", "segments", "ledger")
MOST_ROWS = 80


def as_json(result: Result) -> str:
    findings = result.findings
    tables = {
        table.key: [
            dict(zip((column.key for column in table.columns), row, strict=True))
            for row in zip(*(column.values for column in table.columns), strict=True)
        ]
        for page in findings.pages
        for table in map(Table.for_export, page.tables)
    }
    metrics = {metric.key: metric.value for metric in findings.metrics}
    notes = [note.model_dump() for note in findings.notes]
    return json.dumps({"metrics": metrics, "tables": tables, "notes": notes}, allow_nan=False)


def as_text(result: Result) -> str:
    findings = result.findings
    pairs = findings.assumptions + [
        (own.title, shown(own.meaning, own.value)) for own in findings.metrics if own.value is not None
    ]
    width = max(len(label) for label, _ in pairs)
    parts = [result.name, "\n".join(f"{label:{width}}  {text}" for label, text in pairs)]
    parts += [_table(table) for page in findings.pages for table in page.tables if table.key in HEADLINE_TABLES]
    parts += [f"{note.level.capitalize()}: {note.text}" for note in findings.notes]
    return "\n\n".join(parts) + "\n"


def _table(table: Table) -> str:
    columns = []
    for column in table.shown_columns:
        values = column.values[:MOST_ROWS] + [column.total] * table.has_totals
        texts = [column.title, *map(format_for(column.meaning, column.values).text, values)]
        width = max(map(len, texts))
        columns.append([text.ljust(width) if column.meaning == "text" else text.rjust(width) for text in texts])
    extent = f" (first {MOST_ROWS} of {table.rows:,} rows)" if table.rows > MOST_ROWS else ""
    return "\n".join([table.title + extent, *("  ".join(row).rstrip() for row in zip(*columns, strict=True))])


def model_list(models: dict[str, type[Model]] = MODELS) -> list[dict[str, Any]]:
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
