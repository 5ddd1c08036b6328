"""The rows that a tariff prices, read once from the data set by the roles of its frequency and severity models."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Check, Findings, Note, warning
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, read_predictors
from engine.data.predictors import Predictor
from engine.data.roles import is_annual
from engine.prepare.excess import LOADING, capped_columns, uncapped
from engine.prepare.exposure import earned_premiums
from engine.pricing.glm.scoring import LinearScorer, Scorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.terms import as_levels
from engine.pricing.pages.controls import held_notes
from engine.pricing.tariff.capping import shares_under
from engine.pricing.tariff.level import Losses
from engine.pricing.tariff.tabulating import FixedLevels
from engine.pricing.validation.controls import Control, unfitted_as_held
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order


@dataclass(frozen=True)
class Part:
    """One of the runs that a tariff multiplies: frequency (or pure premium), or severity."""

    # The tariff's option that names it.
    role: str
    recipe: Recipe
    # With any controls held and only the inputs that it uses, and as it was fitted.
    model: FittedModel
    as_fitted: FittedModel
    scorer: LinearScorer
    findings: Findings

    @classmethod
    def of(cls, recipe: Recipe, outcome: Outcome, role: str) -> "Part":
        """Refuses a run that is not multiplicative."""
        model = outcome.fitted.held() if outcome.fitted else None
        if not model or not isinstance(model.scorer, LinearScorer) or model.family.link != "log" or recipe.roles.offset:
            raise InputError(f"The {role} must be a linear model with the log link and no offset column.", role)
        assert outcome.fitted is not None
        return cls(
            role=role,
            recipe=recipe,
            model=model,
            as_fitted=outcome.fitted,
            scorer=model.scorer,
            findings=outcome.findings,
        )

    def control_factors(self, dataset: Dataset) -> Array:
        """Each row's rate at its own levels of the controls, over its rate at the levels held."""
        rows = len(dataset.frame)
        fitted = self.as_fitted
        if not fitted.controls:
            return np.ones(rows)
        inputs = {known.name: known for known in fitted.inputs}
        categorical = tuple(name for name, known in inputs.items() if known.levels is not None)
        predictors = {predictor.name: predictor for predictor in read_predictors(dataset, tuple(inputs), categorical)}
        for control in fitted.controls:
            as_read = predictors[control.name]
            predictors[control.name] = unfitted_as_held(as_read, control, inputs[control.name].is_unseen(as_read))
        eta = fitted.scorer.linear(list(predictors.values()), rows, Progress())
        held_eta = self.scorer.linear(list(predictors.values()), rows, Progress())
        return np.asarray(np.exp(eta - held_eta))

    @property
    def name(self) -> str:
        """What its checks are headed with."""
        return self.recipe.name or self.role.capitalize()

    def inherited(self, check: Check, prefix: str) -> Check:
        """One of its checks as a run built on it shows it, leading to the field that names it. The cure stays here."""
        title = f"{self.name}: {check.title}"
        return Check(id=f"{prefix}:{check.id}", title=title, evidence=check.evidence, setting=self.role)

    def figure(self, key: str) -> float | None:
        """One of its metrics, if it has that one."""
        value = self.findings.value(key) if self.findings.has(key) else None
        return None if value is None else float(value)

    @property
    def fixed_levels(self) -> FixedLevels:
        """The relativities that the model was given, not estimated."""
        fixed = {}
        for name, options in self.recipe.options.get("terms", {}).items():
            term = TermOptions.model_validate(options)
            if term.fixed and any(known.name == name for known in self.model.inputs):
                fixed[name] = term.fixed
        return fixed


