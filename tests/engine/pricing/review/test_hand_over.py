"""The price list, the bands of a histogram, and what a refresh says has changed."""

import numpy as np
import pytest

from engine.core.changes import changes
from engine.core.results import Findings, Page, Table, column
from engine.pricing.review.price_list import price_list
from engine.pricing.tariff.commercial import PriceRules, Risks
from engine.pricing.tariff.dislocation import change_bands, fitting_edges
from engine.pricing.tariff.rating import TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from tests.support import read


def test_a_price_list_names_what_held_each_price_and_its_covers_add_up():
    book = read("Id,Theft\na,1\nb,0\nc,1\nd,0\n")
    parts = [
        TariffPart(name="Liability", scorer=TariffScorer(base_rate=100, tables=[])),
        TariffPart(name="Theft", scorer=TariffScorer(base_rate=50, tables=[]), cover="Theft"),
    ]
    rates = np.array([150.0, 100, 150, 100])
    risks = Risks(rate=rates, term=np.ones(4), current=np.array([100.05, 200, 150, np.nan]))
    rules = PriceRules(max_increase=0.15, max_decrease=0.1, minimum=120)
    rows = price_list(book, book, RatingTariff(parts=parts), rules, risks, rates).frame
    assert list(rows["Price"]) == [115.05, 180, 150, 120]
    assert list(rows["Change %"][:3]) == [14.99, -10, 0]
    assert list(rows["Held by"].dropna()) == ["Cap on rises", "Cap on falls", "Minimum premium"]
    assert list(rows["Price: Liability"]) == [76.7, 180, 100, 120]
    assert list(rows["Price: Theft"]) == [38.35, 0, 50, 0]


@pytest.mark.parametrize(("centre", "spread"), [(0, 0.005), (-0.3, 0.4), (0.2, 0.1)])
def test_no_band_holds_most_of_the_book(centre, spread):
    new = np.random.default_rng(1).lognormal(centre, spread, 5_000)
    shares = change_bands(new, np.ones(len(new)), fitting_edges(new - 1)).totals() / len(new)
    assert shares.max() < 0.3
    assert max(shares[0], shares[-1]) <= 0.02


def test_a_refresh_names_the_assumption_and_the_factors_that_moved():
    def review(cap, factors):
        cells = {"peril": "TPL", "measure": "Severity", "factors": factors}
        columns = [column(key, key, "text", [text]) for key, text in cells.items()]
        page = Page(tab="Basis", tables=[Table(key="risk_premium_models", title="", columns=columns)])
        return Findings(pages=[page], assumptions=[("Cap", cap), ("Run", cap), ("Seed", "1")])

    table = changes(review("15,000", "Age, Area"), review("50,000", "Age, Use")).pages[0].tables[0]
    assert table["item"].values == ["Cap", "TPL severity"]
    assert table["change"].values == ["Now 50,000. It was 15,000.", "Use entered. Area left."]
