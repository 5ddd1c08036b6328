"""Current, indicated and selected relativities on the same cells, and against the same base.

selected = current + share * (indicated - current), unless it is typed
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.arrays import Array
from engine.core.recipe import Value
from engine.data.predictors import MISSING, band_labels
from engine.pricing.glm.terms import Predictors
from engine.pricing.tariff.band_labels import band_of
from engine.pricing.tariff.rating import Axis, RatingTable
from engine.pricing.tariff.refining import common_axis, known_values, restated

Status = Literal["free", "restricted", "banned"]
# What is shown of an indicated relativity is then all that there is of it.
DECIMALS = 4
# Only the noise of arithmetic lies beyond these.
EXACT_DECIMALS = 12
BETWEEN_SIDES = " / "


class Selection(Value):
    """The judgement laid over one table. A cell is named by its level, or in a two-way table `row / column`."""

    table: str
    # The peril, in a tariff by peril.
    part: str = ""
    # The cell that the typed relativities stand against.
    base: str | None = None
    relativities: dict[str, PositiveFloat] = {}
    reasons: dict[str, str] = {}
    # How much of the way from current to indicated the other cells go.
    share: float | None = Field(None, ge=0, le=1)
    share_reason: str = ""

    def __str__(self) -> str:
        said = []
        if self.share is not None:
            said.append(f"moved {self.share:.0%} of the way ({self.share_reason or 'no reason given'})")
        if self.relativities:
            said.append(f"{len(self.relativities):,} typed")
        return f"{self.part} {self.table}: {', '.join(said)}".strip()


@dataclass(frozen=True)
class Compared:
    """One table. Its arrays are by cell, and NaN where that tariff has no such level."""

    selected: RatingTable
    # None where the current tariff has no table of these factors.
    current: Array | None
    indicated: Array
    # What each cell would be if it were not typed.
    automatic: Array
    # By cell, the name that it was typed under.
    typed: dict[int, str]
    exposures: Array
    base: int
    status: Status
    # Whether the risk premium gave it a table.
    is_indicated: bool
    selection: Selection
    # The typed cells that the table no longer has.
    lapsed: list[str]
    # Whether the cell that they were typed against is still there.
    has_its_base: bool
    # Whether it was itself banned, and does not just follow a factor out.
    is_banned_by_name: bool = False
    # What the current tariff gave the base cell, before `current` was restated against it.
    current_at_base: float = 1.0

    @property
    def is_rated(self) -> bool:
        """Whether the tariff has this table."""
        return bool((self.selected.relativities != 1).any())


def cell_addresses(axes: Sequence[Axis]) -> list[str]:
    """Each cell's name, with bands spelled out so that they are found again when the table is cut differently."""
    sides = []
    for axis in axes:
        if axis.coding.edges is None:
            sides.append(axis.levels)
        else:
            sides.append([*band_labels(np.array(axis.coding.edges)), MISSING][: len(axis.levels)])
    return [BETWEEN_SIDES.join(cell) for cell in product(*sides)]


def _sides(name: str, count: int) -> list[str]:
    return name.split(BETWEEN_SIDES, count - 1) if count > 1 else [name]


def _levels_named(axis: Axis, label: str) -> Array:
    """Which of an axis's levels a label stands for: itself, or the bands within its range."""
    named: Array = np.array(axis.levels) == label
    band = band_of(label) if axis.is_banded and not named.any() else None
    if band is not None:
        starts = np.array([-np.inf, *(axis.coding.edges or ())])
        belows = np.append(starts[1:], np.inf)
        if band.is_value:
            named[: len(starts)] = (starts <= band.low) & (band.low < belows)
        else:
            named[: len(starts)] = (starts >= band.low) & (belows <= _below(band.high, band.high_end != "out"))
    return named


def _below(high: float, is_held: bool) -> float:
    """25-29 runs up to 30."""
    return high + 1 if is_held else high


def _cells_named(axes: Sequence[Axis], name: str) -> Array:
    labels = _sides(name, len(axes))
    if len(labels) < len(axes):
        return np.zeros(0, int)
    levels = [np.flatnonzero(_levels_named(axis, label)) for axis, label in zip(axes, labels, strict=True)]
    return np.ravel_multi_index(np.ix_(*levels), [len(axis.levels) for axis in axes]).ravel()


def _typed_edges(selection: Selection, side: int, sides: int, values: Array) -> set[float]:
    """The ends of the typed bands and of their base, which the table keeps. `values` are the book's."""
    edges: set[float] = set()
    cells = [_sides(name, sides) for name in (*selection.relativities, selection.base or "")]
    for label in {labels[side] for labels in cells if len(labels) == sides}:
        band = band_of(label)
        if band is not None and band.is_value:
            edges.update(edge for edge in (band.low, *values[values > band.low][:1].tolist()) if edge > values[0])
        elif band is not None:
            edges.update((band.low, _below(band.high, band.high_end != "out")))
    return edges - {-np.inf, np.inf}


