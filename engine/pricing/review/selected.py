"""One part of a tariff: its indicated tables beside the current ones, with the restrictions and selections made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.pricing.glm.terms import Coding, Predictors
from engine.pricing.review.indicated import Form, Indicated
from engine.pricing.tariff.indicating import BETWEEN_PERILS
from engine.pricing.tariff.rating import Axis, RatingTable, TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from engine.pricing.tariff.refining import averaged, banded_axis, factors_of, restated
from engine.pricing.tariff.selecting import Compared, Selection, Status, compare
from engine.reading.names import squashed

Tables = dict[frozenset[str], RatingTable]


@dataclass(frozen=True)
class Judgement:
    """What the analyst laid over the indicated tables."""

    restricted: frozenset[str]
    # Factors, or two-way tables by their names.
    banned: frozenset[str]
    # The columns that steps make from a restricted or banned factor, which would bring it back in.
    derived: frozenset[str]
    # By part and table.
    selections: Mapping[tuple[str, str], Selection]


@dataclass(frozen=True)
class SelectedPart:
    """A part as selected, with a base rate of 1, and all its tables, whether rated by or not."""

    part: TariffPart
    perils: tuple[str, ...]
    tables: list[Compared]
    # As it would be with nothing typed or moved.
    indicated: TariffPart
    # The current tariff's rate at the same base levels. None unless one of its parts is for the same perils.
    current_base_rate: float | None = None


def selected_part(
    fits: Indicated, form: Form, at: int, current: RatingTariff | None, judgement: Judgement, progress: Progress
) -> SelectedPart:
    """Restricted tables are settled first, and the others are then refitted around them."""
    free = form.parts[at]
    volume = fits.volume * free.covered(fits.predictors, len(fits.volume))
    counterparts = _counterparts(current, form.targets[at].perils)
    was = _current_tables(counterparts, judgement.restricted, fits)
    aims = _by_factors(free.scorer.tables)
    # A restricted scale is the same for every peril, unless the current tariff has one for each.
    scale_part = counterparts[0].name if len(counterparts) == 1 else ""

    def compared(factors: frozenset[str], aim: RatingTable | None, status: Status) -> Compared:
        name = (aim or was[factors]).name
        part = scale_part if status == "restricted" else free.name
        selection = judgement.selections.get((part, name), Selection(part=part, table=name))
        return compare(aim, was.get(factors), selection, status, fits.predictors, volume, current is not None)

    held: dict[frozenset[str], Compared] = {}
    for factors, table in (was | aims).items():
        if factors & (judgement.banned | judgement.derived) or table.name in judgement.banned:
            if factors in was and factors & judgement.restricted:
                raise InputError(f"The current table {table.name} cannot be both kept and banned. Free one.", "banned")
            banned = compared(factors, aims.get(factors), "banned")
            held[factors] = replace(banned, is_banned_by_name=table.name in judgement.banned)
        elif factors & judgement.restricted:
            is_kept = factors in was or len(factors) == 1
            held[factors] = compared(factors, aims.get(factors), "restricted" if is_kept else "banned")
    for name in sorted(judgement.restricted):
        factors = frozenset([name])
        if factors not in held:
            held[factors] = replace(compared(factors, _flat(name, fits.predictors), "restricted"), is_indicated=False)
        if current is None and not held[factors].typed:
            raise InputError(
                f"{name} is restricted, but there is no current tariff to take its scale from. Attach one, or give "
                "the scale in selections.",
                "restricted",
            )

    fitted = free
    if held:
        fixed = [table.selected for table in held.values() if table.is_rated]
        fitted = form.refitted(at, fixed, judgement.restricted | judgement.banned | judgement.derived, progress)
    refitted = _by_factors(fitted.scorer.tables)
    tables = [
        held.get(factors) or compared(factors, refitted.get(factors), "free")
        for factors in aims | refitted | was | held
    ]
    # One-way tables come first.
    tables.sort(key=lambda table: len(table.selected.axes))
    scorer = TariffScorer(base_rate=1.0, tables=[table.selected for table in tables if table.is_rated])
    part = free.model_copy(update={"scorer": scorer})
    current_base_rate = None
    if current and len(counterparts) == 1 and len(current.parts) == len(form.parts):
        to_these_bases = np.prod([table.current_at_base for table in tables])
        current_base_rate = float(counterparts[0].scorer.base_rate * to_these_bases)
    return SelectedPart(
        part=part, perils=form.targets[at].perils, tables=tables, indicated=fitted, current_base_rate=current_base_rate
    )


def _by_factors(tables: Sequence[RatingTable]) -> Tables:
    return {factors_of(table): table for table in tables}


def _flat(name: str, predictors: Predictors) -> RatingTable:
    predictor = predictors[name]
    if predictor.values is None:
        axis = Axis(coding=Coding(predictor=name), levels=list(predictor.levels))
    else:
        axis = banded_axis(name, (), has_missing=bool(np.isnan(predictor.values).any()))
    return RatingTable(axes=[axis], relativities=np.ones(len(axis.levels)))


def _counterparts(current: RatingTariff | None, perils: Sequence[str]) -> list[TariffPart]:
    """The current tariff's parts that are named for any of these perils, or else all its parts."""
    if current is None:
        return []
    wanted = set(map(squashed, perils))
    named = [part for part in current.parts if wanted & set(map(squashed, part.name.split(BETWEEN_PERILS)))]
    return named or current.parts


def _current_tables(parts: Sequence[TariffPart], restricted: frozenset[str], fits: Indicated) -> Tables:
    """Of several parts, their mean, weighted by their premium."""
    if not parts:
        return {}
    if len(parts) == 1:
        return _by_factors(parts[0].scorer.tables)
    volume = fits.sample_volume
    premiums = np.array([np.nansum(volume * part.rates(fits.sample, len(volume))) for part in parts])
    means = _by_factors(averaged([part.scorer.tables for part in parts], premiums / premiums.sum(), fits.predictors))
    for factors, mean in means.items():
        if not factors & restricted:
            continue
        tables = [_by_factors(part.scorer.tables).get(factors) for part in parts]
        for table in tables:
            ratios = mean.relativities / (restated(table, mean.axes, fits.predictors) if table else 1)
            if np.nanmax(ratios) > np.nanmin(ratios) * (1 + 1e-9):
                raise InputError(
                    f"The current scale of {mean.name} differs between {listing(part.name for part in parts)}. To keep "
                    "it, make the rating tables by peril, and name the current tariff's parts as the perils.",
                    "restricted",
                )
        means[factors] = next(table for table in tables if table)
    return means
