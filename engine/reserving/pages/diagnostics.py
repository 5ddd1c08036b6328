"""Whether a triangle behaves as the chain ladder assumes, and what its companions say about it."""

import math

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Findings, Mark, Meaning, Page, Table, column, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.mack import variances
from engine.reserving.projection import grid_columns, heat_by_age

TAB = "Diagnostics"


def calendar_test(ratios: Array, diagonals: Array) -> tuple[float, float, float]:
    """Mack's (1994) count of the rarer of high and low ratios on each diagonal, with its mean and variance."""
    middles = np.array([np.median(own[~np.isnan(own)]) if not np.isnan(own).all() else np.nan for own in ratios.T])
    highs, lows = (
        np.bincount(diagonals[side], minlength=diagonals.max() + 1) for side in (ratios > middles, ratios < middles)
    )
    mean = variance = 0.0
    for count in (highs + lows)[highs + lows > 1].tolist():
        chance = math.comb(count - 1, (count - 1) // 2) / 2**count
        expected = count / 2 - chance * count
        mean, variance = mean + expected, variance + count * (count - 1) * (1 / 4 - chance) + expected - expected**2
    return float(np.minimum(highs, lows).sum()), mean, variance


def correlation_test(ratios: Array) -> tuple[float, float]:
    """Mack's (1994) weighted rank correlation of successive ratios, and its variance."""
    total = weight = 0.0
    for earlier, later in zip(ratios.T, ratios.T[1:], strict=False):
        both = ~np.isnan(earlier + later)
        if (count := int(both.sum())) > 1:
            ranks = [
                ((own[:, None] > own).sum(axis=1) + (own[:, None] >= own).sum(axis=1)) / 2
                for own in (earlier[both], later[both])
            ]
            total += (count - 1) * (1 - 6 * ((ranks[0] - ranks[1]) ** 2).sum() / (count**3 - count))
            weight += count - 1
    return (total / weight, 1 / weight) if weight else (np.nan, np.nan)


def _heat_page(triangle: Triangle, key: str, title: str, values: Array, meaning: Meaning) -> Page:
    table = Table(
        key=key, title=title, columns=grid_columns(triangle, values, meaning), heat=heat_by_age(values).tolist()
    )
    return Page(tab=TAB, name=title, tables=[table])


def diagnostics(development: Development) -> Findings:
    triangle, ratios = development.triangle, development.ratios.values
    earlier, diagonals = triangle.cumulative[:, :-1], triangle.diagonals[:, 1:]
    spreads = np.sqrt(ratio(variances(development, "mack"), np.where(earlier > 0, earlier, np.nan)))
    residuals = np.where(development.used.sum(axis=0) > 1, ratio(ratios - development.factors, spreads), np.nan)
    (rows, ages), pages = np.nonzero(~np.isnan(residuals)), []
    axes = {
        "origin": ("Origin, oldest first", (triangle.starts[rows] - triangle.starts[0]) // triangle.origin_months + 1),
        "age": ("From age", triangle.ages[ages]),
        "calendar period": ("Calendar period, oldest first", diagonals[rows, ages] + 1),
    }
    for name, (title, x) in axes.items() if len(rows) else ():
        order, (_, codes) = np.argsort(x, kind="stable"), np.unique(x, return_inverse=True)
        own = residuals[rows, ages]
        means = (np.bincount(codes, own) / np.bincount(codes))[codes]
        columns = [
            column("x", title, "count", x[order]),
            column("residual", "Standardised residual", "factor", own[order]),
            column("mean", "Mean", "factor", means[order]),
        ]
        chart = Chart(
            title=f"Residuals by {name}",
            x="x",
            y_title="Standardised residual",
            marks=[Mark(kind="points", y="residual"), Mark(kind="line", y="mean")],
        )
        pages.append(
            Page(
                tab=TAB,
                name=chart.title,
                chart=chart,
                tables=[Table(key=f"residuals_by_{name.split()[0]}", title=chart.title, columns=columns)],
            )
        )
    (count, mean, variance), (correlation, spread) = calendar_test(ratios, diagonals), correlation_test(ratios)
    reaches = np.array([2 * variance**0.5, 0.67 * spread**0.5])
    outside = np.abs(np.array([count - mean, correlation])) > reaches
    columns = [
        column(
            "test", "Test", "text", ["Calendar-year effect (95% range)", "Correlation of successive ratios (50% range)"]
        ),
        column("statistic", "Statistic", "factor", [count, correlation]),
        column("lower", "Expected from", "factor", [mean, 0] - reaches),
        column("upper", "To", "factor", np.array([mean, 0]) + reaches),
        column("verdict", "Verdict", "text", np.where(outside, "Outside the range", "Nothing found")),
    ]
    pages.append(
        Page(tab=TAB, name="Mack's tests", tables=[Table(key="mack_tests", title="Mack's tests", columns=columns)])
    )
    paid, reported, counts, closed = (triangle.cells_of(name) for name in ("paid", "reported", "count", "closed"))
    comparisons: list[tuple[str, Array | None, Array | None, Meaning]] = [
        ("Paid to reported", paid, reported, "percent"),
        ("Average reported cost", reported, counts, "money"),
        ("Average paid per closed claim", paid, closed, "money"),
        ("Closure rate", closed, counts, "percent"),
    ]
    for title, top, bottom, meaning in comparisons:
        if top is not None and bottom is not None:
            pages.append(_heat_page(triangle, title.lower().replace(" ", "_"), title, ratio(top, bottom), meaning))
    notes = [info("Mack's test finds a calendar-year effect, which the chain ladder assumes away.")] * bool(outside[0])
    return Findings(
        pages=pages, notes=notes, metrics=[metric("tail", "Tail factor", "factor", development.tail.factor)]
    )
