from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tests.support import TABLE_T, grid, write

DOUBTFUL = grid("100 130 90 70 / 110 140 80 / 90 120 / 100")
PAID = [[100, 150, 170, 180], [110, 170, 190], [120, 175], [130]]


def long_table():
    rows = [
        f"{line},{2021 + origin},{2021 + origin + lag},{scale * paid},{scale * paid + 20}\n"
        for line, scale in (("Home", 1), ("Motor", 2))
        for origin, row in enumerate(PAID)
        for lag, paid in enumerate(row)
    ]
    return write("Line,Accident year,Calendar year,Paid,Incurred\n" + "".join(rows))


def tabs(analyst):
    view = analyst.space.view
    return [view.tabs.tabText(at) for at in range(view.tabs.count())]


def shown(analyst):
    view = analyst.space.view
    assert view.tabs.currentWidget() is view.triangle
    return view.triangle.body.content


def headline(analyst):
    book = shown(analyst)
    return book.valuation.text(), book.measure.text(), float(book.total.text().replace(",", ""))


def wording(analyst):
    return " ".join(label.text() for label in shown(analyst).findChildren(QLabel))


def answer(analyst, text):
    analyst.click(next(button for button in analyst.space.view.triangle.answers.values() if button.text() == text))


def latest_in_run(analyst):
    return next(metric.value for metric in analyst.space.run.result.findings.metrics if metric.key == "latest")


def test_a_long_table_opens_on_its_triangle_with_the_rows_a_tab_away(analyst):
    analyst.open(long_table())
    assert tabs(analyst)[:2] == ["Triangle", "Rows"]
    assert headline(analyst) == ("31 December 2024", "Paid", 3 * 675)
    assert "Age: Calendar year" in wording(analyst)
    book = shown(analyst)
    assert book.table.cells.titles == ["Origin", "Latest", "12", "24", "36", "48"]
    book.segments.setCurrentText("Motor")
    assert [book.table.cells.value(1, at) for at in range(6)] == ["2022", 380, 220, 340, 380, None]
    assert not analyst.space.state.project.runs


def test_a_policy_file_opens_on_its_rows(analyst):
    analyst.open(write(TABLE_T))
    assert analyst.space.view.triangle is None
    analyst.open(write("Policy year,Age,Claims\n2021,35,0\n2021,52,1\n2022,47,0\n2022,29,2\n", "policies.csv"))
    assert "Triangle" not in tabs(analyst)


def test_an_answer_undoes_saves_and_carries_into_the_method(new_analyst):
    analyst = new_analyst()
    analyst.open(write(DOUBTFUL))
    assert "cumulative or incremental" in wording(analyst) and "[data]" not in wording(analyst)
    answer(analyst, "Incremental")
    assert headline(analyst)[2] == 1030
    analyst.menu("Edit", "Undo")
    assert "cumulative or incremental" in wording(analyst)
    analyst.menu("Edit", "Redo")
    analyst.menu("File", "Save", Path("work.lossworks").absolute())
    analyst.finish()

    analyst = new_analyst()
    analyst.open(Path("work.lossworks").absolute())
    assert headline(analyst)[2] == 1030
    assert analyst.fit("Reserving", "Chain ladder").recipe.data.cumulative is False
    assert latest_in_run(analyst) == 1030


def test_an_answer_reaches_a_method_that_is_waiting_beside_it(analyst):
    analyst.open(write(DOUBTFUL))
    assert analyst.fit("Reserving", "Chain ladder") is None
    answer(analyst, "Cumulative")
    analyst.fit()
    assert latest_in_run(analyst) == 370


def test_a_corrected_role_and_date_carry_into_the_method(analyst):
    analyst.open(long_table())
    view = analyst.space.view.triangle
    analyst.click(view.correct_button)
    analyst.enter(view.fields, value="Incurred")
    analyst.wait()
    assert view.fields.values()["reported"] is None
    assert headline(analyst) == ("31 December 2024", "Reported", 3 * 675 + 8 * 20)
    for day in ("last year", "2023-12-31"):
        analyst.enter(view.fields, valuation=day)
        analyst.qtbot.keyClick(view.fields.fields["valuation"].widget, Qt.Key.Key_Return)
        analyst.wait()
        assert view.fields.problem.isVisible() == (day == "last year")
    assert headline(analyst) == ("31 December 2023", "Reported", 3 * 460 + 6 * 20)
    recipe = analyst.fit("Reserving", "Chain ladder").recipe
    assert (recipe.roles.value, str(recipe.data.valuation)) == ("Incurred", "2023-12-31")


def test_a_complete_square_offers_its_upper_triangle(analyst):
    analyst.open(write(grid("100 150 170 180 / 110 170 190 200 / 120 175 195 205 / 130 190 210 220")))
    assert "complete" in wording(analyst)
    answer(analyst, "Use its upper triangle")
    assert headline(analyst)[::2] == ("31 December 2023", 675)


def test_year_end_ages_under_a_june_title_are_settled_by_mouse(analyst):
    analyst.open(write("Paid as at 30 June 2023\n" + grid("100 150 170 180 / 110 170 190 / 120 175 / 130")))
    analyst.click(analyst.space.view.triangle.answers[6])
    assert headline(analyst) == ("30 June 2023", "Paid", 675)
    assert shown(analyst).table.cells.titles[2:] == ["6", "18", "30", "42"]
