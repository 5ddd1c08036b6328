"""The Back-test and Roll forward tabs: an earlier estimate against what has since happened."""

from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric, warning
from engine.data.triangle import Triangle
from engine.reserving.close.movement import (
    Progression,
    ReserveChange,
    back_test,
    progression,
    reserve_change,
    restatements,
)
from engine.reserving.close.since_booked import actual_over_expected, gross_movement
from engine.reserving.methods.estimate import Estimate

ROLL_FORWARD = "Roll forward"


def back_test_findings(old: Estimate, new: Estimate, diagonals: int) -> Findings:
    """`old` was fitted without the latest `diagonals`."""
    moved = back_test(old, new)
    page = _actual_and_expected_page(moved, "Back-test", "back_test", f"Back-test on the last {diagonals} diagonals")
    figure = metric("back_test", "Back-test actual / expected", "factor", moved.actual_to_expected)
    return Findings(metrics=[figure], pages=[page])


def roll_forward_findings(old: Estimate, new: Estimate) -> Findings:
    """`old` is last quarter's estimate."""
    moved = progression(old, new)
    if not moved.origins:
        text = "Last quarter's triangle shares no origin with this one, so nothing is rolled forward."
        return Findings(notes=[warning(text)])
    pages = [
        _change_page(reserve_change(old, new, moved), new.triangle.reserve_title),
        _actual_and_expected_page(moved, ROLL_FORWARD, "actual_and_expected", "Movement since last quarter"),
    ]
    return Findings(pages=pages) + restatement_findings(old.triangle, new.triangle, ROLL_FORWARD)


def _actual_and_expected_page(moved: Progression, tab: str, key: str, title: str) -> Page:
    actual = moved.actual_movement
    expected = moved.expected_movement
    difference = actual - expected
    gross = gross_movement(actual, expected)
    ratios = actual_over_expected(actual, expected, gross)
    in_all = actual_over_expected(actual.sum(keepdims=True), expected.sum(keepdims=True), gross)[0]
    columns = [
        column("origin", "Origin", "text", moved.origins),
        column("expected", "Expected", "money", expected, expected.sum()),
        column("actual", "Actual", "money", actual, actual.sum()),
        column("difference", "Difference", "money", difference, difference.sum()),
        column("ratio", "Actual / expected", "factor", ratios, in_all),
    ]
    marks = [Mark(kind="bars", y="expected"), Mark(kind="bars", y="actual")]
    chart = Chart(title=title, x="origin", y_title="Movement", marks=marks)
    return Page(tab=tab, name="Actual and expected", chart=chart, tables=[Table(key=key, title=title, columns=columns)])


def _change_page(change: ReserveChange, reserve_title: str) -> Page:
    new_title = "New origins and losses" if change.new_losses else "New origins"
    steps = {
        "Opening reserve": change.opening,
        "Origins dropped": -change.dropped_origins,
        "Paid or reported since": -change.movement,
        "Experience": change.experience,
        "Assumptions": change.assumptions,
        new_title: change.new_origins + change.new_losses,
        "Closing reserve": change.closing,
    }
    columns = [column("step", "Step", "text", steps), column("amount", reserve_title, "money", steps.values())]
    chart = Chart(
        title="From last quarter's reserve to this one's",
        x="step",
        y_title=reserve_title,
        marks=[Mark(kind="waterfall", y="amount", levels=(0, len(steps) - 1))],
    )
    table = Table(key="roll_forward", title=chart.title, columns=columns)
    return Page(tab=ROLL_FORWARD, name="Change in reserve", chart=chart, tables=[table])


def restatement_findings(before: Triangle, now: Triangle, tab: str) -> Findings:
    """The cells whose past has changed since last quarter's triangle."""
    restated = restatements(before, now)
    if restated is None:
        text = "Last quarter's triangle shares no age with this one, so no cell could be checked for restatement."
        return Findings(notes=[info(text)])
    count = len(restated.origins)
    if not count:
        return Findings(notes=[info("No cell of last quarter's triangle has been restated.")])
    columns = [
        column("origin", "Origin", "text", restated.origins),
        column("age", "Age", "number", restated.ages),
        column("old", "Was", "money", restated.old_amounts),
        column("new", "Is now", "money", restated.new_amounts),
    ]
    table = Table(key="restated", title="Restated cells", columns=columns)
    return Findings(
        pages=[Page(tab=tab, name="Restated cells", tables=[table])],
        notes=[warning(f"Cells restated since last quarter: {count:,}. {tab} lists them.")],
    )
