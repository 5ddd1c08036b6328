"""What in an indication needs the analyst's attention."""

import numpy as np

from engine.core.errors import listing
from engine.core.results import Check, Cure
from engine.data.dataset import Dataset
from engine.pricing.pages.indication import credibility, expenses, losses, methods, premium, trends, years
from engine.pricing.pages.review.covers import cover_checks
from engine.pricing.review.indication.columns import SPECIAL_LOSSES
from engine.pricing.review.indication.exhibit import Exhibit
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.trends import Series, is_usable
from engine.reading.names import says

# A step in mix that moves the latest year's loss ratio by more than this is more likely a fault in the premium.
LARGEST_MIX_EFFECT = 0.1
# Beyond this factor either way, premium and losses are probably in different units.
WILD_LOSS_RATIO = 10
SET_UNDER_PERILS = ("development", "large_loss_load", "prior_loss_ratio")
TRENDED_UNDER_PERILS = ("loss_trend", "projected_loss_trend", "trend_data", "months_in_effect")


def indication_checks(exhibit: Exhibit, dataset: Dataset) -> list[Check]:
    """A sound indication has none."""
    return [
        *(cover_checks(dataset) if exhibit.projection.premium else []),
        *_on_premium(exhibit),
        *_on_losses(exhibit, dataset),
        *_on_trend(exhibit),
        *_on_expenses(exhibit),
        *_on_credibility(exhibit),
        *_unused(exhibit),
    ]


def _on_premium(exhibit: Exhibit) -> list[Check]:
    projection = exhibit.projection
    checks = []
    if projection.rates and not projection.rates.is_known and not exhibit.options.on_level:
        checks.append(
            Check(
                id="not_on_level",
                title="Premium is not known to be at current rates",
                evidence="Any past rise in rates that is left out overstates the change needed. Give the rate changes, "
                "or one of 0% if there were none.",
                tab=premium.TAB,
                page=premium.CHANGES_PAGE,
            )
        )
    written = [name for name in projection.columns.premiums if says(name, r"written|^[gn]?wp$")]
    if written and not (projection.history.is_policies or projection.history.years.is_policy_year):
        checks.append(
            Check(
                id="written_premium",
                title="Written premium is set against accident years",
                evidence=f"'{written[0]}' does not cover the same days as the losses. Choose earned premium, or say "
                "that these are policy years.",
                setting="premium_column",
            )
        )
    mix = projection.mix
    if mix and mix.premium is not None:
        effect = mix.on_premium[-1] / mix.on_losses[-1] - 1
        if abs(effect) > LARGEST_MIX_EFFECT:
            checks.append(
                Check(
                    id="renewal_premium_differs",
                    title="The renewals' premium is out of line with the on-level premium",
                    evidence=f"For the same risk it is {effect:+.0%} on the latest year's. The change is measured on "
                    "the renewals' premium. Check that it is for a year and net of tax, and the rate changes.",
                    tab=trends.TAB,
                    page=premium.MIX_PAGE,
                )
            )
    if exhibit.loss_ratio and not 1 / WILD_LOSS_RATIO**2 < exhibit.loss_ratio.loss_ratio < WILD_LOSS_RATIO:
        evidence = f"It is {exhibit.loss_ratio.loss_ratio:,.1%}. Check that premium and losses are in the same units."
        checks.append(
            Check(id="wild_loss_ratio", title="The loss ratio is implausible", evidence=evidence, tab=years.TAB)
        )
    return checks


def _on_losses(exhibit: Exhibit, dataset: Dataset) -> list[Check]:
    history = exhibit.projection.history
    options = exhibit.options
    if history.perils:
        return []
    checks = []
    if not history.is_developed and not options.development:
        checks.append(
            Check(
                id="not_developed",
                title="The losses are not developed",
                evidence="Recent years are short of their ultimate, which understates the change needed. Select "
                "each year's factor to ultimate, or 1 if the losses are final.",
                tab=losses.TAB,
            )
        )
    for name in dataset.names:
        is_chosen = name in (options.excess_column, options.catastrophe_column, *exhibit.projection.columns.losses)
        if history.is_policies or is_chosen or not (says(name, SPECIAL_LOSSES) and dataset.is_number(name)):
            continue
        setting = "catastrophe_column" if says(name, r"\bcat") else "excess_column"
        checks.append(
            Check(
                id=f"unused_column:{name}",
                title=f"'{name}' is not used",
                evidence="If it is part of the losses, replace it by a load. If it is apart from them, give the load.",
                setting=setting,
                cure=Cure(label="Replace it by a load", changes={"options": {setting: name}}),
            )
        )
    return checks


