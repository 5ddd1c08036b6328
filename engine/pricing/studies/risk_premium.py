"""The Risk premium menu entry."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.results import Check, Context, Findings, Headline, Note, info, metric, warning
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor, numbers
from engine.prepare.perils import basis_of, claims_of, perils_of, periods_of
from engine.pricing.checks import SENSITIVE, sensitive_checks
from engine.pricing.glm.families import family_of
from engine.pricing.pages.review import risk_premium as pages
from engine.pricing.pages.review.basis import in_full
from engine.pricing.pages.review.covers import cover_pages
from engine.pricing.rated_book import Part
from engine.pricing.review.default_runs import lacking_in_renewals
from engine.pricing.review.missed_risk import missed_in_all_checks, missed_risk_checks
from engine.pricing.review.peril_models import (
    PerilModels,
    balanced,
    book_exposure,
    by_peril,
    exposure_of,
    input_of,
    loading_on_covers,
    on_place_codes,
    rating_factors,
)
from engine.pricing.review.places import places_of
from engine.pricing.review.reconciling import ByYear, Reconciled
from engine.pricing.review.renewals import book_notes, priceable, renewal_book
from engine.pricing.review.rerating import read_inputs
from engine.pricing.review.risk import RiskModel
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.ranking import Ranking


class RiskPremium(Study):
    """Each peril's frequency times its severity, loaded and added up: a year's expected claims for every policy.

    Use it on claims that are joined by peril, once the models of each are settled. A new rate review builds it for you.

    Reconciliation leads from the claims as reported to the risk premium. In By year, a point far from the line means
    that development or trend misses that year. Models shows what each run rates by.
    """

    title = "Risk premium"
    menu = "Models"
    roles = ()
    refits_at_once = True

    frequencies: tuple[Embedded, ...] = option(
        (),
        "Frequencies",
        "A linear model of each peril's frequency or pure premium. A peril with none is flat.",
        advanced=False,
        picks="runs",
        guess="freq|pure",
    )
    severities: tuple[Embedded, ...] = option(
        (), "Severities", "A linear model of each peril's average claim.", advanced=False, picks="runs", guess="sever"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Balance each peril's models to its claims, add the perils up, and price the renewals."""
        dataset = inquiry.dataset
        progress = inquiry.progress
        peril_models, map_notes = self._models(inquiry)
        parts = [part for models in peril_models for part in models.parts]
        factors = rating_factors(dataset, parts)
        exposure_name = book_exposure(dataset)
        exposure = exposure_of(dataset, exposure_name)
        periods = periods_of(dataset)
        years = numbers("", periods.years)
        all_claims = [claims_of(dataset, models.peril, periods) for models in peril_models]
        # On a very large book it holds as much as all the rating factors.
        del periods

        progress.report("Adding up the perils")
        balances = []
        by_year = []
        missed_checks = []
        capped = np.zeros(len(exposure))
        loaded = np.zeros(len(exposure))
        actual = np.zeros(len(exposure))
        for models, claims in zip(peril_models, all_claims, strict=True):
            balance, expected = balanced(models, dataset, factors, progress)
            its_exposure = exposure_of(dataset, models.peril.exposure)
            balances.append(balance)
            by_year.append(ByYear.of(years.codes, years.size, its_exposure, claims, expected))
            capped += expected
            if not models.is_loading:
                loaded += expected * (1 + models.peril.loading)
            missed_checks += missed_risk_checks(dataset, models, claims, expected, years.codes)
            actual[claims.rows] += claims.trended
            del expected, its_exposure
        loading = loading_on_covers(peril_models, balances)
        loaded *= 1 + loading
        sold = [balance.risk for models, balance in zip(peril_models, balances, strict=True) if not models.is_loading]
        risk = RiskModel(perils=[peril.model_copy(update={"level": peril.level * (1 + loading)}) for peril in sold])
        model = _stored(risk, factors, exposure, exposure_name)

        book = renewal_book(dataset)
        ready = priceable(dataset, model, risk.covers, book, progress)
        predictors = list(read_inputs(model.inputs, ready.dataset).values())
        totals = {peril.name: float(peril.rates(predictors, len(book.frame), progress).sum()) for peril in sold}
        perils = []
        for models, balance, claims, its_years in zip(peril_models, balances, all_claims, by_year, strict=True):
            perils.append(
                Reconciled(
                    models=models,
                    balanced=balance,
                    reported_count=float(claims.reported_count.sum()),
                    reported=float(claims.reported.sum()),
                    capped=float(claims.capped.sum()),
                    developed=float(claims.developed.sum()),
                    by_year=its_years,
                    renewals=int(models.peril.covers(ready.dataset).sum()),
                    renewal_total=loading * sum(totals.values()) if models.is_loading else totals[models.peril.name],
                )
            )

        exposed = exposure > 0
        ranking = Ranking.of_prices(capped[exposed] / exposure[exposed], exposure[exposed], actual[exposed])
        year_names = _year_names(years)
        findings = Findings(
            pages=[
                pages.perils_page(perils),
                pages.reconciliation_page(perils).as_answer(),
                *pages.year_pages(perils, year_names, years.totals(exposure)),
                pages.lift_page(ranking),
                pages.models_page(perils),
                *cover_pages(dataset, book, perils),
            ],
            notes=[
                *book_notes(dataset, book),
                *ready.notes,
                *map_notes,
                *pages.flat_notes([peril for peril in perils if not peril.models.is_loading]),
                *_loading_notes(perils, loading),
                *_warnings(parts, dataset),
            ],
            assumptions=self.assumptions(),
            checks=[
                *sensitive_checks(factors),
                *missed_checks,
                *missed_in_all_checks(dataset, capped, actual, years.codes),
                *pages.year_checks(perils, year_names),
                *pages.holdout_checks(parts),
                *_inherited_checks(parts),
            ],
        )
        findings += _answer(dataset, perils, len(book.frame), exposure.sum(), ranking)
        return Outcome(findings=findings, fitted=model, predictions=loaded)

    def _models(self, inquiry: Inquiry) -> tuple[list[PerilModels], list[Note]]:
        """Each peril's runs, with any map as a table of postcodes, and a note of that."""
        perils = perils_of(inquiry.dataset)
        if not perils:
            raise InputError("Join a claims file to these policies first, or choose Models > New rate review.")
        frequencies = [Part.of(*inquiry.consult(held), role="frequencies") for held in self.frequencies]
        severities = [Part.of(*inquiry.consult(held), role="severities") for held in self.severities]
        dataset = inquiry.dataset
        places = places_of(dataset)
        if places is None or lacking_in_renewals(dataset, [places.code]):
            return by_peril(perils, frequencies, severities), []
        notes = []
        if any(part.scorer.uses(name) for part in (*frequencies, *severities) for name in places.coordinates):
            coordinates = " and ".join(places.coordinates)
            notes.append(info(f"The models smooth over {coordinates}. Each {places.code} is rated at its place there."))
        frequencies = on_place_codes(frequencies, dataset, places)
        return by_peril(perils, frequencies, on_place_codes(severities, dataset, places)), notes


