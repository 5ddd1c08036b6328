"""Proof that a change to the code moved no figure: `pytest tests/engine --snapshot FOLDER`, before it and after.

Every result that a test makes is kept in the folder the first time, and must be the same from then on.
"""

import gzip
import hashlib
import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from engine.run import Result

# These differ from one run to the next.
CLOCKS = ("fit_seconds", "seconds")


def described(result):
    """Each metric, column, chart, note and assumption under a name of its own, and a digest of the predictions."""
    findings = result.findings
    parts = {
        f"metric {metric.key}": metric.model_dump(exclude_defaults=True)
        for metric in findings.metrics
        if metric.key not in CLOCKS
    }
    for page in findings.pages:
        parts[f"page {page.tab}/{page.name}"] = page.model_dump(
            exclude_defaults=True, exclude={"tables": {"__all__": {"columns"}}}
        )
        for table in page.tables:
            for column in table.columns:
                if column.key not in CLOCKS:
                    parts[f"column {page.tab}/{page.name}/{table.key}/{column.key}"] = column.model_dump(
                        exclude_defaults=True
                    )
    parts["order"] = list(parts)
    parts["notes"] = [note.model_dump(exclude_defaults=True) for note in findings.notes]
    parts["assumptions"] = [pair for pair in findings.assumptions if not pair[0].startswith(("Run", "SHA-256"))]
    if result.predictions is not None:
        parts["predictions"] = hashlib.sha256(np.ascontiguousarray(result.predictions)).hexdigest()
    return {f"{result.recipe.model}: {name}": json.dumps(part).replace(os.getcwd(), "") for name, part in parts.items()}


def first_difference(before, after):
    """Results are matched in any order, as threads may finish them in any."""
    lost, new = (Counter(tuple(parts.items()) for parts in results) for results in (before, after))
    lost, new = lost - new, new - lost
    if not lost and not new:
        return None
    if not lost or not new:
        return f"{len(before)} results became {len(after)}"
    old_parts, new_parts = dict(next(iter(lost))), dict(next(iter(new)))
    for name in old_parts | new_parts:
        old, changed = old_parts.get(name, ""), new_parts.get(name, "")
        if old != changed:
            start = next((at for at, (one, other) in enumerate(zip(old, changed, strict=False)) if one != other), 0)
            shown = slice(max(start - 80, 0), start + 120)
            return f"{name}\n  was {old[shown]}\n  is  {changed[shown]}"
    return "the order of its parts"


@pytest.fixture(autouse=True)
def _snapshot(request, monkeypatch):
    folder = request.config.getoption("--snapshot")
    if not folder or "engine" not in request.path.parts:
        yield
        return
    results = []
    construct = Result.__init__

    def recording(self, **fields):
        construct(self, **fields)
        results.append(described(self))

    monkeypatch.setattr(Result, "__init__", recording)
    yield
    name = hashlib.sha256(request.node.name.encode()).hexdigest()[:16]
    path = Path(request.config.invocation_params.dir, folder, f"{request.path.stem}-{name}.json.gz")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(results).encode(), compresslevel=1))
    elif difference := first_difference(json.loads(gzip.decompress(path.read_bytes())), results):
        pytest.fail(f"The snapshot differs in {difference}", pytrace=False)
