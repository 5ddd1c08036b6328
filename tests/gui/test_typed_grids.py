import pytest
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtWidgets import QApplication, QLabel

from engine.core.errors import InputError
from engine.core.model import Edit, revised
from engine.core.recipe import Recipe
from engine.core.results import Findings, Page
from engine.registry import ANALYSES, model_of
from engine.run import Result
from gui.preferences import set_preference
from gui.views.result_view import ResultView
from tests.support import TABLE_T, values, write
from tests.typed_model import Plan

Key = Qt.Key
CTRL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
RATIO, PREMIUM, ULTIMATE, DATE, REMARK = range(1, 6)


class Desk:
    """A result's view, whose refits end when the test says so. Keys go to whatever has the focus."""

    def __init__(self, qtbot, view):
        self.qtbot = qtbot
        self.view = view
        self.edits = []
        view.edited.connect(self.edits.append)

    def open(self, tab):
        self.view.open_page(tab)
        self.qtbot.wait(1)
        (self.pane,) = self.view.page_view.body.grids
        self.grid = self.pane.view

    def refit(self, **options):
        recipe = self.view.result.recipe
        for parts in self.edits:
            try:
                recipe = revised(model_of(recipe), recipe, Edit(dataset=None, **parts))
            except InputError as error:
                assert self.view.refuse(parts, str(error))
        self.edits.clear()
        recipe = recipe.but(options=recipe.options | options)
        self.view.show_result(Result(recipe=recipe, findings=model_of(recipe).findings()))
        self.qtbot.wait(1)

    def click(self, row, column):
        index = self.grid.model().index(row, column)
        self.grid.scrollTo(index)
        self.qtbot.mouseClick(self.grid.viewport(), Qt.MouseButton.LeftButton, pos=self.grid.visualRect(index).center())

    def select(self, first, last):
        self.click(*first)
        block = QItemSelection(self.grid.model().index(*first), self.grid.model().index(*last))
        self.grid.selectionModel().select(block, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.view.window().focusWidget(), key, modifier)

    def type(self, text):
        for letter in text:
            self.press({"\n": Key.Key_Return, "\t": Key.Key_Tab}.get(letter, letter))

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.press(Key.Key_V, CTRL)

    def sent(self):
        return [[entry.value for entry in parts["entries"]] for parts in self.edits]

    def plan(self, key):
        return values(self.view.result, "plan", key)


@pytest.fixture
def desk(qtbot, monkeypatch, analyst):
    monkeypatch.setitem(ANALYSES, "plan", Plan)
    view = ResultView()
    qtbot.addWidget(view)
    view.resize(880, 640)
    view.show()
    view.activateWindow()
    view.show_result(Result(recipe=Recipe(model="plan", data={"path": "none.csv"}), findings=Plan().findings()))
    desk = Desk(qtbot, view)
    desk.open("Plan")
    return desk


def test_entries_are_typed_down_a_column_and_along_a_row(desk):
    desk.click(0, RATIO)
    desk.type("65%\n70\n0.75\t1.2m\t31/12/2026\tSlow year\t")
    assert desk.sent() == [[0.65], [0.7], [0.75], [1_200_000], ["2026-12-31"], ["Slow year"]]
    assert desk.edits[0]["entries"][0].address == {"sets": "loss_ratio", "at": "2023"}
    assert desk.grid.spot == (3, RATIO) and desk.grid.cells.text(0, RATIO) == "65.0%"
    desk.refit()
    assert desk.plan("ultimate") == [650_000, 700_000, 900_000, 600_000]


def test_arrows_end_an_entry_but_move_within_one_opened_with_f2(desk):
    desk.click(0, RATIO)
    desk.type("5")
    desk.press(Key.Key_Right)
    assert desk.grid.spot == (0, PREMIUM)
    desk.press(Key.Key_F2)
    desk.press(Key.Key_Left)
    desk.type("5\n")
    assert desk.sent() == [[0.05], [10_000_050]]


def test_escape_and_an_untouched_cell_change_nothing(desk):
    desk.click(0, RATIO)
    desk.type("99")
    desk.press(Key.Key_Escape)
    desk.press(Key.Key_F2)
    desk.type("\n")
    desk.press(Key.Key_Delete)
    assert not desk.edits and desk.grid.cells.text(0, RATIO) == "60.0%"


def test_a_click_elsewhere_or_another_tab_enters_what_was_typed(desk):
    desk.click(0, RATIO)
    desk.type("61%")
    desk.click(2, RATIO)
    desk.type("62%")
    desk.view.open_page("Movement")
    assert desk.sent() == [[0.61], [0.62]]


