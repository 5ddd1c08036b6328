"""Capping each peril's large claims."""

import numpy as np
from pydantic import NonNegativeFloat

from engine.core.formats import shown
from engine.core.recipe import setting
from engine.core.results import Findings, metric
from engine.data.experience import Capping, JoinedClaims, LargeClaim
from engine.prepare.context import StepContext
from engine.prepare.cover import year_of
from engine.prepare.peril_step import PerilStep, list_strays, reasons_setting, with_perils
from engine.prepare.restating import joined, restate
from engine.prepare.splitting import chosen_for
from engine.pricing.tariff.large_losses import automatic_cap, round_amounts

LARGEST_SHOWN = 10
# Payments and their reversals may cancel to a speck.
SPECK = 1e-6
# The caps that are tried start from the amount that this share of the claims exceed.
MOST_TRIED_SHARE = 0.1


class PerilCaps(PerilStep):
    """Caps each peril's claims one by one, and keeps the excess as that peril's loading. Left blank, a cap is a round
    amount that about 1% of the claims exceed, or none if the tail is light. Type 0 for no cap."""

    title = "Cap each peril"

    caps: dict[str, NonNegativeFloat] = setting(
        "Cap", "The most that one claim keeps, at the cost level priced. 0 is no cap.", {}, picks="peril_amounts"
    )
    loadings: dict[str, NonNegativeFloat] = setting(
        "Loading", "On the capped claims. Blank is the peril's own excess.", {}, picks="peril_shares"
    )
    reasons: dict[str, str] = reasons_setting()

    def describe(self) -> str:
        return "Cap each peril's large claims"

    def apply(self, context: StepContext) -> None:
        experience, claims = joined(context)
        list_strays(context, experience, [*self.caps, *self.loadings], "cap or loading")
        perils = []
        for position, peril in enumerate(experience.perils):
            capping = self._capping(peril.name, peril.capping.cap, claims.where(claims.perils == position))
            perils.append(peril.model_copy(update={"capping": capping}))
        restate(context, with_perils(experience, perils), claims, "excess kept as a loading")
        caps = [f"{peril.name} {shown('money', peril.capping.cap)}" for peril in perils if peril.capping.cap]
        context.findings += Findings(assumptions=[("Caps on each claim", "; ".join(caps) or "none")])
        context.findings += _odd_claims(claims)

    def _capping(self, peril: str, earlier_cap: float | None, claims: JoinedClaims) -> Capping:
        """A cap that the join was given stands in place of the automatic one."""
        order = np.lexsort((claims.file_rows, -claims.amounts))
        order = order[claims.amounts[order] > 0]
        losses = claims.amounts[order]
        automatic = earlier_cap or automatic_cap(losses)
        typed = chosen_for(self.caps, peril)
        trial_caps = set()
        if len(losses):
            trial_caps = set(map(float, round_amounts(losses[int(MOST_TRIED_SHARE * len(losses))], losses[0])))
        if trial_caps and (in_use := typed or automatic):
            trial_caps.add(in_use)
        largest = order[:LARGEST_SHOWN]
        years = year_of(claims.loss_dates[largest])
        return Capping(
            cap=automatic if typed is None else typed or None,
            automatic_cap=automatic,
            typed_loading=chosen_for(self.loadings, peril),
            largest=tuple(
                LargeClaim(row=int(row), year=None if np.isnan(year) else int(year), amount=amount)
                for row, year, amount in zip(claims.file_rows[largest], years, claims.amounts[largest], strict=True)
            ),
            trial_caps=tuple(sorted(trial_caps)),
        )


def _odd_claims(claims: JoinedClaims) -> Findings:
    """How many of the claims that are counted cost nothing, or less."""
    amounts = claims.amounts[claims.counts > 0]
    metrics = [
        metric("nil_claims", "Nil claims, which are counted", "count", (np.abs(amounts) <= SPECK).sum()),
        metric("negative_claims", "Negative claims, which are counted", "count", (amounts < -SPECK).sum()),
    ]
    return Findings(metrics=[figure for figure in metrics if figure.value])
