"""Rescoring only a part of a model must give what rescoring all of it does."""

import numpy as np
import pandas as pd
import pytest

from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.learners.trees import TreeScorer
from tests.support import fit

ROWS = 1_500


def book():
    random = np.random.default_rng(3)
    frame = pd.DataFrame({f"x{at}": random.normal(size=ROWS).round(1) for at in range(8)})
    frame["zone"] = random.choice(list("ABC"), ROWS)
    frame["exposure"] = random.uniform(0.5, 1, ROWS)
    frame["claims"] = random.poisson(frame.exposure * np.exp(0.6 * frame.x0 + 0.5 * (frame.zone == "A") * frame.x1))
    return frame


@pytest.mark.parametrize(
    ("model", "options"),
    [("glm", {"interactions": [{"between": ["zone", "x1"]}]}), ("tree", {}), ("boosting", {"averaged": False})],
)
def test_importance_is_that_of_the_whole_model(model, options, monkeypatch):
    def rises():
        result = fit(model, book(), {"response": "claims", "exposure": "exposure"}, **options)
        table = result.findings.table("importance")
        return dict(zip(table["predictor"].values, table["deviance_rise"].values, strict=True))

    by_parts = rises()
    for scorer in (LinearScorer, TreeScorer):
        monkeypatch.setattr(scorer, "part_reading", lambda self, names, predictors: self)
    assert by_parts["x0"] > 100
    assert by_parts == pytest.approx(rises(), abs=1e-6)