@dataclass(frozen=True)
class RatedBook:
    """Every row of the data set, fitted or held out."""

    predictors: dict[str, Predictor]
    exposure: Array
    # Exposure times weight, and zero where a row is unpriced.
    volume: Array
    unpriced: Array
    losses: Losses
    # What turns a rate with the controls held into that of the row's own experience.
    control_factors: Array
    file_rows: Array
    # The rows in an order that does not depend on the file's.
    order: Array
    # Why rows are unpriced, and the models' own warnings.
    notes: list[Note]

    @classmethod
    def of(cls, dataset: Dataset, parts: list[Part]) -> "RatedBook":
        """`parts` are the frequency and then, if there is one, the severity."""
        roles = parts[0].recipe.roles
        exposure = dataset.numbers(roles.exposure) if roles.exposure else np.ones(len(dataset.frame))
        predictors = _rating_factors(dataset, parts)
        unpriced, notes = _unpriced(dataset, parts, predictors)
        unpriced |= ~(exposure >= 0)
        volume = np.where(unpriced, 0, exposure)
        if roles.weight:
            volume = volume * np.fmax(dataset.numbers(roles.weight), 0)
        return cls(
            predictors=predictors,
            exposure=exposure,
            volume=volume,
            unpriced=unpriced,
            losses=_losses(dataset, parts),
            control_factors=np.prod([part.control_factors(dataset) for part in parts], axis=0),
            file_rows=dataset.file_rows,
            order=all_in_order(dataset),
            notes=[*notes, *held_notes(_controls(parts))],
        )

    @property
    def exposed(self) -> Array:
        """The rows that have a price and some exposure."""
        return self.volume > 0

    @property
    def experienced(self) -> Array:
        """The exposed rows whose claims are known."""
        return np.asarray(self.exposed & ~np.isnan(self.losses.capped))

    def expected(self, scorers: list[Scorer], progress: Progress) -> Array:
        """Each row's volume times the product of the scorers' rates."""
        eta = sum(self._linear(scorer, progress) for scorer in scorers)
        return np.asarray(self.volume * np.exp(np.where(self.exposed, eta, 0)))

    def prices(self, tariff: Scorer, progress: Progress) -> Array:
        """Each row's premium for its exposure, or NaN."""
        return np.where(self.unpriced, np.nan, self.exposure * np.exp(self._linear(tariff, progress)))

    def sample(self, size: int, seed: int) -> Array:
        """Some of the exposed rows, drawn at random."""
        exposed = self.order[self.exposed[self.order]]
        return np.sort(np.random.default_rng(seed).permutation(exposed)[:size])

    def _linear(self, scorer: Scorer, progress: Progress) -> Array:
        return scorer.linear(list(self.predictors.values()), len(self.volume), progress)


def _controls(parts: list[Part]) -> list[Control]:
    """Those of all the models, without repeats."""
    held = {(control.name, control.level): control for part in parts for control in part.as_fitted.controls}
    return list(held.values())


def current_premium(dataset: Dataset, column: str, exposure: Array) -> tuple[Array, str]:
    """The premium for each row's exposure, as the tariff's prices and the claims are, and what to call it."""
    name = dataset.find(column, "premium")
    premium = dataset.numbers(name, "premium")
    if name in earned_premiums(dataset):
        return premium, f"{name} as earned"
    if is_annual(name):
        return premium * exposure, f"{name} times exposure"
    return premium, name


def _rating_factors(dataset: Dataset, parts: list[Part]) -> dict[str, Predictor]:
    """The predictors that any of the models uses. One is a number if any model takes it as one."""
    inputs = [factor for part in parts for factor in part.model.inputs]
    names = tuple(dict.fromkeys(factor.name for factor in inputs))
    numbers = {factor.name for factor in inputs if factor.levels is None}
    categorical = tuple(name for name in names if name not in numbers)
    return {predictor.name: predictor for predictor in read_predictors(dataset, names, categorical)}


def dropped_predictors(dataset: Dataset, parts: list[Part]) -> list[Predictor]:
    """Those that were ticked in a model, and that none of them uses."""
    ticked = {name for part in parts for name in part.recipe.roles.predictors or ()}
    dropped = {
        known.name: known
        for part in parts
        for known in part.as_fitted.inputs
        if known.name in ticked and not any(other.as_fitted.scorer.uses(known.name) for other in parts)
    }
    categorical = tuple(name for name, known in dropped.items() if known.levels is not None)
    return list(read_predictors(dataset, tuple(dropped), categorical))


