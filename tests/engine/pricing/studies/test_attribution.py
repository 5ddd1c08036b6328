"""The causes of each renewal's change."""

import numpy as np
import pytest

from engine.data.predictors import Predictor
from engine.pricing.glm.terms import Coding
from engine.pricing.tariff.attribution import attribute, departures
from engine.pricing.tariff.rating import Axis, RatingTable, TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart

LEVELS = ("a", "b", "c")


def part(base_rate, cover=None, **relativities):
    tables = [
        RatingTable(
            axes=[Axis(coding=Coding(predictor=name), levels=list(LEVELS))], relativities=np.array(values, float)
        )
        for name, values in relativities.items()
    ]
    return TariffPart(scorer=TariffScorer(base_rate=base_rate, tables=tables), cover=cover)


def policies(random, rows=300):
    predictors = {name: Predictor(name, random.integers(0, 3, rows), LEVELS) for name in ("Age", "Area", "Use")}
    return predictors | {"Glass": Predictor("Glass", random.integers(0, 2, rows), values=np.array([0.0, 1.0]))}


def causes(new, old, predictors, term, current, price):
    return attribute(departures(new, predictors, term), departures(old, predictors, term), term, current, price)


@pytest.mark.parametrize("seed", range(5))
def test_the_causes_add_up_to_each_change_whatever_the_perils_and_covers(seed):
    random = np.random.default_rng(seed)
    predictors = policies(random)
    drawn = [random.lognormal(0, 0.4, 3) for _ in range(6)]
    new_parts = [part(200, Age=drawn[0], Area=drawn[1]), part(90, Area=drawn[2]), part(30, "Glass", Age=drawn[3])]
    new = RatingTariff(parts=new_parts, fixed=25, minimum=300)
    old = RatingTariff(parts=[part(310, Use=drawn[4], Age=drawn[5])], minimum=250)
    term = random.choice([0.5, 1], 300)
    current = old.rates(predictors, 300) * term * random.choice([1, 0.9], 300)
    price = np.clip(new.rates(predictors, 300) * term, 0.9 * current, 1.2 * current)
    found = causes(new, old, predictors, term, current, price)
    assert set(found.by_factor) == {"Age", "Area", "Use"}
    total = found.overall + sum(found.by_factor.values()) + found.fixed + found.off_tariff + found.limits
    assert total == pytest.approx(price - current, abs=1e-9)


def test_only_the_factor_that_changed_is_blamed_whatever_the_base_levels():
    predictors = policies(np.random.default_rng(1))
    old = RatingTariff(parts=[part(100, Age=[1, 2, 4], Area=[1, 1, 1.5])])
    # The same scale of ages, against another base and in two perils.
    halves = [part(200, Area=[1, 1.3, 1.5], Age=[0.25, 0.5, 1]), part(60, Age=[1, 2, 4], Area=[1, 1.3, 1.5])]
    new = RatingTariff(parts=halves, fixed=40)
    current = old.rates(predictors, 300)
    found = causes(new, old, predictors, np.ones(300), current, new.rates(predictors, 300))
    for unmoved in (found.by_factor["Age"], found.off_tariff, found.limits):
        assert unmoved == pytest.approx(0, abs=1e-9)
    assert np.array_equal(found.by_factor["Area"] > 0, predictors["Area"].codes == 1)
