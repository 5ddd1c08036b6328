"""What each tool on the pages of link ratios, factors and tails does to the analyst's list of choices."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from engine.core.errors import InputError
from engine.core.model import Edit
from engine.core.recipe import checked
from engine.reserving.addresses import AtAge, Place
from engine.reserving.methods.choices import Average
from engine.reserving.selection import Pick, Struck, TypedTail, omitted_step

# A link ratio's row and step.
Cell = tuple[int, int]


def edited_picks(picks: Sequence[Pick], edit: Edit, place: Place) -> list[Pick]:
    """Pick an average, type a factor, or go back to the default, at the selected steps."""
    edited = [pick for pick in picks if not (pick.is_for(place) and pick.step(place) in edit.rows)]
    if edit.tool == "unpick":
        return edited
    for step in edit.rows:
        values: dict[str, Any] = {"age": place.ages[step], "reason": edit.answers[-1]}
        if edit.tool == "type":
            values["factor"] = edit.answers[0]
        else:
            values["average"] = _selected_average(edit, step)
        edited.append(checked(Pick, values).pinned(place))
    return edited


def _selected_average(edit: Edit, step: int) -> str:
    selected_column = dict(edit.cells)[step]
    key = edit.page.tables[0].columns[selected_column].key
    if key not in get_args(Average):
        raise InputError("Select a cell in one of the columns of averages.", "picks")
    return key


def edited_tails(tails: Sequence[TypedTail], edit: Edit, place: Place) -> list[TypedTail]:
    """Type one triangle's tail. An empty answer goes back to the default."""
    factor, reason = edit.answers
    others = [tail for tail in tails if not tail.is_in(place)]
    if not factor:
        return others
    typed = checked(TypedTail, {"months": place.months[-1], "factor": factor, "reason": reason})
    return [*others, typed.pinned(place)]


def edited_omits(omits: Sequence[float | AtAge], edit: Edit, place: Place) -> list[float | AtAge]:
    """Leave the selected points out of the tail curve, and restore those of them that were left out."""
    # The rows beyond the triangle's ages hold only the curve.
    selected = {step for step in edit.rows if step < len(place.ages) - 1}
    already_omitted = {omitted_step(omit, place) for omit in omits}
    kept = [omit for omit in omits if omitted_step(omit, place) not in selected]
    added = [AtAge(age=place.ages[step]).pinned(place) for step in sorted(selected - already_omitted)]
    return [*kept, *added]


def edited_strikes(strikes: Sequence[Struck], edit: Edit, place: Place) -> list[Struck]:
    """Strike out the selected ratios or a diagonal. Ratios that are all struck out already are restored."""
    if edit.tool == "restore":
        return [struck for struck in strikes if not struck.is_for(place)]
    known = _known_ratios(edit)
    already_struck = list(dict.fromkeys(struck.cell(place) for struck in strikes if struck.is_in(place)))
    if edit.tool == "diagonal":
        if not already_struck:
            raise InputError("First strike out one ratio on the diagonal.", "struck")
        valuation = _valuation(already_struck[-1], place)
        chosen = [cell for cell in known if _valuation(cell, place) == valuation]
    else:
        # The first column holds the origins, and stands for the whole row.
        chosen = [(row, step) for row, step in known if (row, step + 1) in edit.cells or (row, 0) in edit.cells]
        if set(chosen) <= set(already_struck):
            return [struck for struck in strikes if not (struck.is_in(place) and struck.cell(place) in chosen)]
    edited = list(strikes)
    for row, step in chosen:
        if (row, step) not in already_struck:
            edited.append(Struck(origin=place.origins[row], age=place.ages[step]).pinned(place))
    return edited


def _known_ratios(edit: Edit) -> list[Cell]:
    """The link ratios that the page shows."""
    ratios = np.array([column.values for column in edit.page.tables[0].columns[1:]], float).T
    return [(row, step) for row, step in np.argwhere(~np.isnan(ratios)).tolist()]


def _valuation(cell: Cell, place: Place) -> float:
    """The month in which a link ratio's earlier amount is valued."""
    row, step = cell
    return place.starts[row] + place.months[step]
