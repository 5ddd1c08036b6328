from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import TYPED, Edit
from engine.core.progress import Progress
from engine.core.recipe import Recipe, Source
from engine.core.results import Entry
from engine.prepare.attaching import attach_step
from engine.prepare.replay import with_steps
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Curve, Interaction, Levels
from engine.pricing.review.rerating import rerated
from engine.pricing.review.risk import PerilRisk
from engine.pricing.review.table_options import TableOptions
from engine.pricing.review.tables import rating_tables
from tests.support import read, write

SCALE = np.array([1, 0.7, 0.55, 0.4])
CURRENT = (
    "Factor,Level,Relativity\nBase rate,,500\nAge,< 30,1.5\nAge,30+,1\nPaid,Monthly,1.1\nPaid,Yearly,1\n"
    + "".join(f"NCD,{years},{relativity}\n" for years, relativity in enumerate(SCALE))
)
AGE = Levels(coding=Coding(predictor="Age", edges=(25, 40)), levels=["< 25", "25 to < 40", "40+"], base="40+")
NCD = Levels(coding=Coding(predictor="NCD"), levels=["0", "1", "2", "3"], base="0")
NCD_LINE = Curve(name="NCD", shape="line", centre=0, has_missing=False)
AREA = Levels(coding=Coding(predictor="Area"), levels=["City", "Town", NEW_LEVEL], base="Town", takes_new_levels=True)
VALUE = Curve(name="Value", shape="log", centre=1, has_missing=False)


def model(intercept, *terms):
    coefficients = [np.log(intercept), *(value for _, values in terms for value in values)]
    return LinearScorer(terms=[term for term, _ in terms], coefficients=np.array(coefficients))


