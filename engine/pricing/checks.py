"""The checks on a portfolio model, each with its evidence and, where there is one, its cure. A sound fit has none."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.formats import shown
from engine.core.results import Check, Cure, Findings, Page
from engine.data.predictors import MISSING, Predictor, banded
from engine.prepare.capping import steps_with_cap
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shapes import Shape, TermOptions
from engine.pricing.glm.terms import Curve, Levels, Term
from engine.pricing.linear_model import LinearModel
from engine.pricing.model import PortfolioModel
from engine.pricing.pages import factor_tables
from engine.pricing.pages.actual_expected import FACTORS_TAB, LIFT_TAB, factor_page_name
from engine.pricing.pages.linear import RELATIVITIES_KEY
from engine.pricing.pages.term_grids import fixed_rows
from engine.pricing.tariff.adjusting import Adjustment
from engine.pricing.validation import symptoms
from engine.pricing.validation.diagnostics import Scored
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.leaks import leak_evidence
from engine.pricing.validation.price_warnings import lone_outliers
from engine.pricing.validation.setup import Setup
from engine.reading.names import is_amount, says

# Less deviance explained than this is rounding.
NO_GAIN = 1e-9
# With fewer claims, a relativity's standard error is over 30%.
THIN_CLAIMS = 10
# A relativity is extreme this many times above or below its factor's average.
EXTREME = 10
# A leak is looked for in about this many rows.
LEAK_ROWS = 50_000
SENSITIVE = "sensitive_factor"
SENSITIVE_NAMES = r"gender|geschlecht|\b(sex[eo]?|race|racial|nationality|citizenship)\b|ethnic|religio|pregnan"
SEXES = ({"male", "female"}, {"man", "woman"}, {"men", "women"}, {"m", "f"})


@dataclass(frozen=True)
class Examined:
    """A fit, and all that the checks read."""

    model: PortfolioModel
    setup: Setup
    fitted: FittedModel
    findings: Findings
    # The fitted rows. None for a model of several classes.
    scored: Scored | None = None

    @cached_property
    def terms(self) -> dict[str, Term]:
        """A linear model's terms of one predictor."""
        scorer = self.fitted.scorer
        if not isinstance(scorer, LinearScorer):
            return {}
        return {term.name: term for term in scorer.terms if len(term.predictors) == 1}

    @cached_property
    def predictors(self) -> list[Predictor]:
        """Those that were ticked and that the model kept."""
        names = set(self.setup.task.recipe.roles.predictors or ())
        names = {name for name in names if self.fitted.scorer.uses(name)}
        return [predictor for predictor in self.setup.task.portfolio.predictors if predictor.name in names]

    def options(self, name: str) -> TermOptions:
        """What the user asked of a predictor's term."""
        terms = self.model.terms if isinstance(self.model, LinearModel) else {}
        return terms.get(name, TermOptions())

    def reshaping(self, label: str, terms: Mapping[str, TermOptions]) -> Cure | None:
        """The cure that gives some predictors these terms, if the model takes them."""
        if not terms or not isinstance(self.model, LinearModel):
            return None
        written = {
            name: term.model_dump(mode="json", exclude_defaults=True)
            for name, term in (self.model.terms | dict(terms)).items()
        }
        return Cure(label=label, changes={"options": {"terms": written}})

    def unticking(self, names: list[str]) -> Cure | None:
        """The cure that takes some predictors out, if that leaves a model."""
        kept = [name for name in self.setup.task.recipe.roles.predictors or () if name not in names]
        if not kept and not self.model.fits_a_constant:
            return None
        changes: dict[str, Any] = {"roles": {"predictors": kept}}
        return Cure(label=f"Untick {listing(names, 2)}", changes=changes)


def model_checks(fit: Examined) -> list[Check]:
    """The gravest first. A leak also looks extreme and misshapen, which is not said again."""
    leaks = _leaks(fit)
    checks = [
        _leak_check(fit, leaks),
        _no_better_than_flat(fit),
        _dominant_claim(fit),
        _missed_shapes(fit, leaks),
        _thin_levels(fit),
        _extreme_relativities(fit, leaks),
    ]
    if sensitive := _sensitive_factors(fit.predictors):
        checks.append(_sensitive_check(sensitive, setting="predictors", cure=fit.unticking(sensitive)))
    return [check for check in checks if check]