def test_a_block_from_excel_is_one_edit(desk):
    set_preference("numbers", "1.234,5")
    desk.click(1, RATIO)
    desk.paste("0,7\t1.250\r\n1,05\t(300)\r\n")
    assert desk.sent() == [[0.7, 1250, 1.05, -300]]


@pytest.mark.parametrize(
    ("block", "words"),
    [("70%\nabc\n", "2026, Loss ratio: 'abc' is not a percentage"), ("7%\n8%\n9%\n", "1 value would fall outside")],
)
def test_a_bad_block_is_refused_whole(desk, block, words):
    desk.click(2, RATIO)
    desk.paste(block)
    assert not desk.edits and desk.pane.message.isVisible() and words in desk.pane.message.text()


def test_a_copied_column_pastes_back(desk):
    desk.select((0, RATIO), (3, RATIO))
    desk.paste("100%")
    desk.refit()
    desk.grid.copy()
    desk.press(Key.Key_Delete)
    desk.press(Key.Key_V, CTRL)
    assert desk.sent() == [[None] * 4, [1.0] * 4]


def test_fill_and_delete_are_one_edit_each(desk):
    desk.click(0, RATIO)
    desk.type("100%\n")
    desk.select((0, RATIO), (3, RATIO))
    desk.press(Key.Key_D, CTRL)
    desk.select((2, 0), (3, ULTIMATE))
    desk.press(Key.Key_Delete)
    assert desk.sent() == [[1], [1, 1, 1], [None, None]]
    desk.refit()
    assert desk.plan("loss_ratio") == [1, 1, 0.6, 0.6]


def test_the_selected_row_is_typed_under_ratios_that_are_clicked(desk):
    desk.open("Development")
    desk.click(4, 1)
    desk.type("1.3\n")
    assert desk.grid.spot == (4, 2)
    desk.select((4, 1), (4, 3))
    desk.press(Key.Key_R, CTRL)
    assert desk.sent() == [[1.3], [1.3, 1.3]]
    desk.click(0, 1)
    desk.refit()
    assert desk.grid.cells.table.struck and values(desk.view.result, "pattern", "factor")[2] == 1.3 * 1.1


def test_a_changed_cell_shows_its_old_value_and_takes_a_reason(desk):
    desk.click(1, RATIO)
    desk.type("70%\n")
    desk.click(1, RATIO)
    desk.press(Key.Key_F2, SHIFT)
    desk.type("Large ")
    desk.refit()
    desk.type("fire\n")
    assert desk.pane.about.text() == "2024, Loss ratio: was 60.0%"
    desk.type("71%\n")
    desk.refit()
    field = desk.view.result.findings.table("plan")["loss_ratio"].inputs[1]
    assert (desk.plan("loss_ratio")[1], field.changed, field.reason) == (0.71, True, "Large fire")


@pytest.mark.parametrize(
    ("text", "words"),
    [("7o%", "not a percentage"), ("-5%", "at least 0%"), ("1.5", "1.5% or 150%"), ("1300%", "Thirteen")],
)
def test_a_bad_entry_stays_in_its_cell_until_it_is_mended(desk, text, words):
    desk.click(1, RATIO)
    desk.type(f"{text}\n")
    desk.refit()
    assert desk.grid.cells.text(1, RATIO) == text and desk.plan("loss_ratio")[1] == 0.6
    assert desk.pane.message.isVisible() and words in desk.pane.message.text()
    desk.click(1, RATIO)
    desk.type("70%\n")
    assert desk.sent() == [[0.7]] and not desk.pane.message.isVisible()


def test_typing_and_the_users_place_survive_a_refit(desk):
    desk.refit(ages=40)
    desk.open("Development")
    body = desk.view.page_view.body
    body.moveSplitter(500, 1)
    desk.click(40, 30)
    desk.type("1.2\t1.")

    def place():
        scroll = (desk.grid.horizontalScrollBar().value(), desk.grid.verticalScrollBar().value())
        return scroll, body.sizes(), desk.grid.spot, desk.grid.selected_cells()

    before = place()
    for _ in range(3):
        desk.refit()
    assert place() == before and min(before[0]) > 0 and desk.view.page_view.body is body
    desk.type("2")
    desk.refit(ages=41)
    desk.type("5\n")
    (entry,) = desk.edits[0]["entries"]
    assert (entry.address["at"], entry.value, desk.grid.spot) == ("372-384", 1.25, (41, 32))


def test_typing_survives_a_refit_that_adds_a_table(desk):
    result = desk.view.result
    plan, development, _ = result.findings.pages
    longer = plan.model_copy(update={"tables": [*plan.tables, development.tables[1]]})
    desk.click(0, RATIO)
    desk.type("6")
    desk.view.show_result(result.model_copy(update={"findings": Findings(pages=[longer])}))
    desk.type("5")
    desk.qtbot.wait(1)
    desk.type("%\n")
    assert desk.sent() == [[0.65]] and [table.isVisible() for table in desk.view.page_view.tables] == [True] * 3


