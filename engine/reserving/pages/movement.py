"""A projection through time: its cash flows, its back-test, and how it moved since last quarter."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric, warning
from engine.data.calendar import last_day
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import spread
from engine.reserving.projection import Projection


def cash_flows(projection: Projection, rates: tuple[float, ...]) -> Findings:
    """Payments fall in the middle of each period, and the tail in the period after an origin's last age."""
    triangle, title = projection.triangle, projection.triangle.reserve_title
    increments = np.diff(np.column_stack([projection.completed, projection.ultimates]), prepend=0)
    ahead = np.arange(increments.shape[1]) - triangle.latest_age[:, None]
    flows = np.trim_zeros(np.bincount(ahead[ahead > 0] - 1, increments[ahead > 0]), "b")
    if not len(flows):
        return Findings()
    years = (np.arange(len(flows)) + 0.5) * triangle.months_per_age / 12
    periods = np.arange(1, len(flows) + 1)
    columns = [
        column("period", f"Period ahead, of {triangle.months_per_age:g} months", "text", map(str, periods)),
        column("flow", title, "money", flows, flows.sum()),
    ]
    marks = [Mark(kind="bars", y="flow")]
    if triangle.dated:
        ends = triangle.valuation_month + periods * triangle.months_per_age
        columns.insert(1, column("ending", "Ending", "text", [last_day(end).isoformat() for end in ends]))
    metrics = []
    if rates:
        factors = (1 + np.array(rates)[np.minimum(years.astype(int), len(rates) - 1)]) ** -years
        columns += [
            column("factor", "Discount factor", "factor", factors),
            column("discounted", "Discounted", "money", flows * factors, flows @ factors),
        ]
        marks.append(Mark(kind="bars", y="discounted"))
        metrics.append(metric("discounted_reserve", f"{title}, discounted", "money", flows @ factors))
    heading = "Cash flows" if triangle.basis == "paid" else "Development"
    chart = Chart(title=f"{heading} by calendar period", x="period", y_title=title, marks=marks)
    notes = []
    if rates and triangle.basis != "paid":
        notes.append(warning("Only a paid triangle's development is cash. Set the basis to paid, if it is."))
    return Findings(
        metrics=metrics,
        pages=[
            Page(tab="Cash flows", chart=chart, tables=[Table(key="cash_flows", title=chart.title, columns=columns)])
        ],
        notes=notes,
    )


def _expected_at(age: float, triangle: Triangle, path: Array, ultimate: float) -> float:
    """An origin's amount at an age in months. Between two ages, what is still to come decays geometrically."""
    known = ~np.isnan(path)
    months, path = triangle.months[known], path[known]
    later = int(np.searchsorted(months, age))
    if 0 < later < len(months) and age < months[later] and months[later - 1] >= triangle.origin_months:
        to_come = ultimate - path[later - 1 : later + 1]
        if (to_come > 0).all():
            return float(ultimate - np.exp(np.interp(age, months[later - 1 : later + 1], np.log(to_come))))
    return float(np.interp(age, months, path))


class Progression:
    """An earlier projection against what has since happened, for the origins that the two share."""

    def __init__(self, old: Projection, new: Projection) -> None:
        before, now = old.triangle, new.triangle
        # Numbered origins have no dates to match by.
        keys = (before.starts, now.starts) if before.dated and now.dated else (before.origins, now.origins)
        _, then, rows = np.intersect1d(*keys, return_indices=True)
        if before.origin_months != now.origin_months:
            then, rows = then[:0], rows[:0]
        self.then, self.rows = np.sort(then), np.sort(rows)
        self.origins = [now.origins[row] for row in self.rows]
        self.start = before.latest[self.then]
        self.latest = now.latest[self.rows]
        months = now.months[now.latest_age[self.rows]]
        # Beyond the old triangle's last age, nothing more was expected but its tail.
        self.within = months <= before.months[-1]
        # What has since been paid includes the losses that had not then occurred.
        whole = old.ultimates / old.cover
        paths = old.completed
        if old.developed is not None:
            paths = np.where(old.cover[:, None] < 1, spread(before, whole, old.developed), paths)
        self.expected = np.array(
            [_expected_at(age, before, paths[row], whole[row]) for age, row in zip(months, self.then, strict=True)]
        )

    def page(self, tab: str, key: str, title: str) -> Page:
        actual, expected = self.latest - self.start, self.expected - self.start
        columns = [
            column("origin", "Origin", "text", self.origins),
            *(
                column(name.lower(), name, "money", own, own.sum())
                for name, own in (("Expected", expected), ("Actual", actual), ("Difference", actual - expected))
            ),
            column(
                "ratio",
                "Actual / expected",
                "factor",
                ratio(actual, expected),
                actual.sum() / (expected.sum() or np.nan),
            ),
        ]
        chart = Chart(
            title=title,
            x="origin",
            y_title="Movement",
            marks=[Mark(kind="bars", y="expected"), Mark(kind="bars", y="actual")],
        )
        return Page(
            tab=tab, name="Actual and expected", chart=chart, tables=[Table(key=key, title=title, columns=columns)]
        )


