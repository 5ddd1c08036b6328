"""The pages of Explore: one-way and two-way rates, distributions and association."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.results import Chart, Column, Headline, Mark, Meaning, Metric, Page, Table, column, metric
from engine.data.predictors import Predictor
from engine.pricing.learners.describing import cramers_v, histogram_of, mean_square_between, rates_by_level
from engine.pricing.pages.long_factors import finished


@dataclass(frozen=True)
class Measure:
    """Something that adds up over rows, such as exposure or claims."""

    key: str
    title: str
    values: Array

    def totals(self, factor: Predictor) -> Column:
        """Its total at each level."""
        has_blanks = np.isnan(self.values.sum())
        sums = factor.totals(np.nan_to_num(self.values) if has_blanks else self.values)
        return column(self.key, self.title, "money", sums, sums.sum())


@dataclass(frozen=True)
class Rate:
    """The ratio of two measures' totals, which are named by their keys."""

    key: str
    title: str
    top: str
    bottom: str
    meaning: Meaning


RATES = (
    Rate("frequency", "Frequency", top="claims", bottom="exposure", meaning="rate"),
    Rate("severity", "Severity", top="amount", bottom="claims", meaning="money"),
    Rate("burning_cost", "Burning cost", top="amount", bottom="exposure", meaning="money"),
    Rate("loss_ratio", "Loss ratio", top="amount", bottom="premium", meaning="percent"),
)


@dataclass(frozen=True)
class Experience:
    """The measures that the data has, by key. Exposure is always among them."""

    measures: dict[str, Measure]

    def metrics(self) -> list[Metric]:
        """The totals and the rates of all the rows."""
        metrics = []
        for measure in self.measures.values():
            metrics.append(metric(measure.key, measure.title, "money", np.nansum(measure.values)))
        one_level = np.zeros(len(self.measures["exposure"].values), np.uint8)
        for rate in self._rates:
            metrics.append(metric(rate.key, rate.title, rate.meaning, self._by_level(rate, one_level, 1)[0]))
        return metrics

    def headlines(self) -> list[Headline]:
        """The exposure, and each rate that the data gives."""
        return [Headline(key="exposure"), *(Headline(key=rate.key) for rate in self._rates)]

    def one_way(self, predictor: Predictor, factor: Predictor) -> list[Page]:
        """Each rate, and the exposure, by the levels of the factor that shows a predictor."""
        pages = []
        for rate in self._rates:
            columns = [
                self.measures[rate.bottom].totals(factor),
                self.measures[rate.top].totals(factor),
                column("rate", rate.title, rate.meaning, self._by_level(rate, factor.codes, factor.size)),
            ]
            marks = [Mark(kind="bars", y=rate.bottom, backdrop=True), Mark(kind="line", y="rate")]
            pages.append(_one_way_page(rate.key, rate.title, predictor, factor, columns, marks))
        exposure = self.measures["exposure"]
        bars = [Mark(kind="bars", y=exposure.key)]
        pages.append(
            _one_way_page(exposure.title.lower(), exposure.title, predictor, factor, [exposure.totals(factor)], bars)
        )
        return pages

    def two_way(self, first: Predictor, second: Predictor) -> list[Page]:
        """Each rate, and the exposure, by the first factor with a series for each level of the second."""
        cells = first.codes.astype(int) * second.size + second.codes
        size = first.size * second.size
        pages = []
        for rate in self._rates:
            rates = self._by_level(rate, cells, size)
            pages.append(_two_way_page(rate.title, rate.meaning, rates, first, second, as_bars=False))
        exposures = np.bincount(cells, np.nan_to_num(self.measures["exposure"].values), size)
        pages.append(_two_way_page("Exposure", "money", exposures, first, second, as_bars=True))
        return pages

    @property
    def _rates(self) -> list[Rate]:
        return [rate for rate in RATES if rate.top in self.measures and rate.bottom in self.measures]

    def _by_level(self, rate: Rate, codes: Array, levels: int) -> Array:
        return rates_by_level(codes, levels, self.measures[rate.top].values, self.measures[rate.bottom].values)


