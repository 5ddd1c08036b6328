"""The impact on each customer: who moves, by how much, and through which factors."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import counted
from engine.core.results import Chart, Column, Findings, Mark, Page, Table, column, info, metric
from engine.data.predictors import Predictor, banded, largest_levels, of_column
from engine.pricing.glm.terms import Predictors
from engine.pricing.pages.long_factors import MOST_LEVELS, sorted_if_long
from engine.pricing.review.priced_book import PricedBook
from engine.pricing.tariff.attribution import Attribution, attribute, departures
from engine.pricing.tariff.dislocation import change_bands, fitting_edges
from engine.pricing.tariff.rating_tariff import RatingTariff

TAB = "Impact"
# How many of the largest rises are listed, and as many falls.
MOVERS = 25
# A change smaller than this share is rounding.
LEAST_CHANGE = 1e-9
RENEWAL_BARS = Mark(kind="bars", y="rows", backdrop=True)


def impact_findings(
    book: PricedBook, current: RatingTariff | None, current_factors: Predictors, tried: Sequence[str] = ()
) -> Findings:
    """The Impact tab, on the renewals that have a current premium.

    `current_factors` are those that `current` reads. Each column that was `tried` has a page too, rated or not.
    """
    rows = book.compared_rows
    if not len(rows):
        return Findings(pages=[_spread_page(book)])
    change = book.prices.final[rows] / book.risks.current[rows] - 1
    findings = Findings(
        pages=[_distribution_page(book, rows)],
        metrics=[
            metric("paying_more", "Renewals that pay more", "percent", (change > LEAST_CHANGE).mean()),
            metric("largest_rise", "Highest change", "percent", change.max()),
            metric("largest_fall", "Lowest change", "percent", change.min()),
        ],
    )
    causes: dict[str, Array] = {}
    if current is not None:
        explained = rows[current.rates(current_factors, len(book.order))[rows] > 0]
        explained = explained[(np.minimum(book.risks.current, book.prices.final) > book.risks.passed)[explained]]
        if len(explained):
            causes = _causes(book, _attribution(book, current, current_factors, explained), explained)
            findings += Findings(pages=[_causes_page(book, causes, explained)])
        if len(explained) < len(rows):
            lacking = counted(len(rows) - len(explained), "renewal")
            findings += Findings(
                notes=[info(f"The current tariff has no price for {lacking}, so no causes are given.")]
            )
    pages = [_movers_page(book, causes, rows)]
    factors = {name: current_factors[name] for name in (current.factors if current else ())}
    factors |= {name: book.predictors[name] for name in book.tariff.factors}
    for name in tried:
        if name not in factors and book.dataset.has(name):
            factors[name] = of_column(name, book.dataset.stored(name), as_categories=False)
    pages += [_factor_page(book, predictor, rows) for predictor in factors.values()]
    return findings + Findings(pages=pages)


def _is_limited(book: PricedBook) -> bool:
    return book.rules.max_increase is not None or book.rules.max_decrease is not None


def _distribution_page(book: PricedBook, rows: Array) -> Page:
    current = book.risks.current[rows]
    edges = fitting_edges(book.prices.final[rows] / current - 1, book.prices.with_minimum[rows] / current - 1)
    after = change_bands(book.prices.final[rows], current, edges)
    before = change_bands(book.prices.with_minimum[rows], current, edges)
    band, renewals, *amounts = _summary(book, after, rows, "Change in premium")
    marks = [Mark(kind="bars", y="rows")]
    if _is_limited(book):
        uncapped = column("rows_before", "Before the caps", "count", before.totals(), len(rows))
        columns = [band, uncapped, renewals.model_copy(update={"title": "After the caps"}), *amounts]
        marks.insert(0, Mark(kind="bars", y="rows_before"))
    else:
        columns = [band, renewals, *amounts]
    title = "Renewals by their change in premium"
    chart = Chart(title=title, x="band", y_title="Renewals", marks=marks)
    table = Table(key="renewal_changes", title=title, columns=columns)
    return Page(tab=TAB, name="Who moves", chart=chart, tables=[table]).as_answer()


def _summary(book: PricedBook, bands: Predictor, rows: Array, title: str) -> list[Column]:
    """Both premiums and their loss ratios, by the `bands` of some `rows`."""
    current = bands.totals(book.risks.current[rows])
    price = bands.totals(book.prices.final[rows])
    uncapped = bands.totals(book.prices.with_minimum[rows])
    claims = bands.totals(book.claims[rows])
    # The claims are those of the covers under review.
    passed = bands.totals(book.risks.row_passed[rows])

    def share(key: str, title: str, top: Array, bottom: Array, less: float = 0) -> Column:
        return column(key, title, "percent", ratio(top, bottom) - less, top.sum() / bottom.sum() - less)

    columns = [
        column("band", title, "text", bands.levels),
        column("rows", "Renewals", "count", bands.totals(), len(rows)),
        column("current", "Current premium", "money", current, current.sum()),
        column("price", "New premium", "money", price, price.sum()),
    ]
    if _is_limited(book):
        columns.append(share("uncapped_change", "Uncapped change", uncapped, current, less=1))
    return [
        *columns,
        share("change", "Change", price, current, less=1),
        share("current_loss_ratio", "Current loss ratio", claims, current - passed),
        share("loss_ratio", "New loss ratio", claims, price - passed),
    ]


def _factor_page(book: PricedBook, predictor: Predictor, rows: Array) -> Page:
    term = book.risks.term[rows]
    bands = largest_levels(banded(predictor.take(rows), term), term, MOST_LEVELS)
    title = f"Change by {predictor.name}"
    table = Table(key=f"renewal_changes:{predictor.name}", title=title, columns=_summary(book, bands, rows, bands.name))
    marks = [RENEWAL_BARS, Mark(kind="points", y="change")]
    if _is_limited(book):
        marks.append(Mark(kind="crosses", y="uncapped_change"))
    chart = Chart(title=title, x="band", y_title="Change in premium", marks=marks)
    return Page(tab=TAB, name=f"By {predictor.name}", chart=chart, tables=[sorted_if_long(table, "change")])


def _attribution(book: PricedBook, current: RatingTariff, current_factors: Predictors, rows: Array) -> Attribution:
    def of_rows(predictors: Predictors) -> Predictors:
        return {name: predictor.take(rows) for name, predictor in predictors.items()}

    risks = book.risks.take(rows)
    new = departures(book.charged, of_rows(book.predictors), risks.term)
    old = departures(current, of_rows(current_factors), risks.term)
    return attribute(new, old, risks.term, risks.current - risks.passed, book.prices.final[rows] - risks.passed)


def _causes(book: PricedBook, attribution: Attribution, rows: Array) -> dict[str, Array]:
    """Each cause's amount on every row of the book, with the factors that move most first."""
    factors = sorted(attribution.by_factor.items(), key=lambda factor: -np.abs(factor[1]).sum())
    minimum = (book.prices.with_minimum - book.prices.tariff_premium)[rows]
    caps = (book.prices.capped - book.prices.with_minimum)[rows]
    named = [
        ("Overall level", attribution.overall),
        *factors,
        ("Fixed amount", attribution.fixed),
        ("Off the current tariff", attribution.off_tariff),
        ("Minimum", minimum),
        ("Caps", caps),
        ("Rounding", attribution.limits - minimum - caps),
    ]
    causes = {}
    for name, amounts in named:
        if name not in attribution.by_factor and np.allclose(amounts, 0):
            continue
        causes[name] = np.full(len(book.order), np.nan)
        causes[name][rows] = amounts
    return causes


