"""The Tariff menu entry."""

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Edit, Embedded, option
from engine.core.recipe import Recipe
from engine.core.results import Findings
from engine.pricing.checks import tariff_checks
from engine.pricing.glm.families import family_of
from engine.pricing.pages.calculator import SAMPLE_POLICIES, quote_page, sample_page
from engine.pricing.pages.factor_tables import table_pages
from engine.pricing.pages.impact import impact
from engine.pricing.pages.tariff import (
    BASE_RATE_CELL,
    REMOVE_LAPSED,
    base_rate_page,
    cap_notes,
    coverage_warnings,
    departure_notes,
    inherited_checks,
    lapse_warnings,
    model_assumptions,
    still_in_force,
    tariff_answer,
    tariff_metrics,
)
from engine.pricing.rated_book import Part, RatedBook, current_premium, dropped_predictors
from engine.pricing.study import Inquiry, Study
from engine.pricing.tariff.adjusting import Adjustment, adjust
from engine.pricing.tariff.level import Level, set_level
from engine.pricing.tariff.tabulating import tabulate
from engine.pricing.tariff_edits import edited
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.pricing.validation.outcome import Outcome


class Tariff(Study):
    """Frequency times severity, with loadings, as one base rate and factor tables to check in Excel.

    Use it once the frequency and severity GLMs are settled, to hand a rating table over.

    Factor tables shows each factor; type over a relativity, or smooth or round some. Quote and Sample policies are
    live in the exported workbook.
    """

    title = "Tariff"
    starts_group = True
    menu = "Models"
    roles = ()
    refits_at_once = True

    frequency: Embedded | None = option(
        None,
        "Frequency",
        "A GLM of claim frequency, or of pure premium.",
        advanced=False,
        picks="run",
        guess="freq|pure",
    )
    severity: Embedded | None = option(
        None,
        "Severity",
        "A GLM of the average claim. Leave it out with a pure premium.",
        advanced=False,
        picks="run",
        guess="sever",
    )
    large_losses: float | None = option(
        None, "Large-loss loading", "0.05 is 5%. Automatic is that of the cap on these claims.", advanced=False, ge=0
    )
    expenses: float = option(
        0.0, "Expenses and profit", "As a share of the premium: 0.25 is 25%.", advanced=False, ge=0, lt=1
    )
    target: float | None = option(
        None, "Target total", "The premium to balance to. Automatic is the claims, loaded.", advanced=False, gt=0
    )
    premium: str | None = option(None, "Current premium", "A column to compare with.", advanced=False, picks="column")
    against: Embedded | None = option(
        None, "Or another run", "A model or tariff to compare with.", advanced=False, picks="run"
    )
    balance: bool = option(
        True, "Balance to the claims", "Set the level so that expected claims equal those of all rows, held out or not."
    )
    rebalance: bool = option(True, "Rebalance", "Move the base rate so that adjustments leave the total unchanged.")
    adjustments: tuple[Adjustment, ...] = option(
        (), "Adjustments", "Overrides, smoothing and rounding, with reasons.", picks="kept"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Tabulate the models, adjust the tables, and set the base rate."""
        progress = inquiry.progress
        parts = self._parts(inquiry)
        book = RatedBook.of(inquiry.dataset, parts)
        scorers = [part.scorer for part in parts]
        fitted = tabulate(scorers, [part.fixed_levels for part in parts], book.predictors, book.volume)
        exposures = [table.exposures(book.predictors, book.volume) for table in fitted.tables]
        adjusted = adjust(fitted, self.adjustments, exposures)

        modelled = book.expected([*scorers], progress)
        fitted_total = book.expected([fitted], progress).sum()
        tables_total = book.expected([adjusted.tariff], progress).sum() if self.rebalance else fitted_total
        level = self._level(book, modelled, fitted.base_rate, tables_total)
        tariff = adjusted.tariff.model_copy(update={"base_rate": level.base_rate})
        prices = book.prices(tariff, progress)

        factor_pages = table_pages(tariff, fitted, exposures, self.adjustments)
        sample = book.sample(SAMPLE_POLICIES, inquiry.recipe.seed)
        findings = Findings(
            metrics=tariff_metrics(level, book.expected([tariff], progress).sum(), book.volume.sum()),
            pages=[
                *factor_pages,
                base_rate_page(level, book, self.adjustments, adjusted.lapses, has_target=self.target is not None),
                quote_page(tariff, book.predictors, int(sample[0]), BASE_RATE_CELL),
                sample_page(tariff, book, sample, prices[sample], BASE_RATE_CELL),
            ],
            notes=[
                *book.notes,
                *lapse_warnings(self.adjustments, adjusted.lapses),
                *coverage_warnings(tariff, exposures, book),
                *cap_notes(level, book.losses, parts[-1]),
                *departure_notes(level, parts, tabulation_error=fitted_total / modelled.sum() - 1),
            ],
            assumptions=self.assumptions() + model_assumptions(parts),
            checks=[*inherited_checks(parts), *tariff_checks(factor_pages, book.predictors.values(), self.adjustments)],
        )
        findings += tariff_answer(parts, book)
        model = FittedModel(
            scorer=tariff,
            family=family_of("tweedie"),
            inputs=[Input.of(predictor, book.volume) for predictor in book.predictors.values()],
            exposure=parts[0].recipe.roles.exposure,
        )
        return Outcome(findings=findings + self._impact(inquiry, parts, book, prices), fitted=model, predictions=prices)

    def _parts(self, inquiry: Inquiry) -> list[Part]:
        """The frequency and, if there is one, the severity."""
        if self.frequency is None:
            raise InputError("Fit a GLM of frequency or pure premium on this data, and choose it here.", "frequency")
        frequency = Part.of(*inquiry.consult(self.frequency), role="frequency")
        if self.severity is None:
            return [frequency]
        severity = Part.of(*inquiry.consult(self.severity), role="severity")
        counted = frequency.recipe.roles.response
        averaged_over = severity.recipe.roles.exposure or severity.recipe.roles.weight
        if averaged_over and averaged_over != counted:
            raise InputError(
                f"Frequency counts '{counted}', but severity is per '{averaged_over}'. Use one count in both, or "
                "their product will not be the cost.",
                "severity",
            )
        return [frequency, severity]

    def _level(self, book: RatedBook, modelled: Array, fitted_base_rate: float, tables_total: float) -> Level:
        rows = book.experienced
        losses = book.losses
        # A model that caps its claims has the loading in its rates. It is taken out, to stand as a step of its own.
        unloaded = 1 / (1 + losses.model_loading)
        modelled = modelled * unloaded
        # The models may have seen only some rows, and a gamma's fitted total is not the actual one.
        # Claims arose at each row's own level of a control, and not at the one held.
        as_experienced = modelled[rows] @ book.control_factors[rows]
        claims_balance = losses.capped[rows].sum() / as_experienced if self.balance else 1.0
        if not claims_balance > 0:
            raise InputError("The priced rows' claims do not total above zero. Check the recoveries.", "frequency")
        loading = self.large_losses
        if loading is None:
            loading = losses.loading(rows) if self.balance else losses.loading_as_fitted(rows)
        return set_level(
            fitted_base_rate=fitted_base_rate * unloaded,
            modelled_total=modelled.sum(),
            tables_total=tables_total * unloaded,
            claims_balance=claims_balance,
            large_loss_loading=loading,
            expense_ratio=self.expenses,
            target=self.target,
        )

    def _impact(self, inquiry: Inquiry, parts: list[Part], book: RatedBook, prices: Array) -> Findings:
        """The comparison with the current premium or another run, if one is chosen."""
        if self.premium:
            old_prices, old_name = current_premium(inquiry.dataset, self.premium, book.exposure)
        elif self.against is not None:
            recipe, outcome = inquiry.consult(self.against)
            if outcome.predictions is None:
                raise InputError("That run prices nothing. Choose a model or a tariff.", "against")
            old_prices = outcome.predictions
            old_name = recipe.name or recipe.model
        else:
            return Findings()
        # Prices also move by a factor that the tariff no longer rates by.
        factors = [*book.predictors.values(), *dropped_predictors(inquiry.dataset, parts)]
        return impact(prices, old_prices, old_name, book.losses.whole, book.volume, factors)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Add an adjustment to the table on show, or remove some."""
        if edit.tool == REMOVE_LAPSED.key:
            adjustments = still_in_force(edit.page, self.adjustments)
        else:
            adjustments = edited(self.adjustments, edit)
        written = [adjustment.model_dump(mode="json", exclude_defaults=True) for adjustment in adjustments]
        return recipe.but(options=recipe.options | {"adjustments": written})
