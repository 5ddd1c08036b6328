"""A rate review's rating tables, from its risk premium."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing, unknown
from engine.core.progress import Progress
from engine.core.results import Findings, Note
from engine.data.dataset import Dataset
from engine.prepare.attaching import attached
from engine.prepare.replay import step_of
from engine.pricing.glm.terms import Predictors, as_levels
from engine.pricing.pages.review import prices
from engine.pricing.pages.review.charged import charged_findings
from engine.pricing.pages.review.rating_tables import factor_findings, restriction_notes
from engine.pricing.pages.review.tariff_pages import Forms, Loading, tariff_findings
from engine.pricing.pages.review.versions import version_findings
from engine.pricing.review.current import current_tariff, end_band_notes
from engine.pricing.review.default_runs import lacking_in_renewals
from engine.pricing.review.indicated import Indicated, factor_inputs, indicated
from engine.pricing.review.priced_book import PricedBook
from engine.pricing.review.rerating import read_inputs
from engine.pricing.review.risk import PerilRisk, RiskModel
from engine.pricing.review.selected import Judgement, SelectedPart, selected_part
from engine.pricing.review.table_options import TableOptions
from engine.pricing.review.versions import ATTACHED, PROPOSED, limits_of, next_name
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.reading.names import squashed

# One set of tables is simpler to file and to run. It is the default unless it strays from the risk premium by this
# much more than tables by peril do, which is about half of what the models themselves are likely to be out.
MOST_ACCURACY_LOST = 0.025


@dataclass(frozen=True)
class RatingTables:
    """The selected tables, and what they were chosen from."""

    # At the level of the risk premium, with which it shares its total on the book.
    tariff: RatingTariff
    # The attached file, or the version that is in force.
    current: RatingTariff | None
    parts: list[SelectedPart]
    forms: Forms
    options: TableOptions
    judgement: Judgement
    # The attached file and the kept versions, by name.
    others: dict[str, RatingTariff]
    policies: Dataset
    book: Dataset
    # What was noted in reading the attached file.
    notes: list[Note]

    def findings(
        self, final: RatingTariff, current_premium: str | None = None, priced: PricedBook | None = None
    ) -> Findings:
        """The pages. `final` is the tariff as it is charged, and `current_premium` the book's column, if named."""
        options = self.options
        findings = factor_findings(self.parts, options.selections, self.forms.chosen, self.current is not None)
        findings += Findings(notes=[*self.notes, *restriction_notes(self.parts, self.judgement)])
        findings += Findings(assumptions=options.restrictions())
        loading = Loading(
            factor=prices.LOAD_FORMULA, fixed=prices.FIXED_FORMULA, minimum=prices.cell_of("minimum_premium")
        )
        findings += tariff_findings(self.tariff, final, self.parts, self.forms, loading, next_name(options.versions))
        if self.current is not None:
            findings += charged_findings(self.current, self.book, self.policies, current_premium)
        in_force = options.current_version or ATTACHED
        limits = {version.name: limits_of(version) for version in options.versions}
        if priced:
            limits[PROPOSED] = limits_of(priced.rules)
        tariffs = self.others | {PROPOSED: final}
        risks = priced.risks if priced else None
        return findings + version_findings(tariffs, in_force, options.compare, self.book, limits, risks)


def rating_tables(
    options: TableOptions,
    perils: Sequence[PerilRisk],
    dataset: Dataset,
    exposure: Array,
    book: Dataset | None,
    progress: Progress,
) -> RatingTables:
    """Tables fitted on the rows of `dataset`, and balanced on the `book` to be priced, if there is one."""
    risk = RiskModel(perils=list(perils))
    others = _other_tariffs(options, dataset)
    current = others.get(options.current_version or ATTACHED)
    judgement = _judgement(options, dataset)
    if lacking := lacking_in_renewals(dataset, sorted(judgement.restricted)):
        raise InputError(
            f"The renewals lack {listing(lacking)}, which is restricted. Add it to them, or lift the restriction.",
            "restricted",
        )
    inputs = factor_inputs(risk, current, sorted(judgement.restricted), dataset)
    fits = indicated(risk, dataset, exposure, inputs, progress)

    chosen = options.tariff_form or ("by_peril" if _is_better_by_peril(fits, current) else "one_set")
    form = fits.by_peril if chosen == "by_peril" else fits.one_set
    parts = [selected_part(fits, form, at, current, judgement, progress) for at in range(len(form.parts))]

    if book is None:
        predictors = fits.predictors
        volume = fits.volume
    else:
        present = set(map(squashed, book.names))
        rated = RatingTariff(parts=[selected.part for selected in parts]).factors
        wanted = [known for known in inputs if known.name in rated or squashed(known.name) in present]
        predictors = read_inputs(wanted, book)
        volume = np.ones(len(book.frame))
    balanced = []
    for selected in parts:
        _check_scales(selected, predictors, volume)
        # A cover that nobody in the book has takes its level from the experience.
        base_rate = _base_rate(selected, risk, predictors, volume, progress)
        base_rate = base_rate or _base_rate(selected, risk, fits.sample, fits.sample_volume, progress)
        balanced.append(selected.part.times(base_rate))
    tariff = RatingTariff(parts=balanced)

    forms = Forms(
        chosen=chosen,
        is_automatic=options.tariff_form is None,
        one_set=fits.one_set.accuracy if fits.one_set is not fits.by_peril else None,
        by_peril=fits.by_peril.accuracy,
        restricted=fits.accuracy_of([part.indicated for part in parts])
        if options.restricted or options.banned
        else None,
        selected=fits.accuracy_of(tariff.parts),
        in_both={part.name for part in fits.one_set.parts} & {part.name for part in fits.by_peril.parts},
    )
    file = attached(dataset, "current")
    return RatingTables(
        tariff=tariff,
        current=current,
        parts=parts,
        forms=forms,
        options=options,
        judgement=judgement,
        others=others,
        policies=dataset,
        book=book or dataset,
        notes=[*file.notes, *end_band_notes(dataset, book)] if file else [],
    )