def _causes_page(book: PricedBook, causes: dict[str, Array], rows: Array) -> Page:
    current = book.risks.current[rows].sum()
    rises = np.array([np.maximum(amounts[rows], 0).sum() for amounts in causes.values()])
    falls = np.array([np.minimum(amounts[rows], 0).sum() for amounts in causes.values()])
    net = rises + falls
    columns = [
        column("cause", "Cause", "text", list(causes)),
        column("rises", "Rises", "money", rises),
        column("falls", "Falls", "money", falls),
        column("amount", "Net", "money", net, net.sum()),
        column("net", "Net, of current premium", "percent", net / current, net.sum() / current),
    ]
    title = "What moves premiums, against the current tariff"
    marks = [Mark(kind="bars", y="rises", palette_place=1), Mark(kind="bars", y="falls", palette_place=0)]
    chart = Chart(title=title, x="cause", y_title="Premium", marks=marks, horizontal=True)
    return Page(tab=TAB, name="Causes", chart=chart, tables=[Table(key="causes", title=title, columns=columns)])


def _movers_page(book: PricedBook, causes: dict[str, Array], rows: Array) -> Page:
    """Ranked before the caps, which would otherwise make them all alike."""
    current = book.risks.current
    uncapped = book.prices.with_minimum
    ranked = rows[np.argsort(-uncapped[rows] / current[rows], kind="stable")]
    if len(ranked) > 2 * MOVERS:
        ranked = np.concatenate([ranked[:MOVERS], ranked[-MOVERS:]])
    price = book.prices.final[ranked]
    columns = [
        book.names_of(ranked),
        column("current", "Current premium", "money", current[ranked]),
        column("price", "New premium", "money", price),
        column("change", "Change", "percent", price / current[ranked] - 1),
    ]
    if _is_limited(book):
        columns.append(column("uncapped", "Before the caps", "percent", uncapped[ranked] / current[ranked] - 1))
    if causes:
        columns += _cause_columns(causes, ranked, current)
    else:
        columns += _factor_columns(book, ranked)
    title = "The largest rises and falls"
    if causes:
        title += ", with causes that add up to the change"
    return Page(tab=TAB, name="Largest movers", tables=[Table(key="movers", title=title, columns=columns)])


def _factor_columns(book: PricedBook, rows: Array) -> Iterable[Column]:
    for name in book.tariff.factors:
        predictor = book.predictors[name]
        codes = predictor.codes[rows]
        if predictor.values is None:
            yield column(f"factor:{name}", name, "text", [predictor.levels[code] for code in codes])
        else:
            yield column(f"factor:{name}", name, "as_entered", predictor.values[codes])


def _cause_columns(causes: dict[str, Array], rows: Array, current: Array) -> Iterable[Column]:
    for name, amounts in causes.items():
        yield column(f"cause:{name}", name, "percent", amounts[rows] / current[rows])


def _spread_page(book: PricedBook) -> Page:
    """With nothing to compare them with, the prices themselves."""
    rows = np.flatnonzero(np.isfinite(book.prices.final))
    prices = book.prices.final[rows]
    tenths = np.arange(0, 101, 10)
    levels = np.percentile(prices, tenths) if len(rows) else np.full(len(tenths), np.nan)
    columns = [
        column("share", "Renewals that pay no more", "text", [f"{share}%" for share in tenths]),
        column("price", "Premium", "money", levels),
    ]
    title = "The spread of the prices"
    chart = Chart(title=title, x="share", y_title="Premium", marks=[Mark(kind="bars", y="price")])
    return Page(tab=TAB, chart=chart, tables=[Table(key="price_spread", title=title, columns=columns)]).as_answer()