def _no_better_than_flat(fit: Examined) -> Check | None:
    findings = fit.findings
    if not fit.setup.task.portfolio.predictors or not findings.has("holdout_deviance_explained"):
        return None
    explained = findings.value("holdout_deviance_explained")
    if not isinstance(explained, float) or explained > NO_GAIN:
        return None
    deviance = shown("number", findings.value("holdout_deviance"))
    flat_deviance = shown("number", findings.value("holdout_null_deviance"))
    if not fit.predictors or abs(explained) <= NO_GAIN:
        title = "The model is a flat rate"
        evidence = "No rating factor moves its rate. Accept one rate for all, or try other predictors or more data."
    else:
        title = "No better than a flat rate"
        evidence = (
            f"On the held-out rows its deviance is {deviance}, against {flat_deviance} for one rate for all. "
            "Use fewer or simpler factors, or more data."
        )
    return Check(id="no_better_than_flat", title=title, evidence=evidence, tab=LIFT_TAB if fit.scored else "Confusion")


def _missed_shapes(fit: Examined, leaks: Mapping[str, str]) -> Check | None:
    """Of the numbers that enter as a rigid curve. Bands and smooths are free to follow the data."""
    scored = fit.scored
    # A penalty flattens a curve with knots on purpose.
    free = ("smooth", "spline", "piecewise") if fit.model.shrinks else ("smooth",)
    curves = [term for term in fit.terms.values() if isinstance(term, Curve)]
    rigid = [curve.name for curve in curves if curve.shape not in free and curve.name not in leaks]
    if scored is None or not rigid:
        return None
    rows = scored.portfolio
    squared_errors = (rows.actual - scored.expected_total) ** 2
    _, weight = scored.family.observed(rows)
    variances = weight * scored.family.variance(scored.family.valid(scored.family.fitted(rows, scored.expected)))
    variances *= squared_errors.sum() / variances.sum()

    misses = {}
    for name in rigid:
        predictor = rows.by_name[name]
        bands = _bands_of_codes(predictor, predictor.totals(scored.volume))
        # A large loss widens its own band's error, and so is not taken for a shape.
        variance = np.maximum(bands.totals(predictor.totals(variances)), bands.totals(predictor.totals(squared_errors)))
        variance[np.array(bands.levels) == MISSING] = 0
        actual = bands.totals(predictor.totals(rows.actual))
        expected = bands.totals(predictor.totals(scored.expected_total))
        if miss := symptoms.shape_miss(actual, expected, variance):
            misses[name] = (miss, bands.levels[miss.band])
    if not misses:
        return None

    names = sorted(misses, key=lambda name: -misses[name][0].size)
    miss, band = misses[names[0]]
    evidence = f"Where {names[0]} is {band}, actual is {miss.actual_over_expected:.0%} of expected."
    if names[1:]:
        evidence += f" The shape also misses in {listing(names[1:])}."
    # A model that has its own penalty takes no other.
    shape: Shape = "spline" if fit.model.shrinks else "smooth"
    smooths = {name: TermOptions(shape=shape, monotone=fit.options(name).monotone) for name in names}
    return Check(
        id="missed_shape",
        title=f"The shape of {names[0]} misses its observed values",
        evidence=evidence,
        tab=FACTORS_TAB,
        page=factor_page_name(names[0], scored),
        cure=fit.reshaping("Make them smooth" if names[1:] else "Make it smooth", smooths),
    )


def _bands_of_codes(predictor: Predictor, volumes: Array) -> Predictor:
    """With one entry for each of the predictor's codes, given their volumes. They are the bands that Factors shows."""
    return banded(replace(predictor, codes=np.arange(predictor.size)), volumes)


def _claims_by_row(scored: Scored) -> tuple[Array, str]:
    """What each row adds to the evidence for its levels, and what that is called."""
    rows = scored.portfolio
    if scored.family.is_binary:
        if rows.actual.sum() <= rows.prior.sum() / 2:
            return rows.actual, "yes answers"
        return rows.prior - rows.actual, "no answers"
    if scored.family.is_count:
        return rows.actual, "claims"
    if scored.family.power == 0:
        return np.maximum(rows.volume, 1), "rows"
    # A row of a grouped file, or an average of several claims, stands for as many as its volume.
    return np.where(rows.response > 0, np.maximum(rows.volume, 1), 0), "claims"


