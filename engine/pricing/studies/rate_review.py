"""The Rate review menu entry. It only joins its parts: the risk premium, the indication, the tables and the prices."""

from dataclasses import replace

from engine.core.changes import is_record
from engine.core.errors import InputError, listing
from engine.core.model import Edit, Embedded, option
from engine.core.recipe import Recipe, checked
from engine.core.results import Check, Cure, Findings, Note, warning
from engine.data.dataset import Dataset
from engine.pricing.checks import SENSITIVE, sensitive_checks
from engine.pricing.pages.indication.methods import TAB as INDICATION_TAB
from engine.pricing.pages.review.basis import BASIS_TAB, review_basis, with_what_changes
from engine.pricing.pages.review.covers import COVERS_TAB
from engine.pricing.pages.review.overrides import override_findings
from engine.pricing.pages.review.peril_checks import experience_checks
from engine.pricing.pages.review.risk_premium import MODELS_TAB, PERILS_TAB, RECONCILIATION_TAB
from engine.pricing.review.brief import ReviewBrief
from engine.pricing.review.commercial import commercial_layer
from engine.pricing.review.default_runs import lacking_in_renewals, leaks_among, likely_factors
from engine.pricing.review.held_inputs import held_entries, shown_by_holder
from engine.pricing.review.margin import loaded_claims
from engine.pricing.review.peril_models import exposure_of
from engine.pricing.review.price_options import PriceOptions
from engine.pricing.review.renewal_prices import Pricing
from engine.pricing.review.renewals import book_notes, priceable, renewal_book
from engine.pricing.review.rerating import read_inputs, tariff_inputs
from engine.pricing.review.reviewed import ReviewModel, risk_premiums, unpriced_notes
from engine.pricing.review.risk import RiskModel
from engine.pricing.review.table_options import TableOptions
from engine.pricing.review.tables import rating_tables
from engine.pricing.studies.indication import Indication
from engine.pricing.study import Inquiry, Study
from engine.pricing.tariff.commercial import PriceRules
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.pricing.validation.outcome import Outcome

NOT_PLANNED = "Choose Models > New rate review, which builds the steps and runs that a review rests on."


