from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, counted
from engine.core.model import Embedded, option
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, warning
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.impact import double_lift
from engine.pricing.pages.linear import Z95
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.diagnostics import flat_linear_predictor
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.ranking import Ranking

USUAL = ("glm", "lasso", "auto_tariff", "tree", "forest", "boosting")
FLAT = "Flat model"
# A comparison imposes these on every run, so that all are judged on the same rows.
SHARED_ROLES = ("response", "exposure", "weight", "policy", "holdout", "fold", "time")
GRID = np.linspace(0, 1, 101)


class Compare(Study):
    """Runs side by side on the same held-out rows, with the flat model, and a verdict on their differences.

    Use it to choose between runs. With none ticked, it fits a standard set.

    In Comparison, a difference inside its error bar is no clear win. In Lorenz the curve furthest from the diagonal
    ranks best, and in Double lift the better model follows the actual line.
    """

    title = "Compare"
    menu = "Assess"
    roles = PortfolioModel.roles

    runs: tuple[Embedded, ...] = option(
        (), "Runs", "With none ticked, a usual set of six models is fitted.", advanced=False, picks="runs"
    )

    def _members(self, inquiry: Inquiry) -> list[Embedded]:
        own = inquiry.recipe.model_dump(mode="json", exclude_defaults=True)
        shared = {role: getattr(inquiry.recipe.roles, role) for role in SHARED_ROLES}
        members = []
        usual: list[Embedded] = [{"model": name, "name": SINGLE_MODELS[name].title} for name in USUAL]
        for run in self.runs or usual:
            roles = run.get("roles", own.get("roles", {}))
            if roles.get("response") != shared["response"]:
                raise InputError(
                    f"{run.get('name') or run.get('model')} predicts {roles.get('response')}, not "
                    f"{shared['response']}. Untick it.",
                    "runs",
                )
            split = run.get("split", {}) | inquiry.recipe.split.model_dump(exclude={"threshold"})
            members.append(
                {"data": own["data"]} | run | {"roles": roles | shared, "split": split, "seed": inquiry.recipe.seed}
            )
        return members

    def study(self, inquiry: Inquiry) -> Outcome:
        members, dataset = self._members(inquiry), inquiry.dataset
        _, setup = inquiry.set_up(members[0])
        family, training, predictions = setup.task.family, setup.task.portfolio, dict[str, Array]()
        for recipe, outcome in map(inquiry.consult, members):
            name = recipe.name or recipe.model
            assert outcome.predictions is not None
            predictions[f"{name} {len(predictions) + 1}" if name in predictions else name] = outcome.predictions
        flat = flat_linear_predictor(replace(training, offset=None), family)
        predictions[FLAT] = family.expected(np.full(len(dataset.frame), flat), setup.everything.exposure)
        wanted = setup.held if setup.held.any() else setup.fitted
        judged = wanted & np.isfinite(list(predictions.values())).all(axis=0)
        if not judged.any():
            raise InputError("No held-out row is priced by every run. Group the rare levels.", "runs")
        rows = setup.splitter.take(setup.everything, judged)
        binary = family.is_binary
        volume = rows.prior if binary else rows.volume
        expected = {name: predicted[rows.rows] for name, predicted in predictions.items()}
        # Dividing by exposure leaves rounding that would break ties.
        rates = {
            name: (own if binary or rows.exposure is None else own / rows.exposure).astype(np.float32).astype(float)
            for name, own in expected.items()
        }
        rankings = {name: Ranking.of(own, volume, rows.actual) for name, own in rates.items()}
        policies = setup.splitter.groups(rows)
        losses = {name: np.bincount(policies, family.deviances(rows, own)) for name, own in expected.items()}
        names = sorted(losses, key=lambda name: losses[name].sum())
        gaps = np.array([losses[name] - losses[names[0]] for name in names])
        behind, reach = gaps.sum(axis=1), Z95 * gaps.std(axis=1) * np.sqrt(gaps.shape[1])
        verdicts = [
            "Lowest deviance",
            *(
                "Clearly behind" if gap > bar else "Not clearly behind"
                for gap, bar in zip(behind[1:], reach[1:], strict=True)
            ),
        ]
        columns = [
            column("model", "Model", "text", names),
            column("verdict", "Verdict", "text", verdicts),
            column("deviance", "Deviance", "number", [losses[name].sum() for name in names]),
            column("behind", "Above the lowest", "number", behind),
            column("reach", "95% margin, paired", "number", reach),
            column(
                "mse",
                "Mean squared error",
                "number",
                [np.average((rows.response - expected[name]) ** 2, weights=rows.prior) for name in names],
            ),
            column("gini", "Gini", "factor", [rankings[name].gini(binary) for name in names]),
            column(
                "actual_over_expected",
                "Actual / expected",
                "factor",
                [rows.actual.sum() / (rows.prior @ expected[name]) for name in names],
            ),
        ]
        if binary:
            wrong = [
                np.average(np.where(expected[name] >= 0.5, 1 - rows.response, rows.response), weights=rows.prior)
                for name in names
            ]
            columns += [
                column("auc", "AUC", "factor", [rankings[name].auc() for name in names]),
                column("misclassification", "Misclassified at 0.5", "percent", wrong),
            ]
        where = "held-out" if setup.held.any() else "fitted"
        close = [name for name, verdict in zip(names[1:], verdicts[1:], strict=True) if verdict.startswith("Not")]
        verdict = (
            f"No clear winner: {names[0]} is lowest, but within chance of {', '.join(close)}"
            if close
            else f"{names[0]} is clearly the best"
        )
        chart = Chart(
            title=verdict
            if len(verdict) < 80
            else f"No clear winner: {names[0]} is lowest, but within chance of others",
            x="model",
            y_title="Deviance above the lowest",
            marks=[Mark(kind="points", y="behind", below="reach", above="reach")],
        )
        pages = [
            Page(
                tab="Comparison",
                chart=chart,
                tables=[Table(key="comparison", title=f"On the {where} rows", columns=columns)],
            )
        ]
        pages += _curves(rankings, binary)
        if all(own.min() > 0 for own in expected.values()):
            totals = {name: rows.prior * own for name, own in expected.items()}
            pages += [
                double_lift((names[0], name), totals[names[0]], totals[name], rows.actual, volume, "Double lift")
                for name in names[1:]
            ]
        notes = [info(f"{verdict}.")]
        notes += [
            warning("With no holdout, this judges the models on the rows they were fitted to. Hold some out.")
        ] * (where == "fitted")
        if missed := int((wanted & ~judged).sum()):
            notes.append(warning(f"The comparison leaves out {counted(missed, 'row')} that some run cannot price."))
        return Outcome(findings=Findings(pages=pages, notes=notes, assumptions=[("Runs", ", ".join(predictions))]))


