"""A new price against an old one: double lift, loss ratios, and who pays more or less."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Findings, Mark, Page, Table, column, metric, warning
from engine.data.predictors import Predictor, band_labels, banded, largest_levels, numbers

CHANGES = np.array([-50, -30, -20, -10, -5, 0, 5, 10, 20, 30, 50.0])


def _page(
    name: str, key: str, title: str, y_title: str, columns: list[Column], marks: list[Mark], tab: str = "Impact"
) -> Page:
    chart = Chart(title=title, x="level", y_title=y_title, marks=marks)
    return Page(tab=tab, name=name, chart=chart, tables=[Table(key=key, title=title, columns=columns)])


def double_lift(names: tuple[str, str], first: Array, second: Array, actual: Array, volume: Array, tab: str) -> Page:
    """Rows in order of how far two predictions disagree. The one that follows the actual is the better."""
    bands = banded(numbers("", (first / second).astype(np.float32).astype(float)), volume, 10)
    volumes = bands.totals(volume)
    series = {"first": (names[0], first), "second": (names[1], second), "actual": ("Actual", actual)}
    columns = [
        column("level", f"{names[0]} over {names[1]}", "text", bands.levels),
        column("exposure", "Exposure", "money", volumes, volumes.sum()),
        *(
            column(key, name, "factor", ratio(bands.totals(own), volumes * own.sum() / volume.sum()))
            for key, (name, own) in series.items()
        ),
    ]
    marks = [
        Mark(kind="bars", y="exposure", backdrop=True),
        Mark(kind="line", y="first"),
        Mark(kind="line", y="second"),
        Mark(kind="points", y="actual"),
    ]
    title = f"Double lift: {names[0]} and {names[1]}"
    return _page(
        title, f"double_lift:{names[0]}:{names[1]}", title, "Rate, against its own average", columns, marks, tab
    )


def impact(
    new: Array, old: Array, old_name: str, losses: Array, volume: Array, predictors: list[Predictor]
) -> Findings:
    both = (new > 0) & (old > 0) & (volume > 0)
    if not both.any():
        return Findings(notes=[warning(f"No row has a price from both the tariff and {old_name}.")])
    left = int((~both & (volume > 0)).sum())
    new, old, losses, volume = (np.nan_to_num(own[both]) for own in (new, old, losses, volume))
    change = 100 * (new / old - 1)
    labels = [
        label.replace(" to <", "% to").removesuffix("+") + "%" + "+" * label.endswith("+")
        for label in band_labels(CHANGES)
    ]
    bands = Predictor("Change in premium", np.searchsorted(CHANGES, change, "right"), tuple(labels))

    def summary(by: Predictor) -> list[Column]:
        olds, news, claims, volumes = (by.totals(own) for own in (old, new, losses, volume))
        return [
            column("level", by.name, "text", by.levels),
            column("rows", "Rows", "count", by.totals(), len(new)),
            column("exposure", "Exposure", "money", volumes, volumes.sum()),
            column("old", old_name, "money", olds, olds.sum()),
            column("new", "Tariff", "money", news, news.sum()),
            column("change", "Change", "percent", ratio(news, olds) - 1, news.sum() / olds.sum() - 1),
            column(
                "old_loss_ratio", f"Loss ratio on {old_name}", "percent", ratio(claims, olds), claims.sum() / olds.sum()
            ),
            column(
                "new_loss_ratio", "Loss ratio on the tariff", "percent", ratio(claims, news), claims.sum() / news.sum()
            ),
        ]

    backdrop = Mark(kind="bars", y="exposure", backdrop=True)
    ratios = [backdrop, Mark(kind="line", y="old_loss_ratio"), Mark(kind="line", y="new_loss_ratio")]
    pages = [
        _page(
            "Who pays more", "changes", f"Change from {old_name}", "Rows", summary(bands), [Mark(kind="bars", y="rows")]
        ),
        _page(
            "Loss ratio by change",
            "loss_ratios",
            "Loss ratio by change in premium",
            "Loss ratio",
            summary(bands),
            ratios,
        ),
        double_lift(("Tariff", old_name), new, old, losses, volume, "Impact"),
    ]
    for predictor in predictors:
        by = largest_levels(banded(predictor.take(np.flatnonzero(both)), volume), volume, 60)
        title = f"Change by {by.name}"
        pages.append(
            _page(
                title,
                f"changes:{by.name}",
                title,
                "Change in premium",
                summary(by),
                [backdrop, Mark(kind="points", y="change")],
            )
        )
    metrics = [
        metric("premium_change", f"Change from {old_name}", "percent", new.sum() / old.sum() - 1),
        metric("paying_more", "Rows that pay more", "percent", (change > 1e-9).mean()),
        metric("paying_much_more", "Rows that pay over 20% more", "percent", (change > 20).mean()),
    ]
    notes = [warning(f"The comparison leaves out {left:,} rows with no price above zero in one or the other.")] * bool(
        left
    )
    return Findings(metrics=metrics, pages=pages, notes=notes)