def _unpriced(dataset: Dataset, parts: list[Part], predictors: dict[str, Predictor]) -> tuple[Array, list[Note]]:
    """The rows that the models cannot price, and the models' warnings."""
    rows = len(dataset.frame)
    unpriced = np.zeros(rows, bool)
    notes = []
    for position, part in enumerate(parts):
        model = part.model
        factors = [predictors[factor.name] for factor in model.inputs]
        factors = [
            factor if known.levels is None else as_levels(factor)
            for known, factor in zip(model.inputs, factors, strict=True)
        ]
        portfolio = Portfolio(np.zeros(rows), None, None, factors, np.arange(rows))
        without_price, reasons = model.unpriced(portfolio, dataset.file_rows)
        already_said = [*reasons, *dataset.remarks]
        warnings = [note for note in part.findings.notes if note.level == "warning" and note not in already_said]
        if position > 0:
            # Severity never meets a level that has no claims, but its policies still need a price.
            inputs = [factor.model_copy(update={"unseen": []}) for factor in model.inputs]
            lenient = model.model_copy(update={"inputs": inputs})
            without_price, reasons = lenient.unpriced(portfolio, dataset.file_rows)
            reasons += _claim_free_levels(model, predictors)
        unpriced |= without_price
        run_name = part.recipe.name or part.recipe.model
        notes += [warning(f"{run_name}: {note.text}") for note in (*reasons, *warnings)]
    return unpriced, notes


def _claim_free_levels(severity: FittedModel, predictors: dict[str, Predictor]) -> list[Note]:
    """Warnings of the levels that have policies, but no claim to give them a severity."""
    notes = []
    for factor in severity.inputs:
        counts = zip(factor.levels or (), predictors[factor.name].totals(), strict=False)
        unseen = [level for level, rows in counts if rows > 0 and level in factor.unseen]
        if unseen and not severity.scorer.is_open(factor.name):
            text = f"No fitted claim has {factor.name} {listing(unseen)}, so the base level's severity is taken."
            notes.append(warning(text))
    return notes


def _losses(dataset: Dataset, parts: list[Part]) -> Losses:
    """Each row's claims: the last model's response, times the number of times that it counts."""
    rows = len(dataset.frame)
    frequency = parts[0].recipe.roles
    severity = parts[1].recipe.roles if len(parts) > 1 else None
    is_cost = severity is not None or not parts[0].model.family.is_count
    cost = severity or frequency
    response = cost.response or ""
    amounts = dataset.numbers(response)
    multiple = dataset.numbers(cost.weight) if cost.weight else np.ones(rows)
    claim_free = np.zeros(rows, bool)
    if severity:
        counts = dataset.numbers(frequency.response or "")
        if frequency.weight:
            counts = counts * dataset.numbers(frequency.weight)
        if not (severity.exposure or severity.weight):
            # The response is then each row's average claim.
            multiple = counts
        claim_free = (counts == 0) & np.isnan(amounts)
    prepared = np.where(claim_free, 0, amounts * multiple)
    whole = np.where(claim_free, 0, uncapped(dataset, response) * multiple)
    preparation = dataset.preparation
    if is_cost and preparation and preparation.findings.has(LOADING) and not capped_columns(dataset):
        # A project saved in format 1 holds only the overall loading.
        whole = prepared * (1 + float(preparation.findings.value(LOADING) or 0))
    capped = prepared
    model_cap = parts[-1].figure("large_loss_cap")
    if model_cap is not None:
        exposure = dataset.numbers(cost.exposure) if cost.exposure else None
        weight = dataset.numbers(cost.weight) if cost.weight else None
        capped = prepared * shares_under(model_cap, Portfolio(amounts, exposure, weight, [], np.arange(rows)))
    model_loading = parts[-1].figure("excess_loading") or 0.0
    return Losses(whole=whole, prepared=prepared, capped=capped, model_cap=model_cap, model_loading=model_loading)
