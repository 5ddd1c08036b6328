"""Each renewal's price, balanced to the target, and the same rules applied to another file."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Check, Findings, Note, info
from engine.core.stored import Stored
from engine.data.dataset import Dataset
from engine.data.experience import CoverPremiums
from engine.prepare.attaching import attached
from engine.pricing.pages.review.prices import price_findings
from engine.pricing.review.expense_options import loadings_of
from engine.pricing.review.passed_premium import NOT_BY_COVER, passed_notes, passed_premium
from engine.pricing.review.price_options import PriceOptions
from engine.pricing.review.renewal_terms import Renewals, likeliest_premium, read_renewals
from engine.pricing.tariff.commercial import Balance, PriceRules, Prices, Risks, balance


class Pricing(Stored):
    """What a review keeps to price another file, beside its tables."""

    rules: PriceRules
    # Those that gave its own renewals' current premium.
    premium_columns: tuple[str, ...] = ()
    covers: CoverPremiums = NOT_BY_COVER

    def price(
        self, dataset: Dataset, rates: Array, current_rates: Array | None = None, for_a_year: bool = False
    ) -> tuple[Prices, list[Note]]:
        """At the same level and minimum, and within the caps where the file has current premiums. No rebalancing."""
        risks, notes = self.read(dataset, rates, current_rates, for_a_year)
        return self.rules.prices(risks), notes

    def read(
        self, dataset: Dataset, rates: Array, current_rates: Array | None, for_a_year: bool, compared: bool = False
    ) -> tuple[Risks, list[Note]]:
        """Current premiums are read for the caps, for what passes through, or to be `compared` with the prices.

        The current tariff's rates stand in for those only if they did in the review. Otherwise it is new business.
        """
        has_caps = self.rules.max_increase is not None or self.rules.max_decrease is not None
        columns: tuple[str, ...] = ()
        if has_caps or compared or self.covers.passed:
            columns = self.premium_columns
            if not columns or not all(map(dataset.has, columns)):
                columns, _ = likeliest_premium(dataset)
        if self.premium_columns or not (has_caps or compared):
            current_rates = None
        passed = passed_premium(self.covers, dataset, columns)
        renewals = read_renewals(dataset, rates, columns, current_rates, for_a_year, passed)
        notes = [*renewals.findings.notes, *passed_notes(self.covers, dataset, passed)]
        if has_caps and renewals.premium_source:
            notes.append(info(f"Rises and falls are capped against {renewals.premium_source}, with no rebalancing."))
        elif has_caps:
            notes.append(info(f"{dataset.name} has no current premium, so no price is capped."))
        return renewals.risks, notes


@dataclass(frozen=True)
class RenewalPrices:
    """A book of renewals, priced."""

    pricing: Pricing
    renewals: Renewals
    prices: Prices
    # Each row's expected claims over its term.
    claims: Array
    findings: Findings

    @property
    def tariff_premium(self) -> Array:
        """From the rating tables, with the level and expenses."""
        return self.prices.tariff_premium

    @property
    def prediction(self) -> Array:
        """After the minimum and the caps."""
        return self.prices.final


def stands_in(policies: Dataset) -> bool:
    """Whether some of the policies are priced, for want of a file of renewals."""
    return attached(policies, "renewals") is None


def renewal_prices(
    options: PriceOptions,
    dataset: Dataset,
    rates: Array,
    risk_premium: Array,
    indication: Findings,
    current_rates: Array | None = None,
    for_a_year: bool = False,
    covers: CoverPremiums = NOT_BY_COVER,
) -> RenewalPrices:
    """Each array has a figure for a year on each row of `dataset`, or NaN.

    `rates` are the rating tables', which state claims and no expenses. `current_rates` are the current tariff's.
    `for_a_year` is for past terms that stand in for renewals: each is priced for a year, however long it ran.
    """
    checks: list[Check] = []
    if options.current_premium:
        columns: tuple[str, ...] = (dataset.find(options.current_premium, "current_premium"),)
    else:
        columns, checks = likeliest_premium(dataset, in_force=for_a_year)
    passed = passed_premium(covers, dataset, columns)
    renewals = read_renewals(dataset, rates, columns, current_rates, for_a_year, passed)
    risks = renewals.risks
    rules = options.price_rules(loadings_of(indication))
    target = options.target(indication)
    balanced = Balance(rules, free_level=rules.level)
    if target is not None and risks.compared.any():
        balanced = balance(rules, risks, target)
    prices = balanced.rules.prices(risks)
    claims = np.asarray(risk_premium * risks.term)
    findings = price_findings(options, balanced, risks, prices, claims, indication)
    return RenewalPrices(
        pricing=Pricing(rules=balanced.rules, premium_columns=columns, covers=covers),
        renewals=renewals,
        prices=prices,
        claims=claims,
        findings=findings + renewals.findings + Findings(checks=checks, notes=passed_notes(covers, dataset, passed)),
    )
