import json
from typing import Any

import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, Tool, column, metric
from engine.pricing.learners.selection import CV_MARK, Curve
from engine.pricing.studies.refitting import CrossValidating, deviances, refit
from engine.pricing.study import Inquiry
from engine.pricing.validation.outcome import Outcome


class Tune(CrossValidating):
    """Training and cross-validated error as a model grows more complex, with the one-standard-error choice.

    Use it to check or replace a model's default complexity.

    Training error keeps falling while cross-validated error turns up. Prefer the simplest setting within one standard
    error of the minimum.
    """

    title = "Tune"

    def study(self, inquiry: Inquiry) -> Outcome:
        model, task, notes = self.begin(inquiry)
        title, candidates = model.candidates(task)
        held, portfolio = self.held_rows(task), task.portfolio

        def errors(trial: tuple[int, dict[str, Any]]) -> tuple[float, float, float]:
            fold, options = trial
            rows = held[fold]
            in_fold = task.learned_from(~rows)
            each = deviances(task, refit(model.but(**options), task, in_fold.take(~rows)), in_fold)
            mean = each[rows].sum() / portfolio.volume[rows].sum()
            spread = np.sqrt(((each[rows] - mean * portfolio.volume[rows]) ** 2).sum()) / portfolio.volume[rows].sum()
            return each[~rows].sum() / portfolio.volume[~rows].sum(), each[rows].sum(), spread

        trials = [(fold, options) for fold in range(len(held)) for options in candidates.values()]
        found = np.array(inquiry.progress.share(errors, trials, "Trial")).reshape(len(held), len(candidates), 3)
        volumes = np.array([portfolio.volume[rows].sum() for rows in held])
        if len(held) == 1:
            curve = Curve(found[0, :, 1] / volumes[0], found[0, :, 2])
        else:
            curve = Curve.of(found[:, :, 1], volumes)
            # Repeats reuse the same rows, so they steady the mean without shrinking its error.
            curve = Curve(curve.mean, curve.error * np.sqrt(self.repeats if self.scheme == "k_fold" else 1))
        values, recipe = list(candidates), task.recipe.model_dump(mode="json", exclude_defaults=True, exclude={"steps"})
        choices = {
            curve.minimum: "Minimum",
            curve.one_se: "Minimum and one SE" if curve.one_se == curve.minimum else "One SE",
        }
        labels = [
            f"{value:.3g}" + (f" ({choices[at].lower()})" if at in choices else "") for at, value in enumerate(values)
        ]
        changes = [recipe | {"name": "", "options": task.recipe.options | own} for own in candidates.values()]
        columns = [
            column(
                "label", f"{title}, from simple to complex", "text", [label.replace("se)", "SE)") for label in labels]
            ),
            column("value", title, "number", values).hidden(),
            column("training", "Mean training deviance", "number", found[:, :, 0].mean(axis=0)),
            *curve.columns(),
            column("recipe", "Recipe", "text", map(json.dumps, changes)).hidden(),
        ]
        marks = [Mark(kind="line", y="training"), CV_MARK]
        chart = Chart(title=f"Error by {title.lower()}", x="label", y_title="Mean deviance", marks=marks)
        tool = Tool(key="apply", label="Fit with this", about="Start a run with the selected setting.", least_rows=1)
        metrics = [
            metric("minimum", f"{title} at the minimum", "number", values[curve.minimum]),
            metric("one_se", f"{title} at one standard error", "number", values[curve.one_se]),
        ]
        page = Page(
            tab="Tuning", chart=chart, tables=[Table(key="tuning", title=chart.title, columns=columns)], tools=[tool]
        )
        return Outcome(findings=Findings(metrics=metrics, pages=[page], notes=notes, assumptions=self.assumptions()))
