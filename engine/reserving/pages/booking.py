"""The ultimates sheet, on which weights and ultimates are typed, and the split into case reserves and IBNR."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import (
    Chart,
    Column,
    Findings,
    Input,
    Mark,
    Note,
    Page,
    Table,
    cell,
    column,
    info,
    metric,
    ref,
    warning,
)
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.close.booked import ULTIMATE, WEIGHT
from engine.reserving.close.booking import UPDATES, Blend, Candidate
from engine.reserving.close.line import Line
from engine.reserving.close.other_methods import FREQUENCY_SEVERITY, OTHER_METHODS
from engine.reserving.pages.formulas import factor_formula, latest_ref, to_ultimate_ref, updated_formula
from engine.reserving.pages.frequency_severity import claims_times_severity
from engine.reserving.pages.grids import total_of

TAB = "Ultimates"
KEY = "methods"
# The methods that have a column without being asked for.
USUAL_METHODS = ("chain_ladder", "bf")
METHOD_TITLES = {"chain_ladder": "CL", "bf": "BF", "benktander": "Benktander", "expected": "Loss ratio"}
SPLIT_TITLES = {"case": "Case reserves", "ibnr": "IBNR", "unpaid": "Unpaid"}
BOOKED_TITLES = {"case": "Booked case reserves", "ibnr": "Booked IBNR", "unpaid": "Booked unpaid"}


def method_title(candidate: Candidate) -> str:
    """Short, for the head of a column."""
    if candidate.method in OTHER_METHODS:
        return OTHER_METHODS[candidate.method].title
    return f"{METHOD_TITLES[candidate.method]} {candidate.basis}".strip()


def shown_candidates(line: Line) -> list[Candidate]:
    """The usual ones, those that were asked for, and any that has a weight."""
    has_weight = np.asarray(line.blend.weights.any(axis=0))
    return [
        candidate
        for candidate, is_weighted in zip(line.blend.candidates, has_weight, strict=True)
        if is_weighted or candidate.method in USUAL_METHODS or candidate.key in line.added
    ]


def ultimates_page(line: Line) -> Page:
    """The methods' ultimates, their weights, and the ultimates that are booked."""
    triangle = line.triangle
    blend = line.blend
    shown = shown_candidates(line)
    shown_keys = [candidate.key for candidate in shown]
    rows = range(len(triangle.origins))
    reserves = blend.ultimates - triangle.latest
    reserve_formulas = [f"{ref(KEY, 'selected', row)}-{latest_ref(triangle, row)}" for row in rows]
    reserve = column("reserve", triangle.reserve_title, "money", reserves, reserves.sum())
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        *(_method_column(candidate) for candidate in shown),
        *(_weight_column(line, candidate) for candidate in shown),
        _weighted_column(blend, shown),
        *_floor_columns(line),
        _selected_column(line),
        reserve.live([*reserve_formulas, total_of("reserve", KEY)]),
        column("reason", "Reason", "text", [_reason(line, row) for row in rows]),
        *(_method_column(other).hidden() for other in blend.candidates if other.key not in shown_keys),
        *(_gap_column(candidate, blend) for candidate in shown),
    ]
    marks = [Mark(kind="bars", y=f"gap_{key}") for key in shown_keys]
    chart = Chart(title="Each method less the selected ultimate", x="origin", y_title="Gap", marks=marks)
    title = "Chain ladder (CL), Bornhuetter-Ferguson (BF), and the % weight on each"
    if np.isfinite(blend.floors).any():
        title += ". The floor is the lower of reported and CL reported"
    table = Table(key=KEY, title=title, columns=columns, struck=_overridden_cells(blend, shown, columns))
    return Page(tab=TAB, name="Selection", chart=chart, tables=[placed(table, triangle)])


def _method_column(candidate: Candidate) -> Column:
    known = np.isfinite(candidate.ultimates)
    formulas = [_method_formula(candidate, row) if is_known else None for row, is_known in enumerate(known)]
    total = total_of(candidate.key, KEY) if known.all() else None
    plain = column(candidate.key, method_title(candidate), "money", candidate.ultimates, candidate.ultimates.sum())
    return plain.live([*formulas, total])


def _gap_column(candidate: Candidate, blend: Blend) -> Column:
    """For the chart, on which the ultimates themselves would lie on top of each other."""
    formulas = [
        f"{ref(KEY, candidate.key, row)}-{ref(KEY, 'selected', row)}" if is_known else None
        for row, is_known in enumerate(np.isfinite(candidate.ultimates))
    ]
    gaps = candidate.ultimates - blend.ultimates
    return (
        column(f"gap_{candidate.key}", f"{method_title(candidate)} less selected", "money", gaps)
        .live(formulas)
        .hidden()
    )