def _on_trend(exhibit: Exhibit) -> list[Check]:
    projection = exhibit.projection
    options = exhibit.options
    selected = projection.loss_trend
    if selected is None:
        return []
    checks = []
    if options.loss_trend is None and not is_usable(selected.fit):
        evidence = "There are too few developed years to fit one."
        if np.isfinite(selected.fit.lower):
            evidence = f"The fit could be anything from {selected.fit.lower:+.0%} to {selected.fit.upper:+.0%} a year."
        checks.append(
            Check(
                id="no_loss_trend",
                title="The data gives no loss trend",
                evidence=f"{evidence} Losses are taken to move with premium. Select a trend, or give trend data.",
                tab=trends.TAB,
                page=trends.SELECTED_PAGE,
            )
        )
    if options.effective is None:
        evidence = f"The rates are taken to start on {projection.dates.effective}, straight after the experience."
        checks.append(
            Check(id="no_effective", title="No effective date is given", evidence=evidence, setting="effective")
        )
    times = Series.of(options.trend_data).times
    undated = [
        row + 1 for row, point in enumerate(options.trend_data) if np.isnan(times[row]) and any(dict(point).values())
    ]
    if undated:
        evidence = f"Row {listing(undated)} has no period such as 2025 or 2025Q4, and is not fitted."
        checks.append(
            Check(
                id="undated_trend",
                title="Some trend data is not used",
                evidence=evidence,
                tab=trends.TAB,
                page=trends.DATA_PAGE,
            )
        )
    return checks


def _on_expenses(exhibit: Exhibit) -> list[Check]:
    options = exhibit.options
    provisions = exhibit.provisions
    checks = []
    partial = [
        row + 1 for row, data in enumerate(options.expense_data) if any(dict(data).values()) and not data.is_whole
    ]
    if partial:
        checks.append(
            Check(
                id="partial_expenses",
                title="Some expense data is not used",
                evidence=f"Row {listing(partial)} needs a category, an expense and a premium.",
                tab=expenses.TAB,
                page=expenses.DATA_PAGE,
            )
        )
    if exhibit.expenses:
        doubled = ["expenses"] if options.expenses else []
        if options.commission and any(says(name, "commission|broker") for name in exhibit.expenses.categories):
            doubled.append("commission")
        if options.fixed_expense and provisions.fixed_expense_ratio:
            doubled.append("fixed_expense")
        if doubled:
            checks.append(
                Check(
                    id="expenses_twice",
                    title="Expenses are given both by the exhibit and as typed",
                    evidence=f"Typed: {_titles(doubled)}. Variable expenses replace the exhibit's, and the others "
                    "are added to it.",
                    tab=methods.TAB,
                    cure=Cure(label="Use the exhibit alone", changes={"options": dict.fromkeys(doubled)}),
                )
            )
    elif provisions.permissible == 1 and not (provisions.fixed_expense or provisions.fixed_expense_ratio):
        evidence = "The indicated premium covers the claims alone. Give the expenses and the profit."
        checks.append(Check(id="no_expenses", title="There are no expenses", evidence=evidence, setting="expenses"))
    return checks


def _on_credibility(exhibit: Exhibit) -> list[Check]:
    if exhibit.claims is None and exhibit.options.credibility is None:
        evidence = "There is no count of claims. Give it, or the credibility."
        return [
            Check(
                id="no_claim_count",
                title="The experience is taken as fully credible",
                evidence=evidence,
                tab=credibility.TAB,
            )
        ]
    if exhibit.credibility < 1 and exhibit.answer.complement is None:
        return [
            Check(
                id="no_complement",
                title="The experience is thin, and has no complement",
                evidence=f"It is {exhibit.credibility:.0%} credible, yet has all the weight. Select a complement.",
                tab=methods.TAB,
            )
        ]
    return []


def _unused(exhibit: Exhibit) -> list[Check]:
    """An assumption whose year, date or category has gone is listed, and never moved."""
    options = exhibit.options
    projection = exhibit.projection
    labels = projection.history.years.labels
    categories = exhibit.expenses.categories if exhibit.expenses else []
    addresses = {
        "weights": labels,
        "on_level": labels,
        "development": labels,
        "rate_change_sizes": [str(past.effective) for past in projection.changes.rows if past.typed_row is None],
        "selected_expenses": categories,
        "fixed_shares": categories,
    }
    checks = []
    gone = [
        f"{_titles([name])} of {key}"
        for name, keys in addresses.items()
        for key in getattr(options, name)
        if key not in keys
    ]
    if gone:
        kept = {
            name: {key: value for key, value in getattr(options, name).items() if key in keys}
            for name, keys in addresses.items()
        }
        checks.append(
            Check(
                id="unplaced",
                title="Some typed figures no longer apply",
                evidence=f"The data has no place for the {listing(gone)}.",
                cure=Cure(label="Drop them", changes={"options": kept}),
            )
        )

    elsewhere = list(SET_UNDER_PERILS) if projection.history.perils else []
    if projection.history.is_trended:
        elsewhere += TRENDED_UNDER_PERILS
    ignored = [name for name in elsewhere if getattr(options, name) != IndicationOptions.model_fields[name].default]
    if options.effective not in (None, projection.dates.effective):
        ignored.append("effective")
    if ignored:
        checks.append(
            Check(
                id="set_under_perils",
                title="Some settings are not used here",
                evidence=f"The {_titles(ignored)} must be set under Perils, for the risk premium to have them too.",
                cure=Cure(label="Drop them", changes={"options": dict.fromkeys(ignored)}),
            )
        )
    return checks


def _titles(names: list[str]) -> str:
    return listing((IndicationOptions.model_fields[name].title or name).lower() for name in names)