def _stored(risk: RiskModel, factors: list[Predictor], exposure: Array, exposure_name: str | None) -> FittedModel:
    if not any(peril.level > 0 for peril in risk.perils):
        raise InputError("The claims total nothing, so there is no risk premium. Check the amounts that are joined.")
    inputs = [input_of(factor, exposure) for factor in factors]
    covers = {name for name in risk.covers if name} - {known.name for known in inputs}
    inputs += [Input(name=name, levels=None, unseen=[]) for name in sorted(covers)]
    return FittedModel(scorer=risk, family=family_of("tweedie"), inputs=inputs, exposure=exposure_name)


def _year_names(years: Predictor) -> list[str]:
    assert years.values is not None
    return [MISSING if np.isnan(year) else f"{year:.0f}" for year in years.values]


def _loading_notes(perils: Sequence[Reconciled], loading: float) -> list[Note]:
    return [
        info(f"{peril.name} is not sold or rated. It is a flat loading of {loading:.1%} on every cover.")
        for peril in perils
        if peril.models.is_loading
    ]


def _warnings(parts: Sequence[Part], dataset: Dataset) -> list[Note]:
    """The runs' own, without those on the data, which this run shows anyway."""
    of_the_data = dataset.remarks
    return [
        warning(f"{part.name}: {note.text}")
        for part in parts
        for note in part.findings.notes
        if note.level == "warning" and note not in of_the_data
    ]


def _inherited_checks(parts: Sequence[Part]) -> list[Check]:
    """Each leads to the field that names its run. The cures lie in those runs."""
    return [
        part.inherited(check, prefix=part.name)
        for part in parts
        for check in part.findings.checks
        if check.id != SENSITIVE
    ]


def _answer(
    dataset: Dataset, perils: Sequence[Reconciled], renewals: int, exposure: float, ranking: Ranking
) -> Findings:
    basis = basis_of(dataset)
    total = sum(peril.renewal_total for peril in perils)
    on_experience = sum(peril.loaded for peril in perils)
    level = f"at the cost level of {in_full(basis.cost_level)}" if basis.cost_level else "not trended"
    return Findings(
        metrics=[
            metric("renewal_risk_premium", "Risk premium of the book priced", "money", total),
            metric("renewals", "Policies priced", "count", renewals),
            metric("average_risk_premium", "Average risk premium", "rate", total / renewals),
            metric("experience_risk_premium", "Risk premium of the experience", "money", on_experience),
            metric("mix_change", "Change in mix", "percent", total / renewals / (on_experience / exposure) - 1),
            metric("gini", "Fitted Gini", "factor", ranking.gini(False)),
        ],
        headlines=[Headline(key=key) for key in ("renewal_risk_premium", "average_risk_premium", "mix_change")],
        context=Context(measure=f"A year's expected claims, {level}"),
        assumptions=[("Claims", basis.claims)],
    )
