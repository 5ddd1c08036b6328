"""A stored run must name a known model, and match its data."""

from engine.data.dataset import Dataset
from engine.project.soundness.faults import require
from engine.project.soundness.findings import check_findings
from engine.project.soundness.scorers import check_model
from engine.registry import ANALYSES
from engine.run import Result


def check_result(result: Result, dataset: Dataset) -> None:
    require(result.recipe.model in ANALYSES, f"there is no model '{result.recipe.model}'")
    check_findings(result.findings)
    if result.fitted:
        check_model(result.fitted)
    if result.predictions is not None:
        classes = len(result.fitted.classes) if result.fitted else 0
        shape = (len(dataset.frame), classes) if classes else (len(dataset.frame),)
        fits = result.predictions.shape == shape and result.predictions.dtype.kind == "f"
        require(fits, "its predictions do not match its rows")