def _thin_levels(fit: Examined) -> Check | None:
    """Of levels that rest on their own claims alone. Those with none are named in a warning."""
    scored = fit.scored
    if scored is None or fit.model.shrinks:
        return None
    claims_by_row, noun = _claims_by_row(scored)
    thin: dict[str, list[tuple[float, str]]] = {}
    for name, term in fit.terms.items():
        if not isinstance(term, Levels) or term.base is None or fit.options(name).shape == "graduated":
            continue
        predictor = scored.portfolio.by_name[name]
        level_of_code, levels = term.coding.by_code(predictor)
        claims = np.bincount(level_of_code, predictor.totals(claims_by_row), len(levels))
        fixed = fit.options(name).fixed
        for position in np.flatnonzero((claims > 0) & (claims < THIN_CLAIMS)):
            if levels[position] not in fixed:
                thin.setdefault(name, []).append((claims[position], levels[position]))
    if not thin:
        return None

    thinnest_first = sorted((claims, name, level) for name, levels in thin.items() for claims, level in levels)
    named = listing((f"{name} {level} ({claims:.3g})" for claims, name, level in thinnest_first), 4)
    credible = {}
    for name in thin:
        options = fit.options(name)
        # Credibility has no base for a fixed relativity to stand against, and no bands.
        if scored.portfolio.by_name[name].values is None and not options.fixed:
            credible[name] = options.but(shape="credibility")
    return Check(
        id="thin_levels",
        title=f"Thin levels in {listing(thin, 3)}",
        evidence=f"With under {THIN_CLAIMS} {noun}, an estimate is largely chance: {named}. Merge or shrink them.",
        tab="Relativities",
        page=thinnest_first[0][1],
        cure=fit.reshaping("Shrink by credibility", credible),
    )


def _extreme_relativities(fit: Examined, leaks: Mapping[str, str]) -> Check | None:
    """A level with no claims, and a lone outlier, each have a warning of their own."""
    if not LINKS[fit.fitted.family.link].multiplier:
        return None
    by_key = {page.tables[0].key: page for page in fit.findings.pages}
    pages = []
    for predictor in fit.predictors:
        page = by_key.get(RELATIVITIES_KEY + predictor.name)
        if page and predictor.name not in leaks and not len(lone_outliers(predictor)):
            pages.append(page)
    return _extreme_check(pages)


def _extreme_check(pages: Iterable[Page]) -> Check | None:
    """Over pages whose first table has levels, exposure and relativities. What the analyst typed is not questioned."""
    extremes = []
    for page in pages:
        table = page.tables[0]
        relativities = np.array(table["relativity"].values, float)
        ratios = symptoms.against_average(relativities, np.array(table["exposure"].values, float))
        ratios[fixed_rows(page)] = np.nan
        if table.has("observed"):
            ratios[~(np.array(table["observed"].values, float) > 0)] = np.nan
        distances = np.nan_to_num(np.abs(np.log(ratios)))
        row = int(distances.argmax())
        if distances[row] > np.log(EXTREME):
            extremes.append((distances[row], page, table.columns[0].values[row], ratios[row]))
    if not extremes:
        return None
    extremes.sort(key=lambda extreme: -extreme[0])
    named = listing((f"{page.name} {level} is {ratio:.3g} times" for _, page, level, ratio in extremes), 3)
    _, worst, _, _ = extremes[0]
    return Check(
        id="extreme_relativities",
        title=f"Extreme relativities in {listing((page.name for _, page, _, _ in extremes), 3)}",
        evidence=f"{named} the factor's average. Band, merge or fix such levels unless the data bears them out.",
        tab=worst.tab,
        page=worst.name,
    )


