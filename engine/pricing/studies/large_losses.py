"""The Large losses menu entry."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Context, Findings
from engine.data.dataset import Dataset
from engine.data.roles import measures, policy_column
from engine.prepare.capping import join_position, steps_with_cap
from engine.prepare.claims import Join, attached_file
from engine.prepare.excess import without_caps
from engine.prepare.listing import History, claim_column, claim_numbers, loss_date_column
from engine.prepare.replay import step_of
from engine.pricing.pages.large_losses import tail_findings, threshold_shown
from engine.pricing.study import Inquiry, Study
from engine.pricing.tariff.large_losses import cap_at, default_threshold, tail_of
from engine.pricing.validation.outcome import Outcome

LEAST_LOSSES = 5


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

    def study(self, inquiry: Inquiry) -> Outcome:
        """Estimate the tail of the amounts above zero."""
        amounts, source = self._amounts(inquiry.dataset, inquiry.progress)
        losses = -np.sort(-amounts[amounts > 0])
        if len(losses) < LEAST_LOSSES:
            raise InputError(
                f"{source} has fewer than {LEAST_LOSSES} amounts above zero. Choose another column.", "amount"
            )
        threshold = self.threshold or default_threshold(losses)
        findings = tail_findings(tail_of(losses, threshold), cap_at(losses, threshold))
        context = Context(measure=f"{source}, {len(losses):,} losses above zero")
        return Outcome(findings=findings + Findings(assumptions=[("Losses", source)], context=context))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Cap at the threshold: in the join that brought the claims, or else in a step of its own."""
        cap = self.threshold or threshold_shown(edit.page)
        steps = steps_with_cap(edit.dataset, self._column(edit.dataset), cap)
        return recipe.but(steps=steps, options=recipe.options | {"threshold": cap})

    def _column(self, dataset: Dataset) -> str:
        """The column that holds the amounts, whether or not a join brought it."""
        position = join_position(dataset, self.amount)
        join = None if position is None else step_of(dataset.steps[position])
        name = join.amount_name if isinstance(join, Join) else self.amount or measures(dataset).amount
        if not name:
            raise InputError("Choose the column of claim amounts.", "amount")
        return dataset.find(name, "amount")

    def _amounts(self, dataset: Dataset, progress: Progress) -> tuple[Array, str]:
        """Each claim's whole amount, and where they come from."""
        position = join_position(dataset, self.amount)
        if position is None:
            name = self._column(dataset)
            policy = policy_column(dataset)
            numbers = claim_numbers(dataset, claim_column(dataset, policy), policy, loss_date_column(dataset))
            return History.of(dataset, numbers).totals(without_caps(dataset), name), f"{name} in {dataset.name}"
        join = step_of(dataset.steps[position])
        assert isinstance(join, Join) and dataset.preparation
        claims = attached_file(join.source(), dataset.preparation.attached, progress)
        join = join.settled(dataset, claims)
        return join.claims_of(claims).amounts, f"{' + '.join(join.amount or ())} in {claims.name}"
