"""Caps, the minimum and the level, on books drawn at random."""

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.pricing.tariff.commercial import LEAST_REBALANCING, MOST_REBALANCING, PriceRules, Risks, balance


def drawn_book(random, rows=400):
    rate = random.lognormal(5.5, 0.7, rows)
    term = random.choice([1, 1, 1, 0.5, 1.5], rows)
    current = (rate * term * random.lognormal(0.3, 0.35, rows)).round(2)
    current[random.random(rows) < 0.05] = np.nan
    rate[random.random(rows) < 0.02] = np.nan
    return Risks(rate=rate, term=term, current=current)


def drawn_rules(random):
    def one_of(*choices):
        return choices[random.integers(len(choices))]

    return PriceRules(
        on_losses=one_of(1, 1.08),
        fixed_expense=one_of(0, 15, 60),
        variable_share=one_of(0, 0.25),
        minimum=one_of(0, 0, 150, 400),
        max_increase=one_of(None, 0, 0.07, 0.15, 0.6),
        max_decrease=one_of(None, 0, 0.1, 0.35),
        round_to=one_of(None, None, 0.01, 5),
    )


@pytest.mark.parametrize("seed", range(6))
def test_caps_hold_on_every_row_and_the_total_meets_any_target_that_sane_tables_can(seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        risks = drawn_book(random)
        rules = drawn_rules(random)
        target = random.choice([-0.3, -0.1, -0.02, 0, 0.05, 0.15, 0.4])
        balanced = balance(rules, risks, target)
        prices = balanced.rules.prices(risks).final
        assert np.array_equal(prices > 0, np.isfinite(risks.rate))
        new = prices[risks.compared]
        old = risks.current[risks.compared]
        if rules.max_increase is not None:
            assert (new <= old * (1 + rules.max_increase)).all()
            assert (new / old - 1 <= rules.max_increase).all()
        if rules.max_decrease is not None:
            assert (new >= old * (1 - rules.max_decrease)).all()
            assert (1 - new / old <= rules.max_decrease).all()
        highest = rules.limits(risks.current).upper - (rules.round_to or 0)
        assert not (prices < np.minimum(rules.minimum * risks.term, highest) - 1e-9).any()

        achieved = new.sum() / old.sum() - 1
        assert LEAST_REBALANCING - 1e-12 <= balanced.rules.level / balanced.free_level <= MOST_REBALANCING
        if balanced.out_of_reach:
            assert balanced.rules.level == balanced.free_level
            is_above = balanced.out_of_reach == "above"
            furthest = rules.at_level(balanced.free_level * (MOST_REBALANCING if is_above else LEAST_REBALANCING))
            nearest = furthest.prices(risks).final[risks.compared].sum() / old.sum() - 1
            assert achieved <= nearest < target if is_above else achieved >= nearest > target
        else:
            assert achieved == pytest.approx(target, abs=1e-11 + (rules.round_to or 0) / old.sum())


def test_a_case_worked_by_hand():
    # The first is held at 110 and the last at 90, so the middle one must pay 105 for the total to be 305.
    risks = Risks(rate=np.array([200.0, 50, 10]), term=np.ones(3), current=np.full(3, 100.0))
    rules = PriceRules(fixed_expense=9, variable_share=0.2, max_increase=0.1, max_decrease=0.1)
    balanced = balance(rules, risks, 5 / 300)
    assert balanced.rules.level == pytest.approx((105 * 0.8 - 9) / 50)
    assert balanced.rules.prices(risks).final == pytest.approx([110, 105, 90])


def test_the_cap_wins_over_the_minimum_and_new_business_has_no_cap():
    risks = Risks(rate=np.full(3, 50.0), term=np.array([1, 1, 0.5]), current=np.array([100, np.nan, np.nan]))
    assert PriceRules(minimum=200, max_increase=0.1).prices(risks).final == pytest.approx([110, 200, 100])


def test_fixed_expenses_beyond_the_target_are_refused():
    risks = Risks(rate=np.ones(2), term=np.ones(2), current=np.full(2, 100.0))
    with pytest.raises(InputError, match="fixed expenses alone"):
        balance(PriceRules(fixed_expense=120), risks, 0.1)
