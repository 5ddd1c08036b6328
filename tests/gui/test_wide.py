from engine.pricing.pages.actual_expected import MANY_PREDICTORS
from tests.support import write
from tests.wide_book import wide_book


def test_a_page_of_a_wide_model_is_drawn_when_it_is_opened(analyst):
    analyst.open(write(wide_book(600, MANY_PREDICTORS + 2, frequency=1)))
    result = analyst.fit("Models", "Decision tree")
    assert all(page.undrawn for page in result.findings.tabs()["Factors"])
    analyst.page("Factors", "x7, fitted rows")
    view = analyst.space.view.page_view
    analyst.qtbot.waitUntil(view.chart.isVisible)
    assert view.page.tables[0]["actual"].total == result.findings.value("actual")

    result = analyst.fit()
    view = analyst.space.view.page_view
    assert view.page.name == "x7, fitted rows"
    assert view.page.tables[0]["actual"].total == result.findings.value("actual")
