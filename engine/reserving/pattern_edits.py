"""What a click or an entry on the development sheet does to the analyst's lists of choices."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from engine.core.errors import InputError
from engine.core.model import Edit
from engine.core.recipe import checked
from engine.core.results import Entry, Table
from engine.reserving.addresses import AtAge, Place
from engine.reserving.methods.choices import Average
from engine.reserving.pages.selection_rows import BENCHMARK, DEFAULT, SELECTED
from engine.reserving.selection import Benchmark, Pick, Struck, TypedTail, omitted_steps

# A link ratio's row and step.
Cell = tuple[int, int]


def _row_named(sheet: Table, name: str) -> list[Any]:
    """The values of a row beneath the ratios, for each step and the tail."""
    row = sheet["recipe"].values.index(name)
    return [column.values[row] for column in sheet.shown_columns[1:]]


def _pick(place: Place, step: int, **values: Any) -> Pick:
    return checked(Pick, {"age": place.ages[step]} | values).pinned(place)


def _by_step(picks: Sequence[Pick], sheet: Table, place: Place) -> dict[int, Pick]:
    """This triangle's picks. Those from another month end move to the sheet's ages, to be changed one by one."""
    shown = _row_named(sheet, SELECTED)
    by_step: dict[int, Pick] = {}
    for pick in picks:
        if not pick.is_in(place):
            continue
        for step in pick.steps(place):
            if not pick.is_carried(place):
                by_step[step] = pick
            elif step not in by_step:
                factor = shown[step] if pick.factor else None
                by_step[step] = _pick(
                    place, step, average=pick.average, factor=factor, reason=pick.reason, inherited=bool(factor)
                )
    return by_step


def _with_others(picks: Sequence[Pick], by_step: dict[int, Pick], place: Place) -> list[Pick]:
    return [*(pick for pick in picks if not pick.is_in(place)), *by_step.values()]


def clicked_averages(edit: Edit) -> dict[int, str]:
    """The name of the average that was clicked at each step that has one. A row's name stands for all its steps."""
    sheet = edit.page.tables[0]
    clicked = {}
    for row, position in edit.cells:
        name = sheet["recipe"].values[row] if sheet.has("recipe") else None
        if name not in (*get_args(Average), DEFAULT):
            continue
        for step, factor in enumerate(_row_named(sheet, str(name))):
            is_clicked = position in (0, step + 1)
            if is_clicked and factor is not None:
                clicked[step] = str(name)
    return clicked


def picks_after_click(picks: Sequence[Pick], edit: Edit, place: Place, default: str) -> list[Pick]:
    """Pick the clicked averages. Clicking those that are picked already, or the `default` one, drops the picks."""
    clicked = {step: name for step, name in clicked_averages(edit).items() if step < len(place.ages) - 1}
    if not clicked:
        return list(picks)
    by_step = _by_step(picks, edit.page.tables[0], place)
    picked_already = all(step in by_step and by_step[step].average == name for step, name in clicked.items())
    for step, name in clicked.items():
        by_step.pop(step, None)
        if not picked_already and name not in (default, DEFAULT):
            by_step[step] = _pick(place, step, average=name)
    return _with_others(picks, by_step, place)


def tails_after_click(tails: Sequence[TypedTail], edit: Edit, place: Place) -> list[TypedTail]:
    """Only the last close has a tail to click on."""
    name = clicked_averages(edit).get(len(place.ages) - 1)
    if name is None:
        return list(tails)
    return with_tail(tails, place, _row_named(edit.page.tables[0], name)[-1], "As at the last close")


def with_tail(tails: Sequence[TypedTail], place: Place, factor: Any, reason: str) -> list[TypedTail]:
    """With one triangle's tail typed. A factor of None goes back to the default."""
    others = [tail for tail in tails if not tail.is_in(place)]
    if factor is None:
        return others
    typed = checked(TypedTail, {"months": place.months[-1], "factor": factor, "reason": reason})
    return [*others, typed.pinned(place)]


def step_of(entry: Entry, place: Place) -> int:
    """The step that an entry was typed at. The tail's is the last age."""
    return place.months.index(entry.address["months"][0])