def _dominant_claim(fit: Examined) -> Check | None:
    """Among fitted and held-out rows alike, as it swamps the estimates in one and their test in the other."""
    setup = fit.setup
    family = setup.task.family
    response = setup.task.recipe.roles.response or ""
    is_money = family.power > 1 or (is_amount(response) and not family.is_binary)
    is_capped = setup.large_losses is not None and setup.large_losses.large_claims
    if fit.scored is None or not is_money or is_capped:
        return None
    rows = setup.everything.bare.take(setup.fitted | setup.held)
    claim = symptoms.dominant_claim(rows)
    if claim is None:
        return None
    file_row = setup.task.file_rows[rows.rows[claim.position]]
    steps = steps_with_cap(setup.dataset, response, claim.cap)
    return Check(
        id="dominant_claim",
        title="One claim dominates",
        evidence=f"Row {file_row} has {response} {shown('money', claim.amount)}: "
        f"{claim.share:.0%} of the total, and {claim.times_average:,.0f} times the average of the rest.",
        cure=Cure(label=f"Cap large losses at {shown('money', claim.cap)}", changes={"steps": steps}),
    )


def _leaks(fit: Examined) -> dict[str, str]:
    """The evidence against each predictor that seems to be known only after the outcome."""
    task = fit.setup.task
    if fit.scored is None:
        return {}
    rows = task.portfolio.at(slice(None, None, len(task.portfolio) // LEAK_ROWS + 1))
    sampled = rows.by_name
    response = task.recipe.roles.response or ""
    leaks = {}
    for predictor in fit.predictors:
        if predictor.name not in task.recipe.roles.trusted:
            evidence = leak_evidence(rows, sampled[predictor.name], response, task.family.power > 1)
            if evidence:
                leaks[predictor.name] = evidence
    return leaks


def _leak_check(fit: Examined, leaks: Mapping[str, str]) -> Check | None:
    if not leaks:
        return None
    return Check(
        id="likely_leak",
        title=f"{listing(leaks, 3)} may give the answer away",
        evidence=f"{' '.join(leaks.values())} If it really is known in advance, list it as trusted.",
        setting="trusted",
        cure=fit.unticking(list(leaks)),
    )


def tariff_checks(pages: list[Page], predictors: Iterable[Predictor], adjustments: Sequence[Adjustment]) -> list[Check]:
    """`pages` are its factor tables. The cures lie in its models."""
    checks = []
    if unexplained := [adjustment for adjustment in adjustments if not adjustment.reason.strip()]:
        named = listing((f"{adjustment.table}: {adjustment.in_brief}" for adjustment in unexplained), 3)
        checks.append(
            Check(
                id="no_reason",
                title=f"No reason is given for {counted(len(unexplained), 'adjustment')}",
                evidence=f"{named}. Type one beside each, for the reviewer.",
                tab=factor_tables.TAB,
                page=unexplained[0].table,
            )
        )
    if extreme := _extreme_check(pages):
        checks.append(extreme)
    if sensitive := _sensitive_factors(predictors):
        checks.append(_sensitive_check(sensitive, tab=factor_tables.TAB))
    return checks


def sensitive_checks(predictors: Iterable[Predictor], cure: Callable[[list[str]], Cure] | None = None) -> list[Check]:
    """One check if any of these rating factors is sensitive. `cure` is given their names."""
    names = _sensitive_factors(predictors)
    return [_sensitive_check(names, cure=cure(names) if cure else None)] if names else []


def _sensitive_factors(predictors: Iterable[Predictor]) -> list[str]:
    """Those whose name or levels show a protected characteristic."""
    names = []
    for predictor in predictors:
        levels = {level.casefold() for level in predictor.levels if level != MISSING}
        # A third answer, such as a company, may stand beside the two.
        has_sexes = len(levels) <= 3 and any(sexes <= levels for sexes in SEXES)
        if has_sexes or says(predictor.name, SENSITIVE_NAMES):
            names.append(predictor.name)
    return names


def _sensitive_check(names: list[str], *, tab: str = "", setting: str = "", cure: Cure | None = None) -> Check:
    """It leads to the first one's page in that `tab`, or to that `setting`."""
    return Check(
        id=SENSITIVE,
        title=f"{listing(names, 3)} may not be allowed in a price",
        evidence="Many markets forbid rating by sex, race, nationality or religion. The EU and the UK are among them.",
        tab=tab,
        page=names[0] if tab else "",
        setting=setting,
        cure=cure,
    )
