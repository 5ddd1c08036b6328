"""What a stack of models shows."""

from engine.core.results import Chart, Mark, Page, Table, column
from engine.pricing.learners.stacking import Blend


def weights_page(names: list[str], blend: Blend) -> Page:
    """Each member's weight, and its error alone beside the stack's."""
    columns = [
        column("model", "Model", "text", names),
        column("weight", "Weight", "percent", blend.weights, total=1),
        column("error", "Mean out-of-fold deviance", "number", blend.member_deviances, total=blend.deviance),
    ]
    chart = Chart(
        title="Weights in the stack",
        x="model",
        y_title="Weight",
        marks=[Mark(kind="bars", y="weight")],
        horizontal=True,
    )
    return Page(tab="Weights", chart=chart, tables=[Table(key="weights", title=chart.title, columns=columns)])
