import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Chart, Findings, Handle, Mark, Page, Table, Tool, column, metric
from engine.data.dataset import Dataset
from engine.data.roles import measures, policy_column
from engine.prepare.claims import Join, attached_file
from engine.prepare.excess import without_caps
from engine.prepare.listing import History, claim_column, claim_numbers, loss_date_column
from engine.prepare.replay import step_of
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.reading.names import squashed

POINTS = 300
LEAST_LOSSES = 5
CAP = Tool(key="cap", label="Cap here", about="Cap losses at this threshold, and keep the excess as a loading.")


class LargeLosses(Study):
    """The tail of the claim amounts. Drag the threshold to where the plots settle, then cap there.

    Use it before a severity model, to choose the amount at which claims are capped.

    Above a good threshold the Hill plot is level, the Pareto QQ plot is straight, and the mean excess rises in a
    line.
    """

    title = "Large losses"
    menu = "Data"
    roles = ()
    refits_at_once = True

    amount: str | None = option(
        None, "Amount", "Automatic is the joined claims, or the claim amount.", advanced=False, picks="column"
    )
    threshold: float | None = option(
        None, "Threshold", "Automatic leaves the square root of the number of losses above it.", advanced=False, gt=0
    )

    def _column(self, dataset: Dataset) -> str:
        if not (name := self.amount or measures(dataset).amount):
            raise InputError("Choose the column of claim amounts.", "amount")
        return dataset.find(name, "amount")

    def _join_at(self, dataset: Dataset) -> int | None:
        """The position of the step that brought the amounts in: the last join, unless another's column is chosen."""
        for at in reversed(range(len(dataset.steps))):
            step = step_of(dataset.steps[at])
            if isinstance(step, Join) and (not self.amount or squashed(self.amount) == squashed(step.amount_name)):
                return at
        return None

    def _amounts(self, dataset: Dataset, progress: Progress) -> tuple[Array, str]:
        """Each claim's whole amount, and where they come from."""
        at = self._join_at(dataset)
        if at is None:
            name = self._column(dataset)
            policy = policy_column(dataset)
            numbers = claim_numbers(dataset, claim_column(dataset, policy), policy, loss_date_column(dataset))
            return History.of(dataset, numbers).totals(without_caps(dataset), name), f"{name} in {dataset.name}"
        join = step_of(dataset.steps[at])
        assert isinstance(join, Join) and dataset.preparation
        claims = attached_file(join.source(), dataset.preparation.attached, progress)
        join = join.settled(dataset, claims)
        return join.claims_of(claims).amounts, f"{' + '.join(join.amount or ())} in {claims.name}"

    def study(self, inquiry: Inquiry) -> Outcome:
        amounts, source = self._amounts(inquiry.dataset, inquiry.progress)
        losses = -np.sort(-amounts[amounts > 0])
        if len(losses) < LEAST_LOSSES:
            raise InputError(
                f"{source} has fewer than {LEAST_LOSSES} amounts above zero. Choose another column.", "amount"
            )
        threshold = self.threshold or float(losses[int(np.sqrt(len(losses)))])
        chosen = int(np.clip((losses > threshold).sum(), 1, len(losses) - 1))
        above: Array = np.unique([*np.geomspace(1, len(losses) // 2, POINTS).round().astype(int), chosen])
        levels, logs = losses[above], np.log(losses)
        xi = np.cumsum(logs)[above - 1] / above - logs[above]
        excess = np.cumsum(losses)[above - 1] - above * levels
        row = int(np.searchsorted(above, chosen))
        rarity = np.log((len(losses) + 1) / (above + 1))
        shared = [column("above", "Losses above", "count", above), column("threshold", "Threshold", "money", levels)]
        along = column("log_above", "Losses above the threshold, as a power of ten", "number", np.log10(above)).hidden()
        views = {
            "Hill": (
                "Hill's estimate of the tail index",
                [
                    along,
                    column("xi", "Tail index", "factor", xi),
                    column("se", "Standard error", "factor", xi / np.sqrt(above)),
                    column("alpha", "Pareto alpha", "factor", ratio(1, xi)),
                ],
                [Mark(kind="line", y="xi", below="se", above="se")],
            ),
            "Pareto QQ": (
                "Pareto QQ plot: a Pareto tail is straight",
                [
                    column("rarity", "Exponential quantile", "number", rarity),
                    column("log_loss", "Log of the loss", "number", logs[above]),
                    column(
                        "line",
                        "Hill's line",
                        "number",
                        np.where(above <= chosen, logs[chosen] + xi[row] * (rarity - rarity[row]), np.nan),
                    ),
                ],
                [Mark(kind="points", y="log_loss"), Mark(kind="dashed", y="line")],
            ),
            "Mean excess": (
                "Mean excess: a Pareto tail rises in a line",
                [
                    column("level", "Threshold", "money", levels).hidden(),
                    column("mean_excess", "Mean excess", "money", excess / above),
                    column("loading", "Loading", "percent", excess / (losses.sum() - excess)),
                ],
                [Mark(kind="points", y="mean_excess")],
            ),
        }
        handle = Handle(label="Threshold", row=row, column="threshold", section="options", setting="threshold")
        pages = [
            Page(
                tab=tab,
                chart=Chart(
                    title=title, x=columns[0].key, y_title=columns[1].title, marks=marks, handle=handle, rising=True
                ),
                tables=[Table(key=tab.lower().replace(" ", "_"), title=title, columns=shared + columns)],
                tools=[CAP],
            )
            for tab, (title, columns, marks) in views.items()
        ]
        over = np.maximum(losses - threshold, 0).sum()
        metrics = [
            metric("losses", "Losses", "count", len(losses)),
            metric("threshold", "Threshold", "money", threshold),
            metric("above", "Losses above it", "count", (losses > threshold).sum()),
            metric("xi", "Tail index", "factor", xi[row]),
            metric("xi_se", "Its standard error", "factor", xi[row] / np.sqrt(chosen)),
            metric("excess", "Excess over the threshold", "money", over),
            metric("loading", "Loading on the capped losses", "percent", over / (losses.sum() - over)),
        ]
        return Outcome(findings=Findings(metrics=metrics, pages=pages, assumptions=[("Losses", source)]))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        assert edit.page.chart is not None and edit.page.chart.handle is not None
        cap, steps = (
            self.threshold or edit.page.tables[0]["threshold"].values[edit.page.chart.handle.row],
            list(recipe.steps),
        )
        at = self._join_at(edit.dataset)
        if at is not None:
            steps[at] = steps[at] | {"cap": cap}
        else:
            name = self._column(edit.dataset)
            steps = [step for step in steps if (step["kind"], step.get("column")) != ("large_losses", name)]
            steps.append({"kind": "large_losses", "column": name, "cap": cap})
        return recipe.but(steps=steps, options=recipe.options | {"threshold": cap})
