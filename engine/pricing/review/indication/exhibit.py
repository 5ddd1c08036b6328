"""From the projected years to the indicated change: weights, expenses, credibility and the two methods."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.pricing.indication.expenses import ExpenseExhibit
from engine.pricing.indication.experience import weighted_mean, year_weights
from engine.pricing.indication.methods import (
    LossRatioMethod,
    Provisions,
    PurePremiumMethod,
    classical_credibility,
    implied_pure_premium,
    trended_present_rates,
)
from engine.pricing.review.indication.options import NOTHING_FOR_CLAIMS, IndicationOptions
from engine.pricing.review.indication.projection import Projection, overlaid, typed_or


@dataclass(frozen=True)
class Exhibit:
    """The projection, and the two methods on it. One needs premium, and the other exposure."""

    options: IndicationOptions
    projection: Projection
    expenses: ExpenseExhibit | None
    # As they would be if none were typed, and as they are.
    automatic_provisions: Provisions
    provisions: Provisions
    premium_weights: Array | None
    exposure_weights: Array | None
    counted_claims: float | None
    claims: float | None
    automatic_credibility: float
    credibility: float
    automatic_complement: float
    implied_pure_premium: float | None
    loss_ratio: LossRatioMethod | None
    pure_premium: PurePremiumMethod | None

    @property
    def answer(self) -> LossRatioMethod | PurePremiumMethod:
        """The method that gives the indicated change."""
        method = self.pure_premium if self.options.method == "pure_premium" else self.loss_ratio or self.pure_premium
        if method is None:
            raise InputError("The pure premium method needs exposure. Choose its column.", "exposure_column")
        return method

    @property
    def change(self) -> float | None:
        """Of the whole premium: the change on the covers under review, times their share of it."""
        share = self.projection.reviewed_share
        if self.answer.change is None or share is None:
            return self.answer.change
        return self.answer.change * share


def indicate(projection: Projection, options: IndicationOptions) -> Exhibit:
    """Werner and Modlin, chapters 7, 8 and 12."""
    labels = projection.history.years.labels
    exposure = projection.history.exposure
    premium = projection.premium.projected if projection.premium else None
    typed_weights = overlaid(np.full(len(labels), np.nan), options.weights, labels)
    premium_weights = None if premium is None else year_weights(premium, typed_weights)
    exposure_weights = None if exposure is None else year_weights(exposure, typed_weights)
    weights = exposure_weights if premium_weights is None else premium_weights
    assert weights is not None
    if not weights.any():
        raise InputError("Every year has a weight of zero. Give one some weight.", "weights")

    expenses = _expense_exhibit(options)
    automatic = _automatic_provisions(projection, expenses)
    provisions = _provisions(options, automatic, exposure is not None, premium is not None)
    counted_claims = None if projection.claims is None else float(projection.claims[weights > 0].sum())
    claims = counted_claims if options.claim_count is None else options.claim_count
    automatic_credibility = 1.0 if claims is None else classical_credibility(claims, options.full_credibility)
    credibility = typed_or(options.credibility, automatic_credibility)
    automatic_complement = trended_present_rates(
        options.last_indicated, options.last_taken, projection.net_trend, options.years_since_review
    )
    complement = typed_or(options.complement, automatic_complement)

    losses = projection.projected_losses
    average_premium = implied = loss_ratio = pure_premium = None
    if premium is not None and exposure is not None and exposure_weights is not None:
        average_premium = weighted_mean(premium / exposure, exposure_weights)
        implied = implied_pure_premium(complement, average_premium, provisions)
    if premium is not None:
        loss_ratio = LossRatioMethod(
            loss_ratio=weighted_mean(losses / premium, weights),
            average_premium=average_premium,
            provisions=provisions,
            credibility=credibility,
            complement=complement,
        )
    if exposure is not None and exposure_weights is not None:
        pure_premium = PurePremiumMethod(
            pure_premium=weighted_mean(losses / exposure, exposure_weights),
            average_premium=average_premium,
            provisions=provisions,
            credibility=credibility,
            complement=implied if options.complement_pure_premium is None else options.complement_pure_premium,
        )
    return Exhibit(
        options=options,
        projection=projection,
        expenses=expenses,
        automatic_provisions=automatic,
        provisions=provisions,
        premium_weights=premium_weights,
        exposure_weights=exposure_weights,
        counted_claims=counted_claims,
        claims=claims,
        automatic_credibility=automatic_credibility,
        credibility=credibility,
        automatic_complement=automatic_complement,
        implied_pure_premium=implied,
        loss_ratio=loss_ratio,
        pure_premium=pure_premium,
    )


def _expense_exhibit(options: IndicationOptions) -> ExpenseExhibit | None:
    """Rows count once they have a category, an expense and a premium."""
    rows = [row for row in options.expense_data if row.is_whole]
    categories = list(dict.fromkeys(row.category or "" for row in rows))
    if not categories:
        return None
    codes = [categories.index(row.category or "") for row in rows]
    expense = np.bincount(codes, np.array([row.expense for row in rows], float))
    premium = np.bincount(codes, np.array([row.premium for row in rows], float))
    return ExpenseExhibit(
        categories=categories,
        expense=expense,
        premium=premium,
        selected=overlaid(expense / premium, options.selected_expenses, categories),
        fixed_share=overlaid(np.zeros(len(categories)), options.fixed_shares, categories),
    )


def _automatic_provisions(projection: Projection, expenses: ExpenseExhibit | None) -> Provisions:
    """Catastrophes that were taken out come back as their share of the rest, over all the years."""
    catastrophes = sum(losses.catastrophes.sum() for losses in projection.losses)
    others = sum(losses.reported.sum() for losses in projection.losses) - catastrophes
    return Provisions(
        catastrophe_load=float(catastrophes / others) if others > 0 else 0.0,
        fixed_expense_ratio=float(expenses.fixed.sum()) if expenses else 0.0,
        expenses=float(expenses.variable.sum()) if expenses else 0.0,
    )


def _provisions(options: IndicationOptions, automatic: Provisions, has_exposure: bool, has_premium: bool) -> Provisions:
    provisions = Provisions(
        lae=options.lae,
        catastrophe_load=typed_or(options.catastrophe_load, automatic.catastrophe_load),
        catastrophe_cost=options.catastrophe_cost,
        reinsurance_cost=options.reinsurance_cost,
        fixed_expense=options.fixed_expense,
        fixed_expense_ratio=typed_or(options.fixed_expense_ratio, automatic.fixed_expense_ratio),
        expenses=options.expenses or automatic.expenses,
        commission=options.commission,
        profit=options.profit,
    )
    if provisions.permissible <= 0:
        raise InputError(NOTHING_FOR_CLAIMS, "expenses")
    if not has_exposure and (options.fixed_expense or options.catastrophe_cost or options.reinsurance_cost):
        raise InputError("An amount for each policy needs exposure. Choose its column.", "exposure_column")
    if not has_premium and provisions.fixed_expense_ratio:
        raise InputError("With no premium, give the fixed expenses as an amount for each policy.", "premium_column")
    return provisions