def opening_on_strongest(one_way: list[Page]) -> list[Page]:
    """With the factor that the first rate varies most by as the answer."""
    strengths = {}
    for number, page in enumerate(one_way):
        table = page.tables[0]
        if page.tab == one_way[0].tab and table.has("rate"):
            _, volumes, *_ = table.columns
            rates = np.array(table["rate"].values, float)
            strengths[number] = mean_square_between(rates, np.array(volumes.values, float))
    strongest = max(strengths, key=strengths.__getitem__, default=None)
    return [page.as_answer() if number == strongest else page for number, page in enumerate(one_way)]


def _one_way_page(
    key: str, tab: str, predictor: Predictor, factor: Predictor, columns: list[Column], marks: list[Mark]
) -> Page:
    title = f"{tab} by {factor.name}"
    levels = column("level", factor.name, "text", factor.levels)
    table = Table(key=f"{key}:{factor.name}", title=title, columns=[levels, *columns])
    table = finished(table, predictor, factor, sort_by=columns[-1].key)
    chart = Chart(title=title, x="level", y_title=tab, marks=marks)
    return Page(tab=tab, name=factor.name, chart=chart, tables=[table])


def _two_way_page(
    measure: str, meaning: Meaning, values: Array, first: Predictor, second: Predictor, as_bars: bool
) -> Page:
    columns = [column("level", first.name, "text", first.levels)]
    marks = []
    for code, level in enumerate(second.levels):
        columns.append(column(f"level_{code}", level, meaning, values[code :: second.size]))
        marks.append(Mark(kind="bars" if as_bars else "line", y=f"level_{code}"))
    title = f"{measure} by {first.name} and {second.name}"
    table = Table(key=f"two_way:{measure}:{first.name}", title=title, columns=columns)
    chart = Chart(title=title, x="level", y_title=measure, marks=marks)
    return Page(tab="Two-way", name=f"{first.name}, {measure.lower()}", chart=chart, tables=[table])


def distribution_page(name: str, values: Array) -> Page:
    """The histogram of a column of numbers."""
    histogram = histogram_of(values)
    if histogram.is_banded:
        heading = f"{name}, from"
        labels = [f"{start:,.10g}" for start in histogram.values]
        labels[-1] += "+"
    else:
        heading = name
        labels = [f"{value:,.6g}" for value in histogram.values]
    columns = [
        column("value", heading, "text", labels),
        column("rows", "Rows", "count", histogram.counts, histogram.counts.sum()),
    ]
    chart = Chart(title=f"Distribution of {name}", x="value", y_title="Rows", marks=[Mark(kind="bars", y="rows")])
    table = Table(key=f"distribution:{name}", title=chart.title, columns=columns)
    return Page(tab="Distributions", name=name, chart=chart, tables=[table])


def association_page(factors: list[Predictor], weight: Array, progress: Progress) -> Page:
    """Cramér's V of every pair of factors."""
    firsts, seconds = np.tril_indices(len(factors), -1)
    pairs = [(factors[first], factors[second]) for first, second in zip(firsts, seconds, strict=True)]
    strengths = progress.map(lambda pair: cramers_v(*pair, weight), pairs)
    matrix = np.full((len(factors), len(factors)), np.nan)
    matrix[firsts, seconds] = strengths
    matrix[seconds, firsts] = strengths
    columns = [column("factor", "Factor", "text", [factor.name for factor in factors])]
    for number, factor in enumerate(factors):
        columns.append(column(f"factor_{number}", factor.name, "factor", matrix[number]))
    table = Table(
        key="association",
        title="Association between factors (Cramér's V, weighted by exposure: 0 is none and 1 is complete)",
        columns=columns,
        heat=[[0.0, *row] for row in np.nan_to_num(matrix).tolist()],
    )
    return Page(tab="Association", tables=[table])
