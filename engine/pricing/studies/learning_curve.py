import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.pricing.studies.refitting import CrossValidating, deviances, refit
from engine.pricing.study import Inquiry
from engine.pricing.validation.outcome import Outcome

SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)


class LearningCurve(CrossValidating):
    """Error against the amount of training data. If the held-out curve is still falling, more data would help.

    Use it to decide between more data and a different model.

    A wide gap between the two curves is overfitting. Two level curves that meet mean that the model is too simple.
    """

    title = "Learning curve"

    def study(self, inquiry: Inquiry) -> Outcome:
        model, task, notes = self.begin(inquiry)
        portfolio, held, groups = task.portfolio, self.held_rows(task), task.groups()
        draws = np.random.default_rng(inquiry.recipe.seed).random(groups.max() + 1)[groups]
        shares = [
            share
            for share in SHARES
            if share == 1 or min(np.count_nonzero(portfolio.response[(draws < share) & ~rows]) for rows in held) >= 10
        ]

        def errors(trial: tuple[float, int]) -> list[float]:
            rows = held[trial[1]]
            used = ~rows & (draws < trial[0])
            in_fold = task.learned_from(used)
            each = deviances(task, refit(model, task, in_fold.take(used)), in_fold)
            return [
                used.sum(),
                each[used].sum(),
                portfolio.volume[used].sum(),
                each[rows].sum(),
                portfolio.volume[rows].sum(),
            ]

        trials = [(share, at) for share in shares for at in range(len(held))]
        found = (
            np.array(inquiry.progress.share(errors, trials, "Trial")).reshape(len(shares), len(held), -1).mean(axis=1).T
        )
        columns = [
            column("rows", "Training rows", "count", found[0].round()),
            column("training", "Mean training deviance", "number", found[1] / found[2]),
            column("held_out", "Mean held-out deviance", "number", found[3] / found[4]),
        ]
        chart = Chart(
            title="Learning curve",
            x="rows",
            y_title="Mean deviance",
            marks=[Mark(kind="line", y=own.key) for own in columns[1:]],
        )
        page = Page(
            tab="Learning curve", chart=chart, tables=[Table(key="learning_curve", title=chart.title, columns=columns)]
        )
        error = metric("cv_error", "Mean held-out deviance with all the rows", "number", found[3, -1] / found[4, -1])
        return Outcome(findings=Findings(metrics=[error], pages=[page], notes=notes, assumptions=self.assumptions()))