def perils(city=0.5, cover=None):
    young = (Interaction(sides=(AGE, NCD_LINE)), [-0.05, 0])
    damage = model(0.1, (AGE, [0.6, 0.2]), (NCD, [-0.1, -0.2, -0.25]), young)
    theft = model(0.02, (AREA, [city, 0.1]), (NCD_LINE, [-0.05]))
    return [
        PerilRisk(name="Damage", frequency=damage, severity=model(100, (VALUE, [0.3])), level=1.05),
        PerilRisk(name="Theft", frequency=theft, severity=model(3000), level=1, cover=cover),
    ]


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(1)
    rows = 20_000
    age = random.integers(18, 70, rows)
    return pd.DataFrame(
        {
            "Age": age,
            "NCD": np.minimum(random.integers(0, np.clip((age - 14) // 4, 1, 6)), 3),
            "Area": random.choice(["City", "Town"], rows, p=[0.3, 0.7]),
            "Value": random.lognormal(9, 0.4, rows).round(2),
            "Paid": random.choice(["Monthly", "Yearly"], rows),
            "HasTheft": random.integers(0, 2, rows),
        }
    )


def risk(book, city=0.5, cover=1):
    age = np.exp(np.array([0.6, 0.2, 0])[np.digitize(book.Age, [25, 40])] - 0.05 * book.NCD * (book.Age < 25))
    damage = 10.5 * age * np.exp(np.array([0, -0.1, -0.2, -0.25])[book.NCD]) * book.Value**0.3
    return (damage + cover * 60 * np.exp(city * (book.Area == "City") - 0.05 * book.NCD)).to_numpy()


@dataclass
class Review:
    """The tables of a book, edited as the window edits them."""

    dataset: Any
    perils: list
    options: dict

    def __post_init__(self):
        rows = np.ones(len(self.dataset.frame))
        self.tables = rating_tables(TableOptions(**self.options), self.perils, self.dataset, rows, None, Progress())
        self.findings = self.tables.findings(self.tables.tariff.loaded(1.25))
        self.rates = rerated(self.tables.tariff, self.dataset)

    def page(self, name):
        return next(page for page in self.findings.pages if page.name == name)

    def column(self, name, key="relativity"):
        table = self.page(name).tables[0]
        return dict(zip(table["level_0"].values, table[key].values, strict=True))

    def edited(self, **edit):
        recipe = Recipe(model="rate_review", data={"path": "book.csv"}, options=self.options)
        revised = TableOptions(**self.options).revise(recipe, Edit(dataset=self.dataset, **edit))
        return Review(self.dataset, self.perils, revised.options)

    def use(self, name, label, rows=(), answers=()):
        tool = next(tool for tool in self.page(name).tools if tool.label == label)
        return self.edited(tool=tool.key, page=self.page(name), cells=tuple((row, 0) for row in rows), answers=answers)

    def type(self, name, level, value, reason=""):
        page = self.page(name)
        field = page.tables[0]["relativity"].inputs[page.tables[0]["level_0"].values.index(level)]
        return self.edited(tool=TYPED, page=page, entries=(Entry(field.address, value, reason),))

    def move(self, name, share):
        page = self.page(name)
        return self.edited(tool=TYPED, page=page, entries=(Entry(page.tables[1]["share"].inputs[0].address, share),))


def review(book, current=CURRENT, models=None, **options):
    steps = [attach_step("current", Source(path=str(write(current, "current.csv"))))] if current else []
    return Review(with_steps(read(book), steps, Progress()), models or perils(), options)


def gap(rates, truth):
    return np.abs(rates - truth).sum() / truth.sum()


def test_the_tables_follow_the_risk_premium_and_say_how_closely(book):
    by_peril = review(book, tariff_form="by_peril")
    one_set = review(book)
    assert [part.name for part in by_peril.tables.tariff.parts] == ["Damage", "Theft"]
    assert len(one_set.tables.tariff.parts) == 1
    assert gap(by_peril.rates, risk(book)) < 0.005 < gap(one_set.rates, risk(book)) < 0.025
    for tables in (by_peril, one_set):
        assert tables.rates.sum() == approx(risk(book).sum())
        assert tables.findings.value("tariff_error") == approx(gap(tables.rates, risk(book)))
    (edges,) = (axis.coding.edges for axis in one_set.tables.tariff.axes if axis.name == "Value")
    assert len(edges) < 40 and not any(edge % 50 for edge in edges)


def test_perils_that_one_set_cannot_follow_get_their_own(book):
    assert len(review(book, models=perils(city=2.5)).tables.tariff.parts) == 2
    covers = review(book, models=perils(cover="HasTheft"), tariff_form="one_set")
    assert gap(covers.rates, risk(book, cover=book.HasTheft)) < 0.005


def test_the_order_of_the_rows_changes_no_relativity(book):
    shuffled = book.sample(frac=1, random_state=1)
    assert review(shuffled).rates == approx(review(book).rates[shuffled.index], rel=1e-12)


@pytest.mark.parametrize("form", ["one_set", "by_peril"])
def test_a_restricted_scale_is_exact_and_the_rest_refit_around_it(book, form):
    restricted = review(book, restricted=["ncd"], tariff_form=form)
    for years, relativity in enumerate(SCALE):
        rates = [rerated(restricted.tables.tariff, read(book[:300].assign(NCD=ncd), "new.csv")) for ncd in (years, 0)]
        assert rates[0] / rates[1] == approx(relativity, rel=1e-12)
    assert restricted.rates.sum() == approx(risk(book).sum())
    # The young have few years of discount, so the scale laid over the free tables would overcharge them.
    totals = (
        pd.DataFrame({"tariff": restricted.rates, "risk": risk(book)}).groupby(np.digitize(book.Age, [25, 40])).sum()
    )
    assert list(totals.tariff / totals.risk) == approx([1, 1, 1], abs=0.03)


def test_a_factor_is_banned_and_freed(book):
    free = review(book)
    banned = free.use("NCD", "Ban…")
    assert "NCD" not in banned.tables.tariff.factors
    assert banned.column("Age")["< 25"] > 1.05 * free.column("Age")["< 25"]
    assert banned.rates.sum() == approx(free.rates.sum())
    assert banned.use("NCD", "Free").rates == approx(free.rates)
    assert all(len(table.axes) == 1 for table in free.use("Age by NCD", "Ban…").tables.tariff.parts[0].scorer.tables)


def test_with_no_current_tariff_a_scale_is_typed(book):
    with pytest.raises(InputError, match="no current tariff"):
        review(book, current=None, restricted=["NCD"])
    scale = {"table": "NCD", "relativities": dict(zip("0123", SCALE.tolist(), strict=True))}
    typed = review(book, current=None, restricted=["NCD"], selections=[scale])
    assert typed.rates == approx(review(book, restricted=["NCD"]).rates, rel=1e-3)
    free = review(book, current=None)
    held = free.use("NCD", "Restrict…")
    assert held.column("NCD") == free.column("NCD")
    assert held.type("NCD", "0", 2.0).column("Age")["< 25"] < 0.8 * held.column("Age")["< 25"]


def test_a_restricted_scale_must_list_every_level(book):
    with pytest.raises(InputError, match="no row for Monthly"):
        review(book, current=CURRENT.replace("Paid,Monthly,1.1\n", ""), restricted=["Paid"])


def test_relativities_stand_on_common_cells_and_are_moved_typed_and_deleted(book):
    start = review(book)
    assert start.column("Age", "current") == {"< 25": 1.5, "25 to < 30": 1.5, "30 to < 40": 1, "40+": 1}
    indicated = start.column("Age")
    assert indicated["40+"] == 1 and indicated == start.column("Age", "indicated")
    moved = start.move("Age", 0.25)
    assert moved.column("Age")["< 25"] == approx(0.75 * 1.5 + 0.25 * indicated["< 25"], abs=5e-5)
    typed = moved.type("Age", "< 25", 1.9, "Market")
    assert typed.column("Age") == moved.column("Age") | {"< 25": 1.9}
    assert typed.rates.sum() == approx(start.rates.sum())
    assert typed.type("Age", "< 25", None).rates == approx(moved.rates)
    assert typed.use("Age", "Clear").rates == approx(start.rates)


def test_a_factor_that_only_the_current_tariff_has_is_shown_and_can_be_phased_out(book):
    start = review(book)
    assert (
        start.column("Paid", "current") == {"Monthly": 1.1, "Yearly": 1} and "Paid" not in start.tables.tariff.factors
    )
    assert start.move("Paid", 0.5).column("Paid") == {"Monthly": 1.05, "Yearly": 1}


def test_a_typed_band_outlasts_new_bands_and_a_level_that_has_gone_is_listed(book):
    typed = review(book).type("Age", "25 to < 30", 1.4).type("Area", "City", 1.3)
    later = review(book.replace({"Area": {"City": "Metro"}}), current=None, **typed.options)
    assert later.column("Age")["25 to < 30"] == 1.4 and 1.3 not in later.column("Area").values()
    assert later.findings.table("lapsed_selections")["cell"].values == ["City"]
    assert len(later.use("Lapsed selections", "Remove lapsed").options["selections"]) == 1


def test_a_new_level_has_a_price(book):
    tariff = review(book).tables.tariff
    assert (rerated(tariff, read(book[:5].assign(Area="Island"), "new.csv")) > 0).all()


def test_a_version_is_frozen_compared_and_made_current(book):
    first = review(book, tariff_form="by_peril")
    kept = first.use("In full", "Keep as a version", answers=("January",))
    with pytest.raises(InputError, match="no other has"):
        kept.use("In full", "Keep as a version", answers=("january",))
    later = review(book, models=perils(city=1), **kept.options)
    assert rerated(later.tables.others["January"], later.dataset) == approx(1.25 * first.rates, rel=1e-12)
    prices = later.findings.table("version_prices")
    assert prices["change"].total == approx(later.rates.sum() / first.rates.sum() - 1)
    cells = later.findings.table("version_tables")
    changes = dict(
        zip(zip(cells["table"].values, cells["cell"].values, strict=True), cells["change"].values, strict=True)
    )
    assert changes["Theft: Area", "City"] == approx(np.exp(0.5) - 1, abs=1e-3)

    in_force = later.use("Versions", "Use as current", rows=[1])
    assert in_force.column("Theft: Area", "current") == first.column("Theft: Area")
    assert (
        in_force.use("Versions", "Compare", rows=[0, 1]).findings.table("version_prices")["old"].title
        == "Attached file"
    )
    with pytest.raises(InputError, match="can be deleted"):
        in_force.use("Versions", "Delete", rows=[1])
    assert later.use("Versions", "Delete", rows=[1]).options["versions"] == []


def test_premiums_that_are_not_the_current_tariff_are_traced_to_their_level(book):
    rated = 500 * np.where(book.Age < 30, 1.5, 1) * np.where(book.Paid == "Monthly", 1.1, 1) * SCALE[book.NCD]
    assert review(book.assign(Premium=rated.round(2))).findings.value("charged_as_rated") == 1
    findings = review(book.assign(Premium=rated * np.where(book.NCD == 2, 0.9, 1))).findings
    table = findings.table("charged_by_level")
    gaps = dict(zip(zip(table["factor"].values, table["cell"].values, strict=True), table["gap"].values, strict=True))
    assert [gaps["NCD", level] for level in "0123"] == approx([0, 0, -0.1, 0])
    assert "current_differs" in [check.id for check in findings.checks]


def test_typed_relativities_keep_their_base_when_its_band_is_cut_differently(book):
    typed = review(book).type("Age", "< 25", 1.9)
    wider = Levels(coding=Coding(predictor="Age", edges=(25,)), levels=["< 25", "25+"], base="25+")
    models = [PerilRisk(name="All", frequency=model(0.1, (wider, [0.5])), severity=model(900), level=1)]
    assert review(book, current=None, models=models, **typed.options).column("Age") == {
        "< 25": 1.9,
        "25 to < 40": 1,
        "40+": 1,
    }


def test_a_column_made_from_a_banned_factor_leaves_with_it(book):
    steps = [{"kind": "derive", "name": "Value", "formula": "Worth * 1"}]
    dataset = with_steps(read(book.rename(columns={"Value": "Worth"})), steps, Progress())
    assert "Value" not in Review(dataset, perils(), {"banned": ["Worth"]}).tables.tariff.factors


def test_a_flat_risk_premium_is_a_base_rate(book):
    flat = review(
        book, current=None, models=[PerilRisk(name="All", frequency=model(0.1), severity=model(900), level=1)]
    )
    assert flat.rates == approx(90)


def test_restricting_a_factor_that_the_current_tariff_lacks_keeps_it_flat(book):
    restricted = review(book, restricted=["Area"])
    assert "Area" not in restricted.tables.tariff.factors and "keeps it flat" in restricted.findings.notes[0].text
    assert restricted.type("Area", "City", 1.1).column("Area") == {"City": 1.1, "Town": 1, NEW_LEVEL: 1}


def test_a_current_tariff_by_peril_keeps_each_perils_scale(book):
    current = "Factor,Level,Damage,Theft\nBase rate,,400,100\nNCD,0,1,1\nNCD,1+,0.7,0.9\n"
    restricted = review(book, current=current, restricted=["NCD"])
    assert [restricted.column(f"{peril}: NCD")["2"] for peril in ("Damage", "Theft")] == [0.7, 0.9]
    with pytest.raises(InputError, match="differs between Damage, Theft"):
        review(book, current=current, restricted=["NCD"], tariff_form="one_set")


def test_versions_are_compared_on_common_bases(book):
    doubled = CURRENT.replace("500", "250").replace("< 30,1.5", "< 30,3").replace("30+,1", "30+,2")
    table = review(book, current=doubled, compare=["Attached file", "Proposed"]).findings.table("version_tables")
    old = dict(zip(zip(table["table"].values, table["cell"].values, strict=True), table["old"].values, strict=True))
    assert [old["Base rate", ""], old["Age", "< 25"], old["Age", "40+"]] == approx([500, 1.5, 1])
