"""Capping large losses. What a cap cuts from a column is kept beside it, row by row, as a ratio to what is left.

A ratio stays right when its column is later filtered, shared between years, developed or trended.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.formats import shown
from engine.core.memory import sparse_zeros
from engine.core.recipe import setting
from engine.core.results import Findings, info, metric
from engine.data.dataset import Dataset
from engine.data.roles import EXCESS_RATIO, policy_column
from engine.prepare.context import StepContext
from engine.prepare.listing import History, claim_column, claim_numbers, loss_date_column
from engine.prepare.step import ColumnStep, Step

LOADING = "large_loss_loading"


def capped_columns(dataset: Dataset) -> list[str]:
    """Those whose excess is kept beside them."""
    return [name for name in dataset.names if EXCESS_RATIO + name in dataset.names and dataset.is_number(name)]


def uncapped(dataset: Dataset, name: str) -> Array:
    """A column as it would be if no large loss had been capped."""
    name = dataset.find(name)
    if EXCESS_RATIO + name not in dataset.names:
        return dataset.numbers(name)
    return np.asarray(dataset.numbers(name) * (1 + dataset.numbers(EXCESS_RATIO + name)))


def without_caps(dataset: Dataset) -> Dataset:
    """With every capped column restored."""
    restored = {name: uncapped(dataset, name) for name in capped_columns(dataset)}
    return replace(dataset, frame=dataset.frame.assign(**restored))


def keep_excess(context: StepContext, name: str, whole: Array) -> None:
    """Note how far a column falls short of its `whole` amounts."""
    capped = context.dataset.numbers(name)
    cut = np.flatnonzero(whole != capped)
    cut = cut[(capped[cut] != 0) & ~np.isnan(capped[cut] + whole[cut])]
    ratios = sparse_zeros(len(capped))
    ratios[cut] = (whole[cut] - capped[cut]) / capped[cut]
    if len(cut) or EXCESS_RATIO + name in context.dataset.names:
        context.put(EXCESS_RATIO + name, ratios, recorded=True)


def report_cap(context: StepContext, name: str, whole: Array, excess: float, cut: str) -> None:
    """Enter a column's excess in the ledger, and state the loading on each capped column."""
    keep_excess(context, name, whole)
    context.record("excess, kept as a loading", 0, {name: -excess})
    loadings = {}
    for column in dict.fromkeys([*capped_columns(context.dataset), name]):
        kept = np.nansum(context.dataset.numbers(column))
        loadings[column] = np.nansum(uncapped(context.dataset, column)) / kept - 1 if kept > 0 else 0
    figures = [
        metric(
            LOADING if len(loadings) == 1 else f"{LOADING}:{column}",
            f"Large-loss loading on {column}",
            "percent",
            loading,
        )
        for column, loading in loadings.items()
    ]
    text = f"The cap cuts {cut} by {shown('money', excess)}, a loading of {loadings[name]:.2%} on '{name}' as capped."
    context.findings = context.findings.model_copy(update={"metrics": []}) + Findings(
        metrics=figures, notes=[info(text)]
    )


class LargeLosses(ColumnStep):
    """Caps each claim, or each row where there is no claim id, and keeps the excess as a loading. To cap the claims
    on a policy one by one, use the join's cap."""

    title = "Cap large losses"
    about_claims = True

    cap: float = setting("Cap", "The most that any one claim keeps.", gt=0)
    claim: str | None = setting("Claim id", "Rows with one id are capped together.", None, picks="column")

    def describe(self) -> str:
        return f"Cap large losses in {self.column} at {self.cap:,.10g}"

    def automatic(self, dataset: Dataset, others: Sequence[tuple[Step, Dataset]]) -> dict[str, str]:
        return {"claim": claim_column(dataset, policy_column(dataset)) or "each row"}

    def apply(self, context: StepContext) -> None:
        dataset = context.dataset
        roles = context.recipe.roles
        name = dataset.find(self.column, "column")
        amounts = dataset.numbers(name, "column")
        policy = policy_column(dataset)
        claim = self.claim or roles.claim or claim_column(dataset, policy)
        numbers = claim_numbers(dataset, claim, policy, loss_date_column(dataset))
        history = History.of(dataset, numbers, roles.age)

        def to_date(column: str) -> Array:
            """Each row's claim, as it stands after that row."""
            values = dataset.numbers(column)
            return values if is_balance(column) else history.running_totals(values)

        def is_balance(column: str) -> bool:
            stated = context.recipe.data.cumulative
            return history.is_balance(dataset, column) if stated is None or column == case else stated

        def less(column: str, excess_to_date: Array) -> Array:
            cut = excess_to_date if is_balance(column) else history.movements(excess_to_date)
            return np.asarray(dataset.numbers(column) - cut)

        case = dataset.find(roles.case) if roles.case else None
        paid = dataset.find(roles.value) if roles.value else None
        if case and paid and name == case:
            raise InputError(f"Cap '{paid}' instead. Its case reserves are capped with it.", "column")
        # A claim's payments count until their running total reaches the cap.
        excess = np.fmax(to_date(name) - self.cap, 0)
        capped = less(name, excess)
        cut = counted(len(np.unique(numbers[excess > 0])), "claim" if claim else "amount")
        if case and name == paid:
            reported_excess = np.fmax(to_date(name) + np.nan_to_num(to_date(case)) - self.cap, 0)
            context.put(case, less(case, reported_excess - excess))
            context.tell(info(f"'{case}' is cut so that paid plus case reserves stay within the cap."))
        if claim:
            context.tell(info(f"Rows with the same '{claim}' are capped as one claim."))
        whole = uncapped(dataset, name)
        context.put(name, capped, recorded=True)
        report_cap(context, name, whole, float(np.nansum(amounts - capped)), cut)