def is_within(cell: str, typed: str) -> bool:
    """Whether a cell is one that was typed, or lies within its bands."""
    for label, outer_label in zip(cell.split(BETWEEN_SIDES), typed.split(BETWEEN_SIDES), strict=False):
        band = band_of(label)
        outer = band_of(outer_label)
        is_inside = band and outer and band.high_end == "out" and outer.low <= band.low and band.high <= outer.high
        is_its_value = (
            band and outer and outer.is_value and band.high_end == "out" and band.low <= outer.low < band.high
        )
        if label != outer_label and not is_inside and not is_its_value:
            return False
    return True


def compare(
    indicated: RatingTable | None,
    current: RatingTable | None,
    selection: Selection,
    status: Status,
    predictors: Predictors,
    volume: Array,
    has_current_tariff: bool,
) -> Compared:
    """Lay the two tables on common cells, and select. One that is absent is flat."""
    tables = [table for table in (indicated, current) if table is not None]
    axes = _axes(tables, selection, predictors)
    if status == "restricted" and current is not None:
        axes = [_as_listed(axis, current) for axis in axes]
    flat = RatingTable(axes=axes, relativities=np.ones(np.prod([len(axis.levels) for axis in axes])))
    exposures = flat.listed_exposures(predictors, volume)
    was = flat.relativities if current is None else restated(current, axes, predictors)
    aim = flat.relativities if indicated is None else restated(indicated, axes, predictors)

    is_in_both = ~np.isnan(was * aim)
    base = int(np.lexsort((-exposures, was != 1, exposures == 0, ~is_in_both))[0])
    stated_base = selection.base
    if stated_base is None and status == "restricted" and current is None:
        stated_base = next((name for name, value in selection.relativities.items() if value == 1), None)
    typed_base = [cell for cell in _cells_named(axes, stated_base or "") if is_in_both[cell]]
    if typed_base:
        base = int(max(typed_base, key=lambda cell: exposures[cell]))
    current_at_base = float(was[base])
    was = was / current_at_base
    aim = np.maximum((aim / aim[base]).round(DECIMALS), 10.0**-DECIMALS)

    if status == "banned":
        automatic = flat.relativities
    elif status == "restricted":
        # A typed scale with no current tariff behind it has only the indicated to fill its gaps.
        automatic = was if has_current_tariff else aim
    elif selection.share is None:
        automatic = aim
    elif selection.share == 0:
        automatic = was
    else:
        automatic = (was + selection.share * (aim - was)).round(EXACT_DECIMALS)
    # A level that only one of the tariffs has keeps that one's relativity.
    automatic = np.nan_to_num(np.where(np.isnan(automatic), np.fmax(was, aim), automatic), nan=1)

    selected = automatic.copy()
    typed = {}
    lapsed = []
    has_its_base = selection.base is None or bool(typed_base)
    for name, relativity in selection.relativities.items():
        cells = _cells_named(axes, name)
        if not len(cells) or not has_its_base:
            lapsed.append(name)
        elif status != "banned":
            selected[cells] = relativity
            typed.update(dict.fromkeys(cells.tolist(), name))
    return Compared(
        selected=flat.with_relativities(selected),
        current=None if current is None else was,
        indicated=aim,
        automatic=automatic,
        typed=typed,
        exposures=exposures,
        base=base,
        status=status,
        is_indicated=indicated is not None,
        selection=selection,
        lapsed=lapsed,
        has_its_base=has_its_base,
        current_at_base=current_at_base,
    )


def _axes(tables: Sequence[RatingTable], selection: Selection, predictors: Predictors) -> list[Axis]:
    names = [axis.name for axis in tables[0].axes]
    axes = []
    for side, name in enumerate(names):
        alike = [axis for table in tables for axis in table.axes if axis.name == name]
        predictor = predictors[name]
        edges = () if predictor.values is None else _typed_edges(selection, side, len(names), known_values(predictor))
        axes.append(common_axis(alike, predictor, edges))
    return axes


def _as_listed(axis: Axis, current: RatingTable) -> Axis:
    """Without the levels that the current table has no relativity for."""
    (listed,) = (side for side in current.axes if side.name == axis.name)
    if axis.is_banded:
        levels = [level for level in axis.levels if level != MISSING or MISSING in listed.levels]
        return axis.model_copy(update={"levels": levels})
    return listed
