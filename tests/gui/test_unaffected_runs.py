"""A change of steps refits only the runs whose columns it changes."""

import numpy as np

from engine.core.recipe import Recipe
from engine.data.samples import motor_portfolio
from gui.state import RunDraft


def fit(analyst, name, predictor):
    space = analyst.space
    roles = {"response": "ClaimCount", "exposure": "Exposure", "predictors": [predictor]}
    data = {"path": space.dataset.source.path}
    recipe = Recipe(model="glm", name=name, data=data, steps=space.dataset.steps, roles=roles)
    space.state.start_draft(RunDraft(recipe), space.dataset)
    return analyst.fit()


def cap_age(analyst, at):
    steps = [{"kind": "cap", "column": "DriverAge", "cap": at}]
    analyst.space.tools.preparing.set_steps(analyst.space.dataset, steps)
    analyst.wait()


def test_only_the_run_that_reads_a_changed_column_is_refitted(analyst, tmp_path):
    motor_portfolio(3_000).to_csv(tmp_path / "motor.csv", index=False)
    analyst.open(tmp_path / "motor.csv")
    cap_age(analyst, 70)
    by_area = fit(analyst, "Area", "Area")
    by_age = fit(analyst, "Age", "DriverAge")

    cap_age(analyst, 40)
    if analyst.space.refresh_button.isVisible():
        analyst.click(analyst.space.refresh_button)
    project = analyst.space.state.project
    kept, refitted = (run.result for run in project.runs)
    assert not project.out_of_date and not analyst.space.refresh_button.isVisible()
    assert kept.fitted is by_area.fitted
    assert not np.allclose(refitted.predictions, by_age.predictions)
    # What it says of its data is new, and nothing is said twice or lost.
    assert kept.recipe.steps == refitted.recipe.steps
    assert "40" in dict(kept.findings.assumptions)["Step 1"]
    assert [label for label, _ in kept.findings.assumptions] == [label for label, _ in by_area.findings.assumptions]
    assert [page.name for page in kept.findings.pages] == [page.name for page in by_area.findings.pages]
    assert len(kept.findings.notes) == len(by_area.findings.notes)