def typed_picks(picks: Sequence[Pick], entries: Sequence[Entry], sheet: Table, place: Place) -> list[Pick]:
    """Type factors, or go back to the default. An average or a carried factor that is only given a reason stays so."""
    if not entries:
        return list(picks)
    shown = _row_named(sheet, SELECTED)
    by_step = _by_step(picks, sheet, place)
    for entry in entries:
        step = step_of(entry, place)
        earlier = by_step.pop(step, None)
        if entry.value is None:
            continue
        if earlier and (earlier.average or earlier.inherited) and entry.value == shown[step]:
            by_step[step] = earlier.but(reason=entry.reason)
        else:
            by_step[step] = _pick(place, step, factor=entry.value, reason=entry.reason)
    return _with_others(picks, by_step, place)


def typed_benchmarks(benchmarks: Sequence[Benchmark], entries: Sequence[Entry], place: Place) -> list[Benchmark]:
    """Type a benchmark's factors and weights. It is then held at the sheet's own ages."""
    if not entries:
        return list(benchmarks)
    factors: list[Any] = [None] * len(place.months)
    weights: list[Any] = [0] * len(place.months)
    reason = ""
    for benchmark in benchmarks:
        if benchmark.is_in(place):
            blend = benchmark.at(np.array(place.months), place.origin_months)
            factors = [None if np.isnan(factor) else factor for factor in blend.factors.tolist()]
            weights = blend.weights.tolist()
            reason = benchmark.reason
    for entry in entries:
        if entry.address["sets"] == BENCHMARK:
            factors[step_of(entry, place)] = entry.value
        else:
            weights[step_of(entry, place)] = entry.value or 0
        if entry.value is not None:
            reason = entry.reason
    others = [benchmark for benchmark in benchmarks if not benchmark.is_in(place)]
    if not any(factors) and not any(weights):
        return others
    typed = checked(Benchmark, {"months": place.months, "factors": factors, "weights": weights, "reason": reason})
    return [*others, typed.pinned(place)]


def edited_omits(omits: Sequence[float | AtAge], edit: Edit, place: Place) -> list[float | AtAge]:
    """Leave the selected points out of the tail curve, and restore those of them that were left out."""
    # The rows beyond the triangle's ages hold only the curve.
    selected = {step for step in edit.rows if step < len(place.ages) - 1}
    kept = [omit for omit in omits if selected.isdisjoint(omitted_steps(omit, place))]
    touched = {step for omit in omits if omit not in kept for step in omitted_steps(omit, place)}
    return [*kept, *(AtAge(age=place.ages[step]).pinned(place) for step in sorted(selected ^ touched))]


def edited_strikes(strikes: Sequence[Struck], edit: Edit, place: Place) -> list[Struck]:
    """Strike out the selected ratios or a diagonal. Ratios that are all struck out already are restored."""
    if edit.tool == "restore":
        return [struck for struck in strikes if not struck.is_for(place)]
    known = _known_ratios(edit.page.tables[0], place)
    already_struck = list(dict.fromkeys(cell for struck in strikes for cell in struck.cells(place)))
    if edit.tool == "diagonal":
        if not already_struck:
            raise InputError("First strike out one ratio on the diagonal.", "struck")
        valuation = _valuation(already_struck[-1], place)
        chosen = [cell for cell in known if _valuation(cell, place) == valuation]
    else:
        # The first column holds the origins, and stands for the whole row.
        chosen = [(row, step) for row, step in known if (row, step + 1) in edit.cells or (row, 0) in edit.cells]
        if set(chosen) <= set(already_struck):
            others = [struck for struck in strikes if set(chosen).isdisjoint(struck.cells(place))]
            # One from another month end may cover a neighbour too, which stays struck out.
            return _with_struck(others, [cell for cell in already_struck if cell not in chosen], place)
    return _with_struck(strikes, chosen, place)


def _with_struck(strikes: Sequence[Struck], cells: list[Cell], place: Place) -> list[Struck]:
    already_struck = {cell for struck in strikes for cell in struck.cells(place)}
    new_cells = [cell for cell in cells if cell not in already_struck]
    return [
        *strikes,
        *(Struck(origin=place.origins[row], age=place.ages[step]).pinned(place) for row, step in new_cells),
    ]


def _known_ratios(sheet: Table, place: Place) -> list[Cell]:
    """The link ratios that the page shows."""
    origin_count = sheet.rows
    if sheet.has("recipe"):
        origin_count = sheet["recipe"].values.index("volume")
    ratios = np.array([column.values[:origin_count] for column in sheet.columns[1 : len(place.ages)]], float).T
    return [(row, step) for row, step in np.argwhere(~np.isnan(ratios)).tolist()]


def _valuation(cell: Cell, place: Place) -> float:
    """The month in which a link ratio's earlier amount is valued."""
    row, step = cell
    return place.starts[row] + place.months[step]