def back_test(old: Projection, new: Projection, diagonals: int) -> Findings:
    moved = Progression(old, new)
    # The shorter triangle knows nothing of the later ages, so only those that it has are tested.
    last = len(old.triangle.ages) - 1
    moved.latest = np.where(moved.within, moved.latest, new.triangle.cumulative[moved.rows, last])
    page = moved.page("Back-test", "back_test", f"Back-test on the last {diagonals} diagonals")
    return Findings(
        metrics=[metric("back_test", "Back-test actual / expected", "factor", page.tables[0]["ratio"].total)],
        pages=[page],
    )


def roll_forward(old: Projection, new: Projection) -> Findings:
    moved, before, now = Progression(old, new), old.triangle, new.triangle
    if not moved.origins:
        return Findings(
            notes=[warning("Last quarter's triangle shares no origin with this one, so nothing is rolled forward.")]
        )
    old_cover = old.cover[moved.then]
    new_cover = new.cover[moved.rows]
    opening = old.ultimates[moved.then]
    scale: Array = (
        np.nan_to_num(ratio(moved.latest, moved.expected), nan=1) if old.follows_latest else np.ones(len(opening))
    )
    # The old assumptions, applied to the new diagonal, for whole periods.
    carried = moved.latest + (opening / old_cover - moved.expected) * scale
    newly_occurred = (carried * (new_cover - old_cover)).sum()
    fresh = np.setdiff1d(np.arange(len(now.origins)), moved.rows)
    gone = np.setdiff1d(np.arange(len(before.origins)), moved.then)
    steps = {
        "Opening reserve": old.reserves.sum(),
        "Origins dropped": -old.reserves[gone].sum(),
        "Paid or reported since": -(moved.latest - moved.start).sum(),
        "Experience": (carried * old_cover - opening).sum(),
        "Assumptions": (new.ultimates[moved.rows] - carried * new_cover).sum(),
        "New origins and losses" if newly_occurred else "New origins": new.reserves[fresh].sum() + newly_occurred,
        "Closing reserve": new.reserves.sum(),
    }
    columns = [column("step", "Step", "text", steps), column("amount", now.reserve_title, "money", steps.values())]
    chart = Chart(
        title="From last quarter's reserve to this one's",
        x="step",
        y_title=now.reserve_title,
        marks=[Mark(kind="bars", y="amount")],
        horizontal=True,
    )
    pages = [
        Page(
            tab="Roll forward",
            name="Change in reserve",
            chart=chart,
            tables=[Table(key="roll_forward", title=chart.title, columns=columns)],
        ),
        moved.page("Roll forward", "actual_and_expected", "Movement since last quarter"),
    ]
    _, ours, theirs = np.intersect1d(before.months, now.months, return_indices=True)
    if not len(ours):
        text = "Last quarter's triangle shares no age with this one, so no cell could be checked for restatement."
        return Findings(pages=pages, notes=[info(text)])
    was, is_ = before.cumulative[np.ix_(moved.then, ours)], now.cumulative[np.ix_(moved.rows, theirs)]
    rows, at = np.nonzero(~np.isnan(was) & ~np.isclose(was, is_, rtol=1e-9))
    if not len(rows):
        return Findings(pages=pages, notes=[info("No cell of last quarter's triangle has been restated.")])
    columns = [
        column("origin", "Origin", "text", np.array(moved.origins)[rows]),
        column("age", "Age", "number", now.ages[theirs][at]),
        column("old", "Was", "money", was[rows, at]),
        column("new", "Is now", "money", is_[rows, at]),
    ]
    pages.append(
        Page(
            tab="Roll forward",
            name="Restated cells",
            tables=[Table(key="restated", title="Restated cells", columns=columns)],
        )
    )
    return Findings(
        pages=pages, notes=[warning(f"Cells restated since last quarter: {len(rows):,}. Roll forward lists them.")]
    )
