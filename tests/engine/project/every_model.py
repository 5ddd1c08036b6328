"""Writes the project that later releases must open: `uv run python -m tests.engine.project.every_model`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.core.progress import Progress
from engine.data.samples import sample
from engine.new_review import plan_review, with_review
from engine.opening import read_data
from engine.prepare.replay import with_steps
from engine.presets import suggest
from engine.project.archive import FORMAT, save_project
from engine.project.contents import Project
from engine.registry import ANALYSES
from engine.run import embedded, is_reserving, run
from tests.motor_book import motor_files, review_recipe
from tests.support import plain_glm

ROWS = 1200
OF_A_REVIEW = ("perils", "risk_premium", "indication", "rate_review")
SMALL = {
    "forest": {"trees": 5},
    "boosting": {"rounds": 10},
    "odp_bootstrap": {"simulations": 200},
    "resampling": {"resamples": 5},
    "variance": {"resamples": 3},
    "territory": {"code": "Area", "zones": 2},
    "vehicle_groups": {"code": "VehicleGroup", "groups": 3},
    "glm": {"terms": {"DriverAge": {"shape": "smooth"}}, "interactions": [{"between": ["Area", "Fuel"]}]},
}
STEPS = [
    {"kind": "band", "column": "VehicleAge", "edges": [3, 8]},
    {"kind": "derive", "name": "Claimed", "formula": "if(ClaimCount > 0, 1, 0)"},
]


def every_model():
    motor, book = sample("Sample motor portfolio"), sample("Sample reserving book")
    motor = with_steps(replace(motor, frame=motor.frame[:ROWS], file_rows=motor.file_rows[:ROWS]), STEPS, Progress())
    frequency, severity = (embedded(plain_glm(name, motor)) for name in ("Claim frequency", "Claim severity"))
    yes_no = plain_glm("Yes or no", motor)
    given = {"run": frequency, "frequency": frequency, "severity": severity, "segment": "Motor"}
    given["runs"] = [frequency, frequency | {"model": "tree", "name": "Tree"}]
    project = Project()
    for name, model in ANALYSES.items():
        if name in OF_A_REVIEW:
            continue
        dataset = book if is_reserving(name) else motor
        options = {key: value for key, value in given.items() if key in model.model_fields} | SMALL.get(name, {})
        recipe = suggest(name, dataset)
        if name == "boundary":
            options |= {"run": embedded(yes_no), "across": "DriverAge", "up": "NoClaimsYears"}
        elif "response" in model.roles:
            recipe = recipe.but(roles=recipe.roles.but(response="ClaimCount"))
        project = project.with_run(dataset, run(recipe.but(options=options), dataset, Progress()))
    with TemporaryDirectory() as folder:
        review = review_recipe(motor_files(Path(folder), in_force=600), restricted=["NoClaimsYears"], max_increase=0.2)
        plan = plan_review(review, read_data(review, Progress()), Progress())
    return with_review(project, plan, Progress())


if __name__ == "__main__":
    save_project(every_model(), Path(__file__).with_name(f"format_{FORMAT}.lossworks"), Progress())