def _overlay(tab: str, title: str, x_title: str, y_title: str, x: Array, series: dict[str, Array]) -> Page:
    columns = [column(f"model_{at}", name, "factor", own) for at, (name, own) in enumerate(series.items())]
    marks = [Mark(kind="dashed" if own.title in (FLAT, "Perfect") else "line", y=own.key) for own in columns]
    table = Table(
        key=tab.lower().replace("-", "_"), title=title, columns=[column("x", x_title, "percent", x), *columns]
    )
    return Page(tab=tab, chart=Chart(title=title, x="x", y_title=y_title, marks=marks), tables=[table])


def _curves(rankings: dict[str, Ranking], binary: bool) -> list[Page]:
    def along(grid: Array, x: Array, y: Array) -> Array:
        """The running total of y where that of x reaches each share."""
        return np.asarray(np.interp(grid, np.append(0, x.cumsum()) / (x.sum() or 1), np.append(0, y.cumsum())))

    deciles = np.linspace(0, 1, 11)
    middles = (deciles[1:] + deciles[:-1]) / 2
    actual = {name: np.diff(along(deciles, own.volume, own.actual)) for name, own in rankings.items()}
    calibration = {
        name: ratio(actual[name], np.diff(along(deciles, own.volume, own.volume * own.rates)))
        for name, own in rankings.items()
    }
    share = "Share of exposure, lowest predictions first"
    pages = [
        _overlay(
            "Lift",
            "Lift: steeper is better",
            share,
            "Actual rate",
            middles,
            {name: own * 10 / rankings[name].volume.sum() for name, own in actual.items()},
        ),
        _overlay(
            "Calibration",
            "Calibration: actual over expected should be 1",
            share,
            "Actual / expected",
            middles,
            calibration | {"Perfect": np.ones(10)},
        ),
        _overlay(
            "Lorenz",
            "Lorenz curves: lower is better",
            share,
            "Share of the actual total",
            GRID,
            {name: along(GRID, own.volume, own.actual) / (own.actual.sum() or 1) for name, own in rankings.items()},
        ),
    ]
    if binary:
        counts = {name: (own.actual[::-1], (own.volume - own.actual)[::-1]) for name, own in rankings.items()}
        roc = {name: along(GRID, no, yes) / (yes.sum() or 1) for name, (yes, no) in counts.items()}
        precision = {
            name: ratio(GRID[1:] * yes.sum(), along(GRID[1:], yes, yes + no)) for name, (yes, no) in counts.items()
        }
        pages += [
            _overlay("ROC", "ROC curves", "False positive rate", "True positive rate", GRID, roc),
            _overlay("Precision-recall", "Precision against recall", "Recall", "Precision", GRID[1:], precision),
        ]
    return pages
