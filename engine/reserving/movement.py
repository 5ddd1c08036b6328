"""A projection through time: its cash flows, its back-test, and how it moved since last quarter."""

import numpy as np

from engine.arrays import Array, ratio
from engine.reserving.projection import Projection
from engine.results import Chart, Findings, Mark, Page, Table, column, info, metric, warning


def cash_flows(projection: Projection, rates: tuple[float, ...]) -> Findings:
    """Payments fall in the middle of each period, and the tail in the period after an origin's last age."""
    triangle, title = projection.triangle, projection.triangle.reserve_title
    increments = np.diff(np.column_stack([projection.completed, projection.ultimates]), prepend=0)
    ahead = np.arange(increments.shape[1]) - triangle.latest_age[:, None]
    flows = np.trim_zeros(np.bincount(ahead[ahead > 0] - 1, increments[ahead > 0]), "b")
    if not len(flows):
        return Findings()
    years = (np.arange(len(flows)) + 0.5) * triangle.months_per_age / 12
    columns = [
        column(
            "period", f"Period ahead, of {triangle.months_per_age:g} months", "text", map(str, range(1, len(flows) + 1))
        ),
        column("flow", title, "money", flows, flows.sum()),
    ]
    metrics = []
    if rates:
        factors = (1 + np.array(rates)[np.minimum(years.astype(int), len(rates) - 1)]) ** -years
        columns += [
            column("factor", "Discount factor", "factor", factors),
            column("discounted", "Discounted", "money", flows * factors, flows @ factors),
        ]
        metrics.append(metric("discounted_reserve", f"{title}, discounted", "money", flows @ factors))
    heading = "Cash flows" if triangle.basis == "paid" else "Development"
    chart = Chart(
        title=f"{heading} by calendar period",
        x="period",
        y_title=title,
        marks=[Mark(kind="bars", y=own.key) for own in columns[1::2]],
    )
    notes = [warning("Only a paid triangle's development is cash. Set the basis to paid, if it is.")] * (
        bool(rates) and triangle.basis != "paid"
    )
    return Findings(
        metrics=metrics,
        pages=[
            Page(tab="Cash flows", chart=chart, tables=[Table(key="cash_flows", title=chart.title, columns=columns)])
        ],
        notes=notes,
    )


class Progression:
    """An earlier projection against what has since happened, for the origins that the two share."""

    def __init__(self, old: Projection, new: Projection) -> None:
        before, now = old.triangle, new.triangle
        self.origins = [origin for origin in now.origins if origin in before.origins]
        self.then, self.rows = (
            np.array([own.origins.index(origin) for origin in self.origins], int) for own in (before, now)
        )
        self.start, self.latest, self.ages = (
            before.latest[self.then],
            now.latest[self.rows],
            now.ages[now.latest_age[self.rows]],
        )
        # Beyond the old triangle's last age, nothing more was expected but its tail.
        self.within = self.ages <= before.ages[-1]
        self.expected = np.array(
            [
                np.interp(age, before.ages, np.nan_to_num(old.completed[row]))
                for age, row in zip(self.ages, self.then, strict=True)
            ]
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
    opening = old.ultimates[moved.then]
    scale: Array = (
        np.nan_to_num(ratio(moved.latest, moved.expected), nan=1) if old.follows_latest else np.ones(len(opening))
    )
    # The old assumptions, applied to the new diagonal.
    carried = moved.latest + (opening - moved.expected) * scale
    fresh = np.setdiff1d(np.arange(len(now.origins)), moved.rows)
    gone = np.setdiff1d(np.arange(len(before.origins)), moved.then)
    steps = {
        "Opening reserve": old.reserves.sum(),
        "Origins dropped": -old.reserves[gone].sum(),
        "Paid or reported since": -(moved.latest - moved.start).sum(),
        "Experience": (carried - opening).sum(),
        "Assumptions": (new.ultimates[moved.rows] - carried).sum(),
        "New origins": new.reserves[fresh].sum(),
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
    ages, ours, theirs = np.intersect1d(before.ages, now.ages, return_indices=True)
    was, is_ = before.cumulative[np.ix_(moved.then, ours)], now.cumulative[np.ix_(moved.rows, theirs)]
    rows, at = np.nonzero(~np.isnan(was) & ~np.isclose(was, is_, rtol=1e-9))
    if not len(rows):
        return Findings(pages=pages, notes=[info("No cell of last quarter's triangle has been restated.")])
    columns = [
        column("origin", "Origin", "text", np.array(moved.origins)[rows]),
        column("age", "Age", "number", ages[at]),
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