def _other_tariffs(options: TableOptions, dataset: Dataset) -> dict[str, RatingTariff]:
    from_file = current_tariff(dataset)
    tariffs = {ATTACHED: from_file} if from_file else {}
    tariffs |= {version.name: version.tariff() for version in options.versions}
    if options.current_version is not None and options.current_version not in tariffs:
        raise unknown("version named", options.current_version, tariffs, "current_version")
    return tariffs


def _judgement(options: TableOptions, dataset: Dataset) -> Judgement:
    """With each factor spelled as its column is."""
    restricted = frozenset(dataset.find(name, "restricted") for name in options.restricted)
    banned = set()
    for name in options.banned:
        factors = [name] if name in dataset.names else name.split(" by ")
        banned.add(" by ".join(dataset.find(factor, "banned") for factor in factors))
    if both := restricted & banned:
        raise InputError(f"{listing(sorted(both))} cannot be both restricted and banned. Choose one.", "banned")
    derived = _derived_from(restricted | banned, dataset)
    selections = {(selection.part, selection.table): selection for selection in options.selections}
    return Judgement(restricted=restricted, banned=frozenset(banned), derived=frozenset(derived), selections=selections)


def _derived_from(factors: frozenset[str], dataset: Dataset) -> set[str]:
    """The columns that the steps make from these, at first hand or not."""
    traced = set(map(squashed, factors))
    for step in map(step_of, dataset.preparation.learned if dataset.preparation else ()):
        if not step.about_claims and traced & set(map(squashed, step.reads())):
            traced.update(map(squashed, step.writes()))
    return {name for name in dataset.names if squashed(name) in traced} - factors


def _is_better_by_peril(fits: Indicated, current: RatingTariff | None) -> bool:
    """A tariff of several parts keeps its form. Otherwise, covers that are sold apart are rated apart."""
    if current and len(current.parts) > 1:
        return {part.name for part in current.parts} != {part.name for part in fits.one_set.parts}
    if len(fits.one_set.parts) > 1:
        return True
    return fits.one_set.accuracy.error - fits.by_peril.accuracy.error > MOST_ACCURACY_LOST


def _base_rate(
    selected: SelectedPart, risk: RiskModel, predictors: Predictors, volume: Array, progress: Progress
) -> float:
    """The total risk premium of a part's perils over the total of its relativities. Zero if it prices no row."""
    rows = len(volume)
    perils = [peril for peril in risk.perils if peril.name in selected.perils]
    cost = np.sum([peril.rates(list(predictors.values()), rows, progress) for peril in perils], axis=0)
    rates = selected.part.rates(predictors, rows)
    priced = rates * volume > 0
    if not priced.any():
        return 0.0
    return float(volume[priced] @ cost[priced] / (volume[priced] @ rates[priced]))


def _check_scales(selected: SelectedPart, predictors: Predictors, volume: Array) -> None:
    """A restricted scale must have a relativity for every policy."""
    volume = volume * selected.part.covered(predictors, len(volume))
    for table in selected.tables:
        if table.status != "restricted" or table.current is None:
            continue
        for axis in table.selected.axes:
            predictor = predictors.get(axis.name)
            if predictor is None:
                continue
            lacking = np.flatnonzero((axis.positions_by_code(predictor) < 0) & (predictor.totals(volume) > 0))
            if len(lacking):
                levels = as_levels(predictor).levels
                raise InputError(
                    f"{axis.name} is restricted, but the current tariff has no row for "
                    f"{listing(levels[code] for code in lacking)}, which "
                    f"{counted(int(predictor.totals()[lacking].sum()), 'row')} of the book have. Add one to its file.",
                    "restricted",
                )