def _method_formula(candidate: Candidate, row: int) -> str:
    maturity = candidate.maturity
    triangle = maturity.triangle
    if candidate.at_last_age is not None:
        at_last_age = repr(float(candidate.at_last_age[row]))
        if candidate.method == FREQUENCY_SEVERITY:
            at_last_age = claims_times_severity(row)
        tail = to_ultimate_ref(triangle, len(triangle.ages) - 1)
        with_tail = f"{at_last_age}*{tail}*{float(maturity.covered[row])!r}"
        return f"MAX({with_tail},{latest_ref(triangle, row)})" if maturity.floored[row] else with_tail
    if candidate.method == "chain_ladder":
        return f"{latest_ref(triangle, row)}*{factor_formula(maturity, row)}"
    a_priori = ref("priors", "prior", row)
    if candidate.method == "expected":
        return a_priori
    return updated_formula(maturity, row, a_priori, UPDATES[candidate.method])


def _weight_key(candidate: Candidate) -> str:
    return f"weight_{candidate.key}"


def _weight_column(line: Line, candidate: Candidate) -> Column:
    """A method with no ultimate for an origin takes no weight there."""
    triangle = line.triangle
    weights: list[float | None] = []
    inputs: list[Input | None] = []
    for row, origin in enumerate(triangle.origins):
        if not np.isfinite(candidate.ultimates[row]):
            weights.append(None)
            inputs.append(None)
            continue
        choice = line.chosen.get(row)
        weights.append(line.blend.weightings[row].weights.get(candidate.key, 0.0))
        field = Input(
            address={"sets": WEIGHT, "segment": triangle.segment, "origin": origin, "method": candidate.key},
            changed=choice is not None and candidate.key in choice.weights,
            old=line.defaults[row].weights.get(candidate.key, 0.0),
            reason=choice.reason if choice else "",
            at_least=0,
            at_most=1,
        )
        inputs.append(field)
    # Short, so that the usual sheet fits a small screen.
    title = f"% {method_title(candidate)}".replace("reported", "rep.")
    return column(_weight_key(candidate), title, "percent", weights).typed(inputs)


def _weighted_column(blend: Blend, shown: list[Candidate]) -> Column:
    """Blank for an origin that no method applies to."""
    has_weights = np.asarray(blend.weights.any(axis=1))
    weighted = np.where(has_weights, blend.weighted, np.nan)
    formulas = [_weighted_formula(shown, row) if known else None for row, known in enumerate(np.isfinite(weighted))]
    total = total_of("weighted", KEY) if np.isfinite(weighted).all() else None
    return column("weighted", "Weighted", "money", weighted, weighted.sum()).live([*formulas, total])


def _floor_columns(line: Line) -> list[Column]:
    """One, if any origin has a floor."""
    floors = line.blend.floors
    if np.isnan(floors).all():
        return []
    reported = line.triangle.need("reported")
    formulas = [
        f"MIN({latest_ref(reported, row)},{ref(KEY, 'chain_ladder_reported', row)})" if has_floor else None
        for row, has_floor in enumerate(np.isfinite(floors))
    ]
    return [column("floor", "Floor", "money", floors).live(formulas)]


def _overridden_cells(blend: Blend, shown: list[Candidate], columns: list[Column]) -> list[tuple[int, int]]:
    """The row and column of each figure that a typed ultimate puts out of use."""
    keys = {"weighted", "floor", *map(_weight_key, shown)}
    positions = [position for position, shown_column in enumerate(columns) if shown_column.key in keys]
    rows = [row for row, weighting in enumerate(blend.weightings) if weighting.typed_ultimate is not None]
    return [(row, position) for row in rows for position in positions if columns[position].values[row] is not None]


def _selected_column(line: Line) -> Column:
    triangle = line.triangle
    blend = line.blend
    untyped = blend.untyped
    inputs = []
    formulas = []
    for row, origin in enumerate(triangle.origins):
        is_typed = blend.weightings[row].typed_ultimate is not None
        field = Input(
            address={"sets": ULTIMATE, "segment": triangle.segment, "origin": origin},
            changed=is_typed and row in line.chosen,
            old=cell(untyped[row] if blend.weightings[row].weights else line.defaults[row].typed_ultimate),
            reason=line.chosen[row].reason if row in line.chosen else "",
        )
        inputs.append(field)
        formulas.append(None if is_typed else _selected_formula(blend, row))
    selected = column("selected", "Selected", "money", blend.ultimates, blend.ultimates.sum())
    return selected.live([*formulas, total_of("selected", KEY)]).typed(inputs)


