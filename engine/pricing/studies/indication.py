"""The Rate indication menu entry."""

from engine.core.errors import InputError
from engine.core.results import Context, Findings
from engine.prepare.perils import basis_of
from engine.pricing.pages.indication.credibility import credibility_page
from engine.pricing.pages.indication.expenses import expense_pages
from engine.pricing.pages.indication.losses import losses_pages
from engine.pricing.pages.indication.methods import method_findings
from engine.pricing.pages.indication.premium import mix_pages, premium_pages
from engine.pricing.pages.indication.trends import trend_pages
from engine.pricing.pages.indication.years import years_page
from engine.pricing.review.current import current_tariff
from engine.pricing.review.indication.checks import indication_checks
from engine.pricing.review.indication.exhibit import Exhibit, indicate
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.projection import project
from engine.pricing.review.indication.renewal_book import read_renewal_book
from engine.pricing.review.risk import RiskModel
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome


class Indication(IndicationOptions, Study):
    """The overall change in rates that the experience calls for. Each year's premium is brought to current rates, its
    losses are developed, trended and loaded, and their ratio is set against what expenses and profit leave.

    Use it on a table by year of premium and losses, or on policies with their claims joined. A new rate review builds
    it for you. Type each assumption where it stands, with a reason.

    The bars are each year's loss ratio as it would be in the period priced. Above the dashed line, rates must rise.
    Bars that climb or fall through the years mean that a trend or the development is wrong.
    """

    title = "Rate indication"
    menu = "Models"
    roles = ()
    refits_at_once = True

    def study(self, inquiry: Inquiry) -> Outcome:
        """Werner and Modlin (2016), Basic Ratemaking."""
        dataset = inquiry.dataset
        # The steps hold a review's date, even where they have nothing to trend.
        if self.effective is None and (effective := basis_of(dataset).effective):
            return self.but(effective=effective).study(inquiry)
        risk_run = inquiry.consult(self.risk_premium)[1] if self.risk_premium else None
        if risk_run and not (risk_run.fitted and isinstance(risk_run.fitted.scorer, RiskModel)):
            raise InputError("Choose a Risk premium run here, or none.", "risk_premium")
        inquiry.progress.report("Working out the indication")
        tariff = current_tariff(dataset)
        renewals = read_renewal_book(dataset, tariff, risk_run, self.current_premium, inquiry.progress)
        projection = project(dataset, self, tariff, renewals, risk_run.predictions if risk_run else None)
        exhibit = indicate(projection, self)

        pages = [
            years_page(exhibit),
            *premium_pages(projection, self),
            *losses_pages(projection, self),
            *trend_pages(projection, self),
            *mix_pages(projection),
            *expense_pages(exhibit.expenses, self),
            credibility_page(exhibit),
        ]
        findings = method_findings(exhibit) + _basis(exhibit) + projection.history.findings
        if projection.rates:
            findings += projection.rates.findings
        return Outcome(findings=findings + Findings(pages=pages, checks=indication_checks(exhibit, dataset)))


def _basis(exhibit: Exhibit) -> Findings:
    """What the figures are of, and each automatic choice."""
    projection = exhibit.projection
    history = projection.history
    effective = projection.dates.effective
    labels = history.years.labels
    span = labels[0] if len(labels) == 1 else f"{labels[0]} to {labels[-1]}"
    method = "Loss ratio" if exhibit.answer is exhibit.loss_ratio else "Pure premium"
    assumptions = [
        ("Method of the indication", method),
        ("Columns of the indication", projection.columns.described()),
        ("Years of the indication", f"{span}, by {'policy' if history.years.is_policy_year else 'accident'} year"),
        ("On-level premium", f"Taken {projection.rates.basis}" if projection.rates else "There is no premium"),
    ]
    if projection.mix:
        assumptions.append(("Mix of business", f"Premium and losses are carried to {projection.mix.target}"))
    change = exhibit.change
    context = Context(
        measure=f"Experience of {span}, for rates from {effective.day} {effective:%B %Y}",
        figures="" if change is None else f"Indicated change {change:+.1%}",
    )
    return Findings(assumptions=assumptions, context=context)
