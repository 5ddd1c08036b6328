import numpy as np

from engine import SAMPLES
from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.data.samples import true_frequency
from engine.pricing.studies.refitting import Refitting, refit
from engine.pricing.studies.resampling import bootstrap_rows
from engine.pricing.study import Inquiry
from engine.pricing.validation.outcome import Outcome


class Variance(Refitting):
    """How much predictions vary between resamples as a model grows more complex. On the sample portfolio, bias too.

    Use it to see how far a model's prices depend on the luck of the sample.

    Variance rises with complexity while squared bias falls. The best model is where their sum is lowest.
    """

    title = "Bias and variance"

    resamples: int = option(10, "Resamples", "At each complexity.", advanced=False, ge=3, le=1000)

    def study(self, inquiry: Inquiry) -> Outcome:
        model, task, notes = self.begin(inquiry)
        (title, candidates), held = model.candidates(task), task.folds(4) == 0
        training = task.portfolio.take(~held)
        probe = task.portfolio.take(held)
        random = np.random.default_rng(inquiry.recipe.seed)
        samples = [bootstrap_rows(task.on(training).groups(), random) for _ in range(self.resamples)]
        trials = [(model.but(**options), rows) for options in candidates.values() for rows in samples]

        def rates(at: int) -> Array:
            candidate, sample = trials[at]
            rows = np.flatnonzero(~held)[sample]
            in_sample = task.learned_from(rows)
            expected = refit(candidate, task, in_sample.at(rows)).expected(in_sample.take(held), task.progress)
            return expected if probe.exposure is None or task.family.is_binary else expected / probe.exposure

        found = np.array(inquiry.progress.share(rates, range(len(trials)), "Trial")).reshape(
            len(candidates), len(samples), -1
        )
        variance = np.average(found.var(axis=1, ddof=1), axis=1, weights=probe.volume)
        curves, metrics, roles = [column("variance", "Variance", "number", variance)], [], task.recipe.roles
        if (inquiry.dataset.source.path, roles.response, roles.exposure) == (
            SAMPLES[0],
            "ClaimCount",
            "Exposure",
        ) and not inquiry.dataset.steps:
            truth = true_frequency(inquiry.dataset.frame)[probe.rows]
            bias = np.average((found.mean(axis=1) - truth) ** 2, axis=1, weights=probe.volume) - variance / len(samples)
            curves += [
                column("bias", "Squared bias", "number", bias),
                column("reducible", "Their sum", "number", bias + variance),
            ]
            # A Poisson rate over exposure e has variance rate / e, whatever the model.
            metrics.append(
                metric("bayes_error", "Irreducible (Bayes) squared error", "number", truth.sum() / probe.volume.sum())
            )
        else:
            notes.append(
                info("Bias needs the true rates, which are known only for claim counts on the sample portfolio.")
            )
        columns = [
            column("value", f"{title}, from simple to complex", "text", [f"{value:.3g}" for value in candidates]),
            *curves,
        ]
        chart = Chart(
            title=f"Error of the predicted rate by {title.lower()}",
            x="value",
            y_title="Mean squared error",
            marks=[Mark(kind="line", y=own.key) for own in curves],
        )
        page = Page(
            tab="Bias and variance", chart=chart, tables=[Table(key="variance", title=chart.title, columns=columns)]
        )
        return Outcome(findings=Findings(metrics=metrics, pages=[page], notes=notes, assumptions=self.assumptions()))
