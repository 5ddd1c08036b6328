from PySide6.QtCore import QPointF, Qt

from tests.engine.pricing.models.test_auto_tariff import book, usual
from tests.support import values, write


def test_a_click_on_the_simplicity_chart_gives_that_tariff(analyst):
    frame = book(1, usual, 6000)
    analyst.open(write(frame[["Age", "Value", "Use", "Colour", "Exposure", "Claims"]]))
    chosen = analyst.fit("Models", "Automatic tariff")
    assert values(chosen, "tariff_tables", "treatment").count("Dropped") == 1
    chart = analyst.tab("Simplicity").chart
    point = chart.box.mapViewToScene(QPointF(1, chart.box.viewRect().center().y()))
    analyst.qtbot.mouseClick(chart.viewport(), Qt.MouseButton.LeftButton, pos=chart.mapFromScene(point))
    analyst.wait()
    simplest = analyst.space.run.result
    assert values(simplest, "tariff_tables", "table")[0] == values(chosen, "ladder", "added")[1]
    assert values(simplest, "tariff_tables", "treatment").count("Dropped") == 3


def test_a_straight_line_chosen_in_the_form_is_kept(analyst):
    analyst.open(write(book(1, usual, 3000)[["Age", "Value", "Exposure", "Claims"]]))
    analyst.fit("Models", "Automatic tariff")
    analyst.shape("Value", "Straight line")
    assert values(analyst.fit(), "tariff_tables", "treatment")[1] == "As you set it"
