"""What a neural network shows."""

from engine.core.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric
from engine.pricing.glm.families import Family
from engine.pricing.learners.network import NetworkFit

LOSS_TITLE = "Mean deviance of the validation rows"


def network_findings(fit: NetworkFit, family: Family) -> Findings:
    """The validation loss after each epoch, and the epoch that was kept."""
    columns = [
        column("epoch", "Epoch", "count", range(1, len(fit.deviances) + 1)),
        column("loss", LOSS_TITLE, "number", fit.deviances),
    ]
    chart = Chart(
        title="Loss by epoch",
        x="epoch",
        y_title=LOSS_TITLE,
        marks=[Mark(kind="line", y="loss")],
        guides=[Guide(label="Kept", x=fit.epochs)],
    )
    page = Page(tab="Epochs", chart=chart, tables=[Table(key="epochs", title=chart.title, columns=columns)])
    notes = []
    if family.power > 1:
        notes.append(info("The network learns by the Poisson loss, and is stopped by the family's deviance."))
    return Findings(metrics=[metric("epochs", "Epochs", "count", fit.epochs)], pages=[page], notes=notes)
