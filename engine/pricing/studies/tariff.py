import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.formats import shown
from engine.core.model import Edit, Embedded, option
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, Page, Table, column, info, metric, ref, warning
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, read_predictors
from engine.data.predictors import Predictor
from engine.data.roles import is_annual
from engine.prepare.exposure import earned_premiums
from engine.pricing.glm.families import family_of
from engine.pricing.glm.scoring import LinearScorer, Scorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.pages.calculator import SAMPLE_POLICIES, quote_page, sample_page, table_page
from engine.pricing.pages.impact import impact
from engine.pricing.studies.tariff_level import Losses
from engine.pricing.study import Inquiry, Study
from engine.pricing.tariff.adjusting import Adjustment
from engine.pricing.tariff.rating import FixedLevels, TariffScorer, tabulate
from engine.pricing.validation.fitted import FittedModel, Input
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order

# A fitted relativity below this can only be a level with no claims.
NO_CLAIMS = 1e-8


class Tariff(Study):
    """Frequency times severity, with loadings, as one base rate and factor tables to check in Excel.

    Use it once the frequency and severity GLMs are settled, to hand a rating table over.

    Factor tables shows each factor; select levels to override, smooth or round them. Quote and Sample policies are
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

    def _parts(self, inquiry: Inquiry) -> list[tuple[Recipe, Outcome]]:
        if self.frequency is None:
            raise InputError("Fit a GLM of frequency or pure premium on this data, and choose it here.", "frequency")
        parts = []
        for role, embedded in (("frequency", self.frequency), ("severity", self.severity)):
            if embedded is not None:
                recipe, outcome = inquiry.consult(embedded)
                fitted = outcome.fitted
                if (
                    not (fitted and isinstance(fitted.scorer, LinearScorer) and fitted.family.link == "log")
                    or recipe.roles.offset
                ):
                    raise InputError(f"The {role} must be a linear model with the log link and no offset column.", role)
                parts.append((recipe, outcome))
        counts = [parts[0][0].roles.response, *(own.roles.exposure or own.roles.weight for own, _ in parts[1:])]
        if len(set(filter(None, counts))) > 1:
            raise InputError(
                f"Frequency counts '{counts[0]}', but severity is per '{counts[1]}'. Use one count in both, or "
                "their product will not be the cost.",
                "severity",
            )
        return parts

    def study(self, inquiry: Inquiry) -> Outcome:
        dataset, progress, parts = inquiry.dataset, inquiry.progress, self._parts(inquiry)
        models = [outcome.fitted for _, outcome in parts if outcome.fitted]
        roles, rows = parts[0][0].roles, len(dataset.frame)
        exposure = dataset.numbers(roles.exposure) if roles.exposure else np.ones(rows)
        predictors = _predictors(dataset, parts)
        unpriced, notes = _unpriced(dataset, parts, predictors)
        unpriced |= ~(exposure >= 0)
        volume = np.where(unpriced, 0, exposure) * (np.fmax(dataset.numbers(roles.weight), 0) if roles.weight else 1)
        scorers = [model.scorer for model in models if isinstance(model.scorer, LinearScorer)]
        fixed = [_fixed_levels(recipe) for recipe, _ in parts]
        fitted = tabulate(scorers, fixed, predictors, volume)
        exposures = [
            np.bincount(table.positions(predictors), volume, len(table.relativities)) for table in fitted.tables
        ]
        adjusted = self._adjusted(fitted, exposures)
        exposed = volume > 0

        def expected(*factors: Scorer) -> Array:
            eta = sum(scorer.linear(list(predictors.values()), rows, progress) for scorer in factors)
            return np.asarray(volume * np.exp(np.where(exposed, eta, 0)))

        is_cost = len(parts) > 1 or not models[0].family.is_count
        losses = Losses.of(dataset, roles, parts[1][0].roles if len(parts) > 1 else None, is_cost)
        known = exposed & ~np.isnan(losses.capped)
        modelled = expected(*scorers)
        tabulated = expected(fitted)
        # The models may have seen only some rows, and a gamma's fitted total is not the actual one.
        balance = losses.capped[known].sum() / modelled[known].sum() if self.balance else 1.0
        if not balance > 0:
            raise InputError("The priced rows' claims do not total above zero. Check the recoveries.", "frequency")
        technical = balance * modelled.sum()
        large = losses.loading(known) if self.large_losses is None else self.large_losses
        loadings = {"Large-loss loading": 1 + large, "Expenses and profit": 1 / (1 - self.expenses)}
        loading = float(np.prod(list(loadings.values())))
        target = self.target or technical * loading
        unbalanced = balance * loading * (expected(adjusted) if self.rebalance else tabulated).sum()
        steps = {
            "Fitted base rate": fitted.base_rate,
            **loadings,
            "Balancing to the claims": balance,
            "Balancing to the target": target / unbalanced,
        }
        tariff = adjusted.model_copy(update={"base_rate": float(np.prod(list(steps.values())))})
        prices = np.where(unpriced, np.nan, exposure * np.exp(tariff.linear(list(predictors.values()), rows, progress)))
        build_up = [
            column("item", "Base rate", "text", [*steps, "Base rate"]),
            column("value", "Value", "factor", [*steps.values(), tariff.base_rate])
            .live([*[None] * len(steps), f"PRODUCT({ref('base_rate', 'value', 0, len(steps) - 1)})"])
            .as_input(),
        ]
        base = ref("base_rate", "value", len(steps))
        ordered = all_in_order(dataset)
        priced = ordered[exposed[ordered]]
        sample = np.sort(np.random.default_rng(inquiry.recipe.seed).permutation(priced)[:SAMPLE_POLICIES])
        pages = [
            *map(table_page, tariff.tables, fitted.tables, exposures),
            Page(
                tab="Base rate",
                tables=[
                    Table(key="base_rate", title="From the models to the base rate", columns=build_up),
                    losses.reconciliation(known),
                    *self._log(),
                ],
            ),
            quote_page(tariff, predictors, int(sample[0]), base),
            sample_page(tariff, predictors, sample, dataset.file_rows, exposure[sample], prices[sample], base),
        ]
        for table, cell_exposures in zip(tariff.tables, exposures, strict=True):
            for cell in np.flatnonzero((table.relativities < NO_CLAIMS) & (cell_exposures > 0)):
                notes.append(warning(f"{table.name} {' / '.join(table.cells[cell])} is priced at zero. Override it."))
        if unpriced.any():
            notes.append(
                warning(f"The tariff leaves {counted(unpriced.sum(), 'row')} unpriced, and out of its totals.")
            )
        if left_out := float(np.nansum(losses.whole[~exposed])):
            claims = shown("money", left_out)
            notes.append(warning(f"Claims of {claims} on rows with no price or no exposure are not in the tariff."))
        if abs(balance - 1) > 5e-5:
            notes.append(info(f"The level moves by {balance - 1:+.2%} to meet the claims of all the priced rows."))
        scales = list(dict.fromkeys(name for levels in fixed for name in levels))
        if scales and len(parts) > 1:
            notes.append(info(f"The fixed relativities of {listing(scales)} take no estimate from the other model."))
        if abs(gap := tabulated.sum() / modelled.sum() - 1) > 5e-6:
            notes.append(info(f"Making tables of the models moves their total by {gap:+.3%} before balancing."))
        metrics = [
            metric("base_rate", "Base rate", "money", tariff.base_rate),
            metric("expected_cost", "Expected claims, unloaded", "money", technical),
            metric("target", "Target total", "money", target),
            metric("premium", "Total premium", "money", expected(tariff).sum()),
            metric("exposure", "Exposure", "money", volume.sum()),
        ]
        told_of = [
            (f"{title}: {label}", text)
            for title, (_, own) in zip(("Frequency", "Severity"), parts, strict=False)
            for label, text in own.findings.assumptions
            if not label.startswith(("Data", "SHA", "Step", "Run"))
        ]
        told_of.append(("Cost level", "That of the claims as prepared: the tariff adds no trend or development"))
        findings = Findings(metrics=metrics, pages=pages, notes=notes, assumptions=self.assumptions() + told_of)
        findings += self._impact(inquiry, prices, losses.whole, exposure, volume, list(predictors.values()))
        inputs = [Input.of(predictor, volume) for predictor in predictors.values()]
        model = FittedModel(scorer=tariff, family=family_of("tweedie"), inputs=inputs, exposure=roles.exposure)
        return Outcome(findings=findings, fitted=model, predictions=prices)

    def _adjusted(self, fitted: TariffScorer, exposures: list[Array]) -> TariffScorer:
        tables, names = list(fitted.tables), [table.name for table in fitted.tables]
        for adjustment in self.adjustments:
            if adjustment.table not in names:
                raise InputError(
                    f"An adjustment names the table {adjustment.table}, which the models no longer have. Remove it.",
                    "adjustments",
                )
            at = names.index(adjustment.table)
            tables[at] = adjustment.applied(tables[at], exposures[at])
        return fitted.model_copy(update={"tables": tables})

    def _log(self) -> list[Table]:
        columns = [
            column(
                key,
                title,
                "text",
                [", ".join(own.levels) or "All" if key == "levels" else getattr(own, key) for own in self.adjustments],
            )
            for key, title in {
                "table": "Table",
                "action": "Action",
                "levels": "Levels",
                "value": "Value",
                "reason": "Reason",
            }.items()
        ]
        return [Table(key="adjustments", title="Adjustments, in order", columns=columns)] if self.adjustments else []

    def _impact(
        self,
        inquiry: Inquiry,
        prices: Array,
        losses: Array,
        exposure: Array,
        volume: Array,
        predictors: list[Predictor],
    ) -> Findings:
        if self.premium:
            dataset = inquiry.dataset
            name = dataset.find(self.premium, "premium")
            current = dataset.numbers(name, "premium")
            # The tariff's prices and the claims are for each row's exposure, so the premium must be too.
            if name in earned_premiums(dataset):
                name += " as earned"
            elif is_annual(name):
                current = current * exposure
                name += " times exposure"
            return impact(prices, current, name, losses, volume, predictors)
        if self.against is None:
            return Findings()
        recipe, other = inquiry.consult(self.against)
        if other.predictions is None:
            raise InputError("That run prices nothing. Choose a model or a tariff.", "against")
        return impact(prices, other.predictions, recipe.name or recipe.model, losses, volume, predictors)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        name, table = edit.page.name, edit.page.tables[0]
        kept = [own for own in self.adjustments if edit.tool != "clear" or own.table != name]
        if edit.tool != "clear":
            labels = [own.values for own in table.columns if own.key.startswith("level_")]
            levels = [" / ".join(str(side[row]) for side in labels) for row in edit.rows]
            value = edit.answers[0] if edit.answers[1:] else None
            blank = Adjustment(table=name, action="smooth", reason="-")
            kept.append(blank.but(action=edit.tool, levels=levels, value=value, reason=edit.answers[-1]))
        return recipe.but(
            options=recipe.options
            | {"adjustments": [own.model_dump(mode="json", exclude_defaults=True) for own in kept]}
        )


def _fixed_levels(recipe: Recipe) -> FixedLevels:
    terms = {name: TermOptions.model_validate(term) for name, term in recipe.options.get("terms", {}).items()}
    return {name: term.fixed for name, term in terms.items() if term.fixed and name in (recipe.roles.predictors or ())}


def _unpriced(
    dataset: Dataset, parts: list[tuple[Recipe, Outcome]], predictors: dict[str, Predictor]
) -> tuple[Array, list[Note]]:
    """The rows that the models cannot price, and the models' warnings."""
    rows = len(dataset.frame)
    unpriced = np.zeros(rows, bool)
    notes = []
    for number, (recipe, outcome) in enumerate(parts):
        model = outcome.fitted
        assert model is not None
        factors = [predictors[known.name] for known in model.inputs]
        portfolio = Portfolio(np.zeros(rows), None, None, factors, np.arange(rows))
        blank, told = model.unpriced(portfolio, dataset.file_rows)
        stated = [*told, *dataset.remarks]
        warnings = [note for note in outcome.findings.notes if note.level == "warning" and note not in stated]
        if number > 0:
            # Severity never meets a level that has no claims, but its policies still need a price.
            inputs = [known.model_copy(update={"unseen": []}) for known in model.inputs]
            blank, told = model.model_copy(update={"inputs": inputs}).unpriced(portfolio, dataset.file_rows)
            for known in model.inputs:
                present = predictors[known.name].totals() > 0
                levels = [level for level, has_rows in zip(known.levels or (), present, strict=False) if has_rows]
                unseen = [level for level in levels if level in known.unseen]
                if unseen and not model.scorer.is_open(known.name):
                    text = f"No fitted claim has {known.name} {listing(unseen)}, so the base level's severity is taken."
                    told.append(warning(text))
        unpriced |= blank
        notes += [warning(f"{recipe.name or recipe.model}: {note.text}") for note in (*told, *warnings)]
    return unpriced, notes


def _predictors(dataset: Dataset, parts: list[tuple[Recipe, Outcome]]) -> dict[str, Predictor]:
    coded: dict[str, bool] = {}
    for _, outcome in parts:
        for known in outcome.fitted.inputs if outcome.fitted else ():
            if coded.setdefault(known.name, known.levels is not None) != (known.levels is not None):
                raise InputError(
                    f"'{known.name}' is categories in one model and a number in the other. Use bands in both.",
                    "severity",
                )
    found = read_predictors(dataset, tuple(coded), tuple(name for name, is_coded in coded.items() if is_coded))
    return {predictor.name: predictor for predictor in found}
