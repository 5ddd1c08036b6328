import numpy as np

from engine.core.arrays import Array, ratio, tally
from engine.core.memory import require_memory
from engine.core.model import option
from engine.core.progress import THREADS, Progress
from engine.core.results import Chart, Column, Findings, Mark, Meaning, Page, Table, column, metric
from engine.data.portfolio import read_predictors
from engine.data.predictors import Predictor, banded, largest_levels
from engine.data.roles import measures, policy_column
from engine.data.summary import quality, summarise
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome

# Each measure is a ratio of two totals.
RATIOS: dict[str, tuple[str, str, Meaning]] = {
    "Frequency": ("Claims", "Exposure", "rate"),
    "Severity": ("Amount", "Claims", "money"),
    "Burning cost": ("Amount", "Exposure", "money"),
    "Loss ratio": ("Amount", "Premium", "percent"),
}
HISTOGRAM_BINS = 30
MOST_ASSOCIATED = 30


class Explore(Study):
    """The data before any model: one-way and two-way rates, distributions, association and quality.

    Use it before any model, to find errors and to see which factors matter.

    Lines are rates, and the grey bars behind them show how much data each rests on. One-way rates overstate factors
    that Association shows to be linked.
    """

    title = "Explore"
    starts_group = True
    menu = "Data"
    roles = ("exposure", "predictors")

    count: str | None = option(None, "Claim count", "Gives frequency and severity.", advanced=False, picks="column")
    amount: str | None = option(
        None, "Claim amount", "Gives severity and burning cost.", advanced=False, picks="column"
    )
    premium: str | None = option(None, "Premium", "Gives the loss ratio.", advanced=False, picks="column")
    by: str | None = option(
        None, "Two-way by", "A second factor to split every chart by.", advanced=False, picks="column"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        recipe, dataset, progress = inquiry.recipe, inquiry.dataset, inquiry.progress
        rows = len(dataset.frame)
        require_memory(rows * (45 + 10 * THREADS), self.title, rows, "Filter the rows")
        guessed, exposure = measures(dataset), recipe.roles.exposure
        named = {
            "Claims": (self.count or guessed.count, "count"),
            "Amount": (self.amount or guessed.amount, "amount"),
            "Premium": (self.premium or guessed.premium, "premium"),
        }
        parts = {"Exposure": dataset.numbers(exposure, "exposure") if exposure else np.ones(len(dataset.frame))}
        parts |= {part: dataset.numbers(name, role) for part, (name, role) in named.items() if name}
        ratios = {title: sides for title, sides in RATIOS.items() if set(sides[:2]) <= set(parts)}
        weight = np.fmax(parts["Exposure"], 0)

        def factor(name: str, most: int) -> Predictor:
            (predictor,) = read_predictors(dataset, (name,), recipe.data.categorical)
            return largest_levels(banded(predictor, weight, min(most, 20)), weight, most)

        factors = progress.map(lambda name: factor(name, 60), recipe.roles.predictors or (), "Factor")
        volume = "Exposure" if exposure else "Rows"
        pages = [
            page for own in progress.map(lambda each: _one_way(each, parts, ratios, volume), factors) for page in own
        ]
        if self.by:
            second = factor(dataset.find(self.by, "by"), 6)
            pages += [
                page for own in factors if own.name != second.name for page in _two_way(own, second, parts, ratios)
            ]
        for name in filter(dataset.is_number, dataset.names):
            progress.check()
            if name != policy_column(dataset) and not dataset.column(name).isna().all():
                pages.append(_distribution(name, dataset.numbers(name)))
        if len(factors) > 1:
            pages.append(_association(factors[:MOST_ASSOCIATED], weight, progress))
        pages.append(Page(tab="Quality", tables=[quality(dataset, exposure), summarise(dataset)]))
        totals = [
            metric(part.lower(), part if part != "Exposure" else volume, "money", np.nansum(values))
            for part, values in parts.items()
        ]
        rates = [
            metric(
                title.lower().replace(" ", "_"),
                title,
                meaning,
                _rates(np.zeros(rows, np.uint8), 1, parts[top], parts[bottom])[0],
            )
            for title, (top, bottom, meaning) in ratios.items()
        ]
        assumptions = [(f"{part} column", name) for part, (name, _) in named.items() if name]
        return Outcome(findings=Findings(metrics=totals + rates, pages=pages, assumptions=assumptions))


def _rates(codes: Array, size: int, top: Array, bottom: Array) -> Array:
    """Ratios of sums, over the rows where both are known."""
    if np.isnan(top.sum() + bottom.sum()):
        known = ~np.isnan(top + bottom)
        codes, top, bottom = codes[known], top[known], bottom[known]
    return ratio(tally(codes, top, size), tally(codes, bottom, size))


def _one_way(
    factor: Predictor, parts: dict[str, Array], ratios: dict[str, tuple[str, str, Meaning]], volume: str
) -> list[Page]:
    def total(part: str) -> Column:
        sums = factor.totals(np.nan_to_num(parts[part]) if np.isnan(parts[part].sum()) else parts[part])
        return column(part.lower(), volume if part == "Exposure" else part, "money", sums, sums.sum())

    def page(tab: str, columns: list[Column], marks: list[Mark]) -> Page:
        title = f"{tab} by {factor.name}"
        table = Table(key=f"{tab.lower().replace(' ', '_')}:{factor.name}", title=title, columns=[levels, *columns])
        return Page(
            tab=tab, name=factor.name, chart=Chart(title=title, x="level", y_title=tab, marks=marks), tables=[table]
        )

    levels, pages = column("level", factor.name, "text", factor.levels), []
    for title, (top, bottom, meaning) in ratios.items():
        rates = column("rate", title, meaning, _rates(factor.codes, factor.size, parts[top], parts[bottom]))
        marks = [Mark(kind="bars", y=bottom.lower(), backdrop=True), Mark(kind="line", y="rate")]
        pages.append(page(title, [total(bottom), total(top), rates], marks))
    return [*pages, page(volume, [total("Exposure")], [Mark(kind="bars", y="exposure")])]


def _two_way(
    first: Predictor, second: Predictor, parts: dict[str, Array], ratios: dict[str, tuple[str, str, Meaning]]
) -> list[Page]:
    codes, size = first.codes.astype(int) * second.size + second.codes, first.size * second.size
    figures: dict[str, tuple[Array, Meaning]] = {
        title: (_rates(codes, size, parts[top], parts[bottom]), meaning)
        for title, (top, bottom, meaning) in ratios.items()
    }
    figures["Exposure"] = np.bincount(codes, np.nan_to_num(parts["Exposure"]), size), "money"
    pages = []
    for measure, (values, meaning) in figures.items():
        series = [
            column(f"level_{at}", level, meaning, values[at :: second.size]) for at, level in enumerate(second.levels)
        ]
        title = f"{measure} by {first.name} and {second.name}"
        marks = [Mark(kind="bars" if measure == "Exposure" else "line", y=own.key) for own in series]
        table = Table(
            key=f"two_way:{measure}:{first.name}",
            title=title,
            columns=[column("level", first.name, "text", first.levels), *series],
        )
        chart = Chart(title=title, x="level", y_title=measure, marks=marks)
        pages.append(Page(tab="Two-way", name=f"{first.name}, {measure.lower()}", chart=chart, tables=[table]))
    return pages


def _distribution(name: str, values: Array) -> Page:
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    labels = [f"{value:,.6g}" for value in distinct[:HISTOGRAM_BINS]]
    if len(distinct) > HISTOGRAM_BINS:
        # A long tail would squeeze everything else into one bar, so the last bar is open.
        top = max(np.quantile(known[known != 0], 0.99), distinct[HISTOGRAM_BINS])
        rough = (top - distinct[0]) / HISTOGRAM_BINS
        unit = 10 ** np.floor(np.log10(rough))
        width = next(unit * step for step in (1, 2, 5, 10) if unit * step >= rough)
        first = np.floor(distinct[0] / width)
        counts = np.bincount((np.floor(np.minimum(known, top) / width + 1e-9) - first).astype(int))
        labels = [f"{(first + at) * width:,.10g}" for at in range(len(counts))]
        labels[-1] += "+"
    title, banding = f"Distribution of {name}", ", from" * (len(distinct) > HISTOGRAM_BINS)
    columns = [column("value", name + banding, "text", labels), column("rows", "Rows", "count", counts, counts.sum())]
    chart = Chart(title=title, x="value", y_title="Rows", marks=[Mark(kind="bars", y="rows")])
    return Page(
        tab="Distributions",
        name=name,
        chart=chart,
        tables=[Table(key=f"distribution:{name}", title=title, columns=columns)],
    )


def cramers_v(first: Predictor, second: Predictor, weight: Array) -> float:
    table = tally(first.codes.astype(np.int32) * second.size + second.codes, weight, first.size * second.size).reshape(
        first.size, -1
    )
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    freedom = min(np.count_nonzero(rows), np.count_nonzero(columns)) - 1
    phi_squared = np.nansum(ratio(table**2, np.outer(rows, columns))) - 1
    return float(np.sqrt(max(phi_squared, 0) / freedom)) if freedom > 0 else np.nan


def _association(factors: list[Predictor], weight: Array, progress: Progress) -> Page:
    pairs = [(first, second) for first in range(len(factors)) for second in range(first)]
    matrix = np.full((len(factors),) * 2, np.nan)
    for (first, second), value in zip(
        pairs, progress.map(lambda pair: cramers_v(factors[pair[0]], factors[pair[1]], weight), pairs), strict=True
    ):
        matrix[first, second] = matrix[second, first] = value
    columns = [column(f"factor_{at}", own.name, "factor", matrix[at]) for at, own in enumerate(factors)]
    table = Table(
        key="association",
        title="Association between factors (Cramér's V, weighted by exposure: 0 is none and 1 is complete)",
        columns=[column("factor", "Factor", "text", [own.name for own in factors]), *columns],
        heat=[[0.0, *row] for row in np.nan_to_num(matrix).tolist()],
    )
    return Page(tab="Association", tables=[table])
