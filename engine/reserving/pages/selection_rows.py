"""The rows beneath a development sheet's link ratios: the averages, a benchmark, and what is selected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Address, Cell, Input, cell, ref
from engine.reserving.methods.choices import Average, Choices
from engine.reserving.methods.development import USUAL_WINDOW, Averaged, Development
from engine.reserving.pages.formulas import to_ultimate_ref
from engine.reserving.pages.grids import cell_ref
from engine.reserving.shares import HIGHEST_TAIL, LOWEST_TAIL

# What each row is. Those that are typed into are also the "sets" of their addresses.
DEFAULT = "default"
LAST_CLOSE: Average = "last_quarter"
BENCHMARK = "benchmark"
WEIGHT = "benchmark_weight"
SELECTED = "selected_factor"
SOURCE = "source"
TO_ULTIMATE = "to_ultimate"
OWN_AVERAGES: tuple[Average, ...] = ("volume", "simple", "last_n", "without_high_low")
TITLES = {
    "volume": "Volume",
    "simple": "Simple",
    "last_n": "Last {}",
    "without_high_low": "Ex hi-lo",
    LAST_CLOSE: "Last close",
    DEFAULT: "Default",
}
CURVE_TITLES = {"none": "None", "exponential": "Curve", "inverse_power": "Curve", "weibull": "Curve"}


@dataclass(frozen=True)
class Row:
    """A value for each step and the tail. Formulas and inputs are by step."""

    title: str
    values: Sequence[Cell]
    formulas: dict[int, str] = field(default_factory=dict)
    inputs: dict[int, Input] = field(default_factory=dict)


@dataclass(frozen=True)
class SheetLayout:
    """The key of a sheet's table and those of its steps, how many origins it has, and the rows beneath them."""

    table: str
    columns: list[str]
    origins: int
    rows: list[str]

    @classmethod
    def of(cls, development: Development, columns: list[str]) -> "SheetLayout":
        """The newest origins are left off if they have no ratio yet."""
        rows: list[str] = [*OWN_AVERAGES]
        if default_row(development.choices) == DEFAULT:
            rows.append(DEFAULT)
        if development.prior is not None:
            rows.append(LAST_CLOSE)
        with_ratios = np.flatnonzero(development.ratios.known.any(axis=1))
        return cls(
            table=f"link_ratios{development.triangle.tag}",
            columns=columns,
            origins=int(with_ratios.max(initial=0)) + 1,
            rows=[*rows, BENCHMARK, WEIGHT, SELECTED, SOURCE, TO_ULTIMATE],
        )

    def row(self, name: str) -> int:
        """The position of a row beneath the ratios."""
        return self.origins + self.rows.index(name)

    def ref(self, name: str, step: int) -> str:
        """One of its cells, in a formula."""
        return ref(self.table, self.columns[step], self.row(name))


def default_row(choices: Choices) -> str:
    """The row that holds the average which the form asks for."""
    if not choices.last and not choices.drop_high_low:
        return choices.average
    if choices.average == "simple" or (choices.last and choices.drop_high_low):
        return DEFAULT
    return "last_n" if choices.last else "without_high_low"


def selection_rows(development: Development, layout: SheetLayout, with_formulas: bool) -> list[Row]:
    """In the layout's order."""
    choices = development.choices
    ratios = development.ratios
    averages: dict[str, Averaged] = {name: ratios.named_average(name, choices.last, None) for name in OWN_AVERAGES}
    if DEFAULT in layout.rows:
        used = ratios.used(choices.last, choices.drop_high_low)
        averages[DEFAULT] = Averaged(factors=ratios.average(used, choices.average == "simple"), used=used)

    rows = {}
    for name, average in averages.items():
        is_simple = name == "simple" or (name == DEFAULT and choices.average == "simple")
        formulas = _average_formulas(development, layout, average, is_simple) if with_formulas else {}
        rows[name] = Row(_title(name, choices), [*average.factors.tolist(), None], formulas)
    if development.prior is not None:
        rows[LAST_CLOSE] = Row(TITLES[LAST_CLOSE], [*development.prior.tolist(), development.prior_tail])
    rows[BENCHMARK], rows[WEIGHT] = _benchmark_rows(development)
    rows[SELECTED] = _selected_row(development, layout)
    steps = range(len(layout.columns))
    rows[SOURCE] = Row("Taken from", [*(_source(development, step) for step in steps[:-1]), tail_source(development)])
    to_ultimate_formulas = {step: to_ultimate_ref(development.triangle, step) for step in steps}
    rows[TO_ULTIMATE] = Row("To ultimate", development.to_ultimate.tolist(), to_ultimate_formulas)
    return [rows[name] for name in layout.rows]


def _title(name: str, choices: Choices) -> str:
    return TITLES[name].format(choices.last or USUAL_WINDOW)


def _address(development: Development, sets: str, step: int) -> Address:
    """The tail is known by its one age, and a factor by its two."""
    triangle = development.triangle
    return {
        "sets": sets,
        "segment": triangle.segment,
        "measure": triangle.paired or triangle.basis,
        "months": triangle.months[step : step + 2].tolist(),
    }


