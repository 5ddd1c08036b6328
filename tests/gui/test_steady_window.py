"""Nothing moves under the mouse, and the window opens on what the user came for."""

import re
from pathlib import Path

from PySide6.QtCore import QPoint

from engine.core.recipe import write_recipe
from gui.widgets import say
from tests.motor_book import motor_book, motor_files, review_recipe
from tests.support import write

IN_FORCE = 800


def places(analyst):
    # Each turn of the event loop settles one level of nested layouts.
    for _ in range(10):
        analyst.qtbot.wait(2)
    tables = analyst.space.view.page_view.tables
    return [(table.mapTo(analyst.window, QPoint()), table.size()) for table in tables]


def check_notices_move_nothing(analyst):
    view = analyst.space.view
    say(view.banner, "")
    before = places(analyst)
    say(view.banner, "A long warning. " * 40)
    say(view.change, "Since the last fit: AIC +1")
    assert places(analyst) == before
    view.mark_stale("its data has changed")
    assert places(analyst) == before and view.refresh_button.isVisible()
    view.mark_stale()


def test_a_review_from_its_start_to_a_priced_file(analyst, tmp_path):
    window = analyst.window
    space = analyst.space
    was_working = []
    window.engine.changed.connect(lambda: was_working.append(window.working.isVisible()))
    write_recipe(review_recipe(motor_files(tmp_path, IN_FORCE)), tmp_path / "Review.toml")
    analyst.open(tmp_path / "Review.toml")
    assert any(was_working) and not was_working[-1]
    review = space.run
    assert window.menus["Edit"].actions()[0].text() == f"&Undo adding {review.name}"

    analyst.tab("Indication")
    check_notices_move_nothing(analyst)
    page = analyst.page("Rating tables", "DriverAge")
    check_notices_move_nothing(analyst)
    analyst.use("restrict:DriverAge", "")
    assert list(page.buttons) == ["free:DriverAge", "ban:DriverAge"]

    quotes = motor_book(IN_FORCE).renewals.head(4).copy()
    quotes["DriverAge"] = [30, 12, 40, 50]
    quotes["Colour"] = ["Silver", "silver", "Black", "Black"]
    analyst.menu("Data", "Score", write(quotes, "quotes.csv"))
    assert space.dataset.frame["Colour"].tolist() == quotes["Colour"].tolist()
    assert any("DriverAge" in note.text and "(row 3)" in note.text for note in space.dataset.notes)
    assert space.pane is None
    grid = space.view.grid
    last = grid.cells.columnCount() - 1
    assert grid.visualRect(grid.cells.index(0, last)).right() <= grid.viewport().width()
    prices = [grid.cells.text(0, column) for column in range(len(quotes.columns), last + 1)]
    assert not any(re.search(r"\d\d\.\d{3}", price) for price in prices)

    first = space.state.project.runs[0]
    analyst.choose(first.name)
    saved = Path("review.lossworks").absolute()
    analyst.menu("File", "Save", saved)
    analyst.menu("File", "New")
    analyst.open(saved)
    assert space.run.id == first.id