def test_the_origins_stay_in_sight_and_cover_no_current_cell(desk):
    desk.refit(ages=40)
    desk.open("Development")
    desk.click(40, 30)
    grid = desk.grid
    assert grid.frozen.isVisible() and grid.frozen.rowAt(0) == grid.rowAt(0) > 0
    for _ in range(20):
        desk.press(Key.Key_Left)
        assert grid.visualRect(grid.currentIndex()).left() >= grid.frozen.width()


def test_the_summary_gives_the_answer_and_a_check_leads_to_its_page_and_its_cure(desk):
    view = desk.view
    desk.click(0, RATIO)
    desk.type("120%\n")
    desk.refit()
    assert "over 100%" in view.banner.text()
    view.tabs.setCurrentIndex(0)
    texts = [label.text() for label in view.answer_view.findChildren(QLabel)]
    assert {"3,000,000", "0.3100", "0.2800", "Held out"} <= set(texts) and "Years" not in texts
    assert view.answer_view.chart.chart.title == "Movement"
    assert view.context.text() == "Motor, paid, at 30 June 2026"
    desk.qtbot.mouseClick(view.answer_view.links["loss"], Qt.MouseButton.LeftButton)
    assert view.tab == "Plan"
    view.open_page("Development")
    assert view.context.text() == "Motor, reported, at 30 June 2026"
    view.tabs.setCurrentIndex(0)
    desk.qtbot.mouseClick(view.answer_view.cures["loss"], Qt.MouseButton.LeftButton)
    desk.refit()
    assert not view.answer_view.cures and desk.plan("loss_ratio")[0] == 0.6


def test_many_tabs_all_stay_in_sight(desk):
    result = desk.view.result
    pages = [Page(tab=f"Diagnostics {number}", tables=result.findings.pages[0].tables) for number in range(16)]
    desk.view.show_result(result.model_copy(update={"findings": Findings(pages=pages)}))
    desk.qtbot.wait(1)
    tabs = desk.view.tabs
    assert desk.view.width() == 880 and all(tabs.rect().contains(tabs.tabRect(tab)) for tab in range(tabs.count()))
    desk.qtbot.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(16).center())
    assert desk.view.page_view.page.tab == "Diagnostics 15"


@pytest.fixture
def in_window(analyst, monkeypatch):
    monkeypatch.setitem(ANALYSES, "plan", Plan)
    analyst.open(write(TABLE_T))
    analyst.space.tools.starting.model("plan")
    analyst.wait()
    analyst.fit()
    assert analyst.space.view.answer_view
    desk = Desk(analyst.qtbot, analyst.space.view)
    desk.open("Plan")
    return desk


def test_quick_entries_are_undone_one_by_one_and_a_refused_one_spoils_no_other(analyst, in_window):
    desk = in_window
    desk.click(0, PREMIUM)
    desk.type("1k\n(5m)\n3k\n4k\n")
    analyst.wait()
    assert desk.plan("premium") == [1000, 1_000_000, 3000, 4000]
    assert "cannot be returned" in desk.pane.message.text() and desk.grid.cells.text(1, PREMIUM) == "-5000000"
    analyst.menu("Edit", "Undo")
    assert desk.plan("premium") == [1000, 1_000_000, 3000, 1_000_000]


def test_f2_opens_a_cell_though_the_window_has_its_own_use_for_it(analyst, in_window):
    desk = in_window
    desk.click(0, PREMIUM)
    desk.press(Key.Key_F2)
    desk.type("0\n")
    analyst.wait()
    assert desk.plan("premium")[0] == 10_000_000


def test_a_cure_is_applied_from_the_summary(analyst, in_window):
    desk = in_window
    desk.click(0, RATIO)
    desk.type("120%\n")
    analyst.wait()
    analyst.tab("Summary")
    analyst.click(desk.view.answer_view.cures["loss"])
    assert desk.plan("loss_ratio")[0] == 0.6


def test_a_paste_and_a_fill_are_each_one_step_to_undo(analyst, in_window):
    desk = in_window
    desk.click(0, RATIO)
    desk.paste("70%\n80%\n")
    analyst.wait()
    desk.select((1, RATIO), (3, RATIO))
    desk.press(Key.Key_D, CTRL)
    analyst.wait()
    assert desk.plan("loss_ratio") == [0.7, 0.8, 0.8, 0.8]
    analyst.menu("Edit", "Undo")
    assert desk.plan("loss_ratio") == [0.7, 0.8, 0.6, 0.6]
    analyst.menu("Edit", "Undo")
    assert desk.grid.cells.text(0, RATIO) == "60.0%"