def _benchmark_rows(development: Development) -> tuple[Row, Row]:
    """Its factors and their weights."""
    benchmark = development.choices.benchmark
    count = len(development.triangle.ages)
    factors: list[Cell] = [None] * count
    weights: list[Cell] = [None] * count
    reason = ""
    if benchmark is not None:
        factors = [cell(factor) for factor in benchmark.factors]
        weights = [weight or None for weight in benchmark.weights.tolist()]
        reason = benchmark.reason
    factor_inputs = {}
    weight_inputs = {}
    for step in range(count):
        factor_inputs[step] = Input(
            address=_address(development, BENCHMARK, step), changed=factors[step] is not None, reason=reason, above=0
        )
        weight_inputs[step] = Input(
            address=_address(development, WEIGHT, step),
            kind="share",
            changed=weights[step] is not None,
            reason=reason,
            at_least=0,
            at_most=1,
        )
    return Row("Benchmark", factors, inputs=factor_inputs), Row("Its weight", weights, inputs=weight_inputs)


def _selected_row(development: Development, layout: SheetLayout) -> Row:
    choices = development.choices
    inputs = {}
    for step, default in enumerate(development.default_factors.tolist()):
        pick = choices.picks.get(step)
        inputs[step] = Input(
            address=_address(development, SELECTED, step),
            changed=pick is not None or step in choices.span_reasons,
            old=cell(default),
            reason=pick.reason if pick else choices.span_reasons.get(step, ""),
            above=0,
        )
    tail_step = len(development.factors)
    inputs[tail_step] = Input(
        address=_address(development, SELECTED, tail_step),
        changed=choices.typed_tail is not None,
        old=cell(development.default_tail),
        reason=choices.typed_tail.reason if choices.typed_tail else "",
        at_least=LOWEST_TAIL,
        at_most=HIGHEST_TAIL,
    )
    formulas = {}
    for step in range(tail_step + 1):
        if formula := _selected_formula(development, layout, step):
            formulas[step] = formula if choices.decimals is None else f"ROUND({formula},{choices.decimals})"
    return Row("Selected", [*development.factors.tolist(), development.tail.factor], formulas, inputs)


def _is_blended(choices: Choices, step: int) -> bool:
    return choices.benchmark is not None and bool(choices.benchmark.counts[step])


def _source(development: Development, step: int) -> str:
    choices = development.choices
    if pick := choices.picks.get(step):
        if pick.inherited:
            return "Carried"
        return "Typed" if pick.factor else _title(pick.average or "volume", choices)
    if step in choices.span_reasons:
        return "Carried"
    return "Blend" if _is_blended(choices, step) else _title(default_row(choices), choices)


def tail_source(development: Development) -> str:
    """Where the tail came from, in a word."""
    choices = development.choices
    if choices.typed_tail:
        return "Typed" if choices.typed_tail.months == development.triangle.months[-1] else "Carried"
    if _is_blended(choices, -1):
        return "Blend"
    if choices.tail_factor:
        return "Proposed" if choices.tail_reason else "Settings"
    return CURVE_TITLES[choices.tail]


def _selected_formula(development: Development, layout: SheetLayout, step: int) -> str | None:
    """None for a figure that is typed, or that the workbook cannot work out."""
    choices = development.choices
    if step == len(development.factors):
        if choices.typed_tail or not _is_blended(choices, step):
            return None
        return _blend_formula(layout, step, repr(development.unblended_tail))
    if np.isnan(development.factors[step]):
        return None
    if pick := choices.picks.get(step):
        return None if pick.factor else layout.ref(pick.average or "volume", step)
    is_averaged = development.used[:, step].any() and np.isfinite(development.averages[step])
    if step in choices.span_reasons or development.silent[step] or not is_averaged:
        return None
    return _blend_formula(layout, step, layout.ref(default_row(choices), step))


def _blend_formula(layout: SheetLayout, step: int, average: str) -> str:
    """`BenchmarkBlend.blended`, so that a benchmark can be typed into the workbook too."""
    benchmark = layout.ref(BENCHMARK, step)
    return f"{average}+IF(ISNUMBER({benchmark}),N({layout.ref(WEIGHT, step)})*({benchmark}-{average}),0)"


def _average_formulas(
    development: Development, layout: SheetLayout, average: Averaged, is_simple: bool
) -> dict[int, str]:
    triangle = development.triangle
    formulas = {}
    for step in np.flatnonzero(np.isfinite(average.factors)).tolist():
        used = average.used[:, step]
        if is_simple:
            runs = _runs(used & ~np.isnan(development.ratios.values[:, step]))
            ratios = ",".join(ref(layout.table, layout.columns[step], first, last) for first, last in runs)
            formulas[step] = f"AVERAGE({ratios})"
        else:
            runs = _runs(used)
            later = ",".join(cell_ref(triangle, first, step + 1, last) for first, last in runs)
            earlier = ",".join(cell_ref(triangle, first, step, last) for first, last in runs)
            formulas[step] = f"SUM({later})/SUM({earlier})"
    return formulas


def _runs(used: Array) -> list[tuple[int, int]]:
    """The first and last row of each unbroken run of rows that are used."""
    flags = used.tolist()
    runs = []
    for is_used, run in groupby(range(len(flags)), key=flags.__getitem__):
        if is_used:
            rows = list(run)
            runs.append((rows[0], rows[-1]))
    return runs