def _weighted_formula(shown: list[Candidate], row: int) -> str:
    """It divides by the sum of the weights, so that one can be changed in the workbook."""
    known = [candidate for candidate in shown if np.isfinite(candidate.ultimates[row])]
    weights = [ref(KEY, _weight_key(candidate), row) for candidate in known]
    terms = [f"{weight}*{ref(KEY, candidate.key, row)}" for weight, candidate in zip(weights, known, strict=True)]
    return f"({'+'.join(terms)})/({'+'.join(weights)})"


def _selected_formula(blend: Blend, row: int) -> str:
    weighted = ref(KEY, "weighted", row)
    if np.isnan(blend.floors[row]):
        return weighted
    return f"MAX({weighted},{ref(KEY, 'floor', row)})"


def _reason(line: Line, row: int) -> str | None:
    """The analyst's, or else the default's in a few words."""
    blend = line.blend
    weighting = blend.weightings[row]
    if row in line.chosen:
        return weighting.reason or ("Typed weights" if weighting.typed_ultimate is None else "Typed ultimate")
    if blend.is_raised[row] and weighting.typed_ultimate is None:
        is_reported = blend.floors[row] == line.triangle.need("reported").latest[row]
        return "Floor: reported" if is_reported else "Floor: CL reported"
    if weighting.reason:
        return weighting.reason[0].upper() + weighting.reason[1:]
    return _maturity_in_words(line, row) if line.weighs_evidence else None


def _maturity_in_words(line: Line, row: int) -> str | None:
    """By the main triangle's selected pattern. It is never rounded to 100% while development is left."""
    triangle = line.triangle
    to_ultimate = line.developments[0].to_ultimate[triangle.latest_age[row]]
    if not to_ultimate > 0:
        return None
    percent = round(100 / to_ultimate)
    share = "over 99%" if percent == 100 and to_ultimate > 1 else f"{percent}%"
    measure = triangle.basis if len(line.developments) > 1 else ""
    return f"{measure} {share} developed".strip().capitalize()


def line_notes(line: Line) -> list[Note]:
    """The methods that are left out, of one origin or of the sheet. The analyst's own choices need no warning."""
    rows_by_reason: dict[str, list[int]] = {}
    for row, default in enumerate(line.defaults):
        if default.reason and row not in line.chosen:
            rows_by_reason.setdefault(default.reason, []).append(row)
    notes = []
    for reason, rows in rows_by_reason.items():
        text = f"For origin {listing(line.triangle.origins[row] for row in rows)} {reason}."
        notes.append(warning(text) if line.is_material(rows) else info(text))
    for key, refusal in line.refusals.items():
        notes.append(warning(f"{OTHER_METHODS[key].title} has no column. {refusal}"))
    return notes


def split_findings(triangle: Triangle, split: dict[str, Array]) -> Findings:
    """Its page and its totals, where there is a split."""
    if not split:
        return Findings()
    rows = range(len(triangle.origins))
    paid = [latest_ref(triangle.need("paid"), row) for row in rows]
    reported = [latest_ref(triangle.need("reported"), row) for row in rows]
    selected = [ref(KEY, "selected", row) for row in rows]
    formulas = {
        "case": [f"{reported[row]}-{paid[row]}" for row in rows],
        "ibnr": [f"{selected[row]}-{reported[row]}" for row in rows],
        "unpaid": [f"{selected[row]}-{paid[row]}" for row in rows],
    }
    columns = [column("origin", "Origin", "text", triangle.origins)]
    paid_amounts = triangle.need("paid").latest
    ultimates = paid_amounts + split["unpaid"]
    columns += [
        column("selected", "Selected", "money", ultimates, ultimates.sum()).live(
            [*selected, total_of("selected", "booked")]
        ),
        column("paid", "Paid", "money", paid_amounts, paid_amounts.sum()).live([*paid, total_of("paid", "booked")]),
    ]
    metrics = []
    for key, title in SPLIT_TITLES.items():
        total = split[key].sum()
        total_formula = total_of(key, "booked")
        columns.append(column(key, title, "money", split[key], total).live([*formulas[key], total_formula]))
        metrics.append(metric(key, BOOKED_TITLES[key], "money", total, total_formula))
    chart = Chart(
        title="Unpaid, as case reserves and IBNR",
        x="origin",
        y_title="Amount",
        marks=[Mark(kind="bars", y="case"), Mark(kind="bars", y="ibnr")],
    )
    table = Table(key="booked", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab=TAB, name="Case and IBNR", chart=chart, tables=[table])])