class RateReview(ReviewBrief, TableOptions, PriceOptions, Study):
    """From the risk premium and the indication to next year's rating tables, and a price for each renewal.

    Start one with Models > New rate review. Use this run to select relativities, cap the changes and set the target.

    Rating tables shows current, indicated and selected relativities: type over the selected. Prices holds the caps and
    what they cost, and Impact shows who moves, by how much and through which factors.
    """

    title = "Rate review"
    menu = "Models"
    roles = ()
    refits_at_once = True

    risk_premium: Embedded | None = option(
        None, "Risk premium", "The run that adds up the perils.", advanced=False, picks="run", guess="risk prem"
    )
    indication: Embedded | None = option(
        None, "Indication", "The run that holds the expenses.", advanced=False, picks="run", guess="indication"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Turn the risk premium into tables, and price the renewals with them."""
        dataset = inquiry.dataset
        progress = inquiry.progress
        if self.is_unplanned:
            raise InputError(NOT_PLANNED)
        if self.current_premium is None and (named := self._indications_premium()):
            return self.but(current_premium=named).study(inquiry)
        risk_run = _held(inquiry, self.risk_premium, "risk_premium")
        indication = _held(inquiry, self._indication_on_its_premium(), "indication").findings
        assert risk_run.fitted is not None and isinstance(risk_run.fitted.scorer, RiskModel)
        risk = risk_run.fitted.scorer

        progress.report("Drawing up the rating tables")
        book = renewal_book(dataset)
        ready = priceable(dataset, risk_run.fitted, risk.covers, book, progress)
        exposure = exposure_of(dataset, risk_run.fitted.exposure)
        tables = rating_tables(self, risk.perils, dataset, exposure, ready.dataset, progress)

        progress.report("Pricing the renewals")
        review = ReviewModel(risk=risk, tariff=tables.tariff, pricing=Pricing(rules=PriceRules()))
        model = risk_run.fitted.model_copy(update={"scorer": review, "inputs": _inputs(risk_run.fitted, tables.tariff)})
        # A restricted table may read a column that the risk premium does not, or have no row for a new level.
        if any(not risk.uses(name) or review.is_open(name) != risk.is_open(name) for name in tables.tariff.factors):
            ready = priceable(dataset, model, risk.covers, book, progress)
        claims = loaded_claims(risk_premiums(risk, model, ready.dataset, progress), indication)
        tried = [*_factors_tried(self.risk_premium), *self.banned]
        priced = commercial_layer(
            self, inquiry, book, ready.dataset, tables.tariff, tables.current, claims, indication, tried
        )
        review = review.model_copy(update={"pricing": priced.pricing})

        findings = review_basis(dataset)
        findings += Findings(
            notes=[
                *unpriced_notes(book, priced.prediction),
                *book_notes(dataset, book),
                *ready.notes,
                *_left_out(dataset, self.risk_premium),
            ],
            assumptions=self.assumptions(),
            checks=[*self._sensitive_checks(tables.tariff, ready.dataset), *_experience_checks(dataset)],
        )
        # In the order of the job. The prices' figures lead, as they are what is signed.
        indicated = _indicated(indication)
        parts = [
            Findings(metrics=priced.findings.metrics, pages=indicated.pages),
            tables.findings(review.charged, self.current_premium, priced.book),
            priced.findings.model_copy(update={"metrics": []}),
            Findings(pages=priced.calculator),
            indicated.model_copy(update={"pages": []}),
            findings,
            override_findings(self.risk_premium, dataset.steps),
            _reconciled(risk_run.findings),
        ]
        findings = _joined(parts, dataset).model_copy(update={"context": findings.context})
        findings = with_what_changes(findings, self.minimum_premium)
        return Outcome(findings=findings, fitted=model.model_copy(update={"scorer": review}))

    def _indications_premium(self) -> str | None:
        named: str | None = (self.indication or {}).get("options", {}).get("current_premium")
        return named

    def _indication_on_its_premium(self) -> Embedded | None:
        """The indicated change must be a change in the premium that the prices are balanced on."""
        if self.indication is None or self.current_premium == self._indications_premium():
            return self.indication
        options = self.indication.get("options", {}) | {"current_premium": self.current_premium}
        return self.indication | {"options": options}

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """An entry for the indication changes this run's copy of it. The window sends it to the linked run instead."""
        held = held_entries(edit.entries)
        if held is None or self.indication is None:
            return super().revise(recipe, edit)
        inner = recipe.but(model="indication", options=self.indication.get("options", {}))
        inner = checked(Indication, inner.options, "options").revise(inner, replace(edit, entries=held.entries))
        return recipe.but(options=recipe.options | {"indication": self.indication | {"options": inner.options}})

    def _sensitive_checks(self, tariff: RatingTariff, book: Dataset) -> list[Check]:
        """Of the tariff as it stands, so that banning a factor settles it."""

        def ban(names: list[str]) -> Cure:
            restricted = [name for name in self.restricted if name not in names]
            options = {"banned": [*self.banned, *names], "restricted": restricted}
            return Cure(label=f"Ban {listing(names, 2)}", changes={"options": options})

        return sensitive_checks(read_inputs(tariff_inputs(tariff), book).values(), cure=ban)


def _held(inquiry: Inquiry, held: Embedded | None, model: str) -> Outcome:
    """The option that holds a run has the name of its model."""
    if held is None:
        raise InputError(NOT_PLANNED, model)
    if held.get("model") != model:
        raise InputError(f"Choose a run of the {model.replace('_', ' ')} here.", model)
    return inquiry.consult(held)[1]


def _factors_tried(risk_premium: Embedded | None) -> list[str]:
    options = (risk_premium or {}).get("options", {})
    runs = [*options.get("frequencies", ()), *options.get("severities", ())]
    return list(dict.fromkeys(name for run in runs for name in run.get("roles", {}).get("predictors") or ()))


def _inputs(risk: FittedModel, tariff: RatingTariff) -> list[Input]:
    known = {factor.name for factor in risk.inputs}
    return [*risk.inputs, *(factor for factor in tariff_inputs(tariff) if factor.name not in known)]


def _indicated(indication: Findings) -> Findings:
    """Its pages in one tab, for the workbook's prices to refer to. What is typed in them goes to its own run."""

    def moved(tab: str, name: str) -> dict[str, str]:
        return {"tab": INDICATION_TAB, "name": name if tab == INDICATION_TAB else ": ".join(filter(None, [tab, name]))}

    shown = [page for page in indication.pages if page.tables[0].key != "ledger" and not is_record(page)]
    pages = [shown_by_holder(page, "indication").model_copy(update=moved(page.tab, page.name)) for page in shown]
    checks = []
    for check in indication.checks:
        place = {"setting": "indication"}
        if check.tab:
            first = next((page.name for page in shown if page.tab == check.tab), "")
            place = {"tab": INDICATION_TAB, "page": moved(check.tab, check.page or first)["name"], "setting": ""}
        # A cure of the steps is the same from any run.
        is_of_steps = check.cure is not None and set(check.cure.changes) == {"steps"}
        checks.append(check if is_of_steps else check.model_copy(update={"cure": None, **place}))
    return Findings(metrics=indication.metrics, pages=pages, checks=checks, notes=indication.notes)


def _reconciled(risk: Findings) -> Findings:
    """The risk premium's reconciliation and its checks. Each check leads to the field that names that run."""
    shown = [page for page in risk.pages if page.tab in (RECONCILIATION_TAB, PERILS_TAB, MODELS_TAB, COVERS_TAB)]
    pages = [page.without_editing().model_copy(update={"tab": BASIS_TAB, "name": page.tab}) for page in shown]
    elsewhere = {"cure": None, "tab": "", "page": "", "setting": "risk_premium"}
    checks = [check.model_copy(update=elsewhere) for check in risk.checks if check.id != SENSITIVE]
    # A cure that names its run works from here too.
    cures = {check.id: check.cure for check in risk.checks if check.cure and check.cure.run}
    checks = [check.model_copy(update={"cure": cures.get(check.id)}) for check in checks]
    metrics = [figure for figure in risk.metrics if figure.key in ("renewal_risk_premium", "average_risk_premium")]
    return Findings(metrics=metrics, pages=pages, checks=checks)


def _experience_checks(dataset: Dataset) -> list[Check]:
    """Whoever signs the rates must see these too. Their tabs are those of the Perils run."""
    return [check.model_copy(update={"tab": "", "page": ""}) for check in experience_checks(dataset)]


def _joined(parts: list[Findings], dataset: Dataset) -> Findings:
    """With each thing once, and without what the held runs say of the data, which every run is given anyway."""
    findings = sum(parts, Findings())
    assert dataset.preparation is not None
    of_the_data = dataset.preparation.findings + Findings(notes=dataset.notes)
    data_tables = {page.tables[0].key for page in of_the_data.pages}
    metrics = {figure.key: figure for figure in reversed(findings.metrics) if not of_the_data.has(figure.key)}
    checks = {check.id: check for check in reversed(findings.checks)}
    for check in of_the_data.checks:
        checks.pop(check.id, None)
    once = {
        "metrics": [figure for figure in findings.metrics if metrics.get(figure.key) is figure],
        "checks": [check for check in findings.checks if checks.get(check.id) is check],
        "pages": [page for page in findings.pages if page.tables[0].key not in data_tables],
        "notes": [note for note in dict.fromkeys(findings.notes) if note not in of_the_data.notes],
    }
    return findings.model_copy(update=once)


def _left_out(dataset: Dataset, risk_premium: Embedded | None) -> list[Note]:
    """The likely factors that no model tries, where the data shows why."""
    factors = likely_factors(dataset)
    notes = []
    if lacking := lacking_in_renewals(dataset, factors):
        notes.append(warning(f"The renewals lack {listing(lacking)}, so the tariff does not rate by that."))
    runs = (risk_premium or {}).get("options", {}).get("frequencies", ())
    tried = {name for run in runs for name in run.get("roles", {}).get("predictors") or factors}
    untried = [name for name in factors if name not in tried and name not in lacking]
    if untried and (leaks := leaks_among(dataset, untried)):
        notes.append(
            warning(
                f"{listing(leaks)} alone tells which policies had a claim, so the tariff does not rate by that. If it "
                "is known before the cover starts, tick it in the models, or list it as trusted under [roles]."
            )
        )
    return notes
