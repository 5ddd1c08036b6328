"""The page on which the target, the caps and the minimum are typed, with what they cost."""

from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.formats import shown
from engine.core.results import (
    Cell,
    Chart,
    Check,
    Column,
    Cure,
    Findings,
    Headline,
    Input,
    Mark,
    Meaning,
    Metric,
    Page,
    Table,
    column,
    info,
    metric,
    ref,
)
from engine.pricing.review.expense_options import ExpenseOptions
from engine.pricing.review.held_inputs import passed_on
from engine.pricing.review.margin import Margin, indications_cell
from engine.pricing.review.price_options import PRICE_OPTION, PriceOptions, indicated_change
from engine.pricing.tariff.commercial import Balance, PriceRules, Prices, Risks

TAB = "Prices"
LOADINGS = "price_loadings"
LIMITS = "price_limits"
# The options that are typed here, with their meanings.
TYPED: dict[str, Meaning] = {
    "target_change": "percent",
    "max_increase": "percent",
    "max_decrease": "percent",
    "minimum_premium": "money",
    "round_to": "money",
}
# Within the options' own, so that a slip is refused in the cell's terms.
ENTRY_LIMITS: dict[str, dict[str, Any]] = {
    "target_change": {"above": -1, "at_most": 2.99},
    "max_increase": {"at_least": 0, "at_most": 2.99},
    "max_decrease": {"at_least": 0, "at_most": 0.99},
    "minimum_premium": {"at_least": 0},
    "round_to": {"above": 0},
}
# The indication's options that are typed here too.
SHARES = ("expenses", "commission", "profit")
EXPENSES: dict[str, Meaning] = {**dict.fromkeys(SHARES, "percent"), "fixed_expense": "money"}
HEADLINES = (
    "indicated_change",
    "achieved_change",
    "new_business_change",
    "expected_loss_ratio",
    "combined_ratio",
    "expected_profit",
)
# A target that gives up more than this share of the indicated premium needs a reason.
LARGE_SHORTFALL = 0.03
# Tables that the caps move by more than this misprice new business.
LARGE_OFF_BALANCE = 0.1
# The caps that a cure may offer, and how many renewals it tries each on.
ROUND_CAPS = [per_cent / 100 for per_cent in range(5, 100, 5)]
TRIED_ROWS = 50_000


def cell_of(name: str) -> str:
    """The cell of the workbook that holds one of the typed options or loadings."""
    return ref(LIMITS if name in TYPED else LOADINGS, name, 0)


# What turns the tables' claims into premium, and what is added for each policy.
LOAD_FORMULA = f"{cell_of('level')}*{cell_of('load_on_losses')}/(1-{cell_of('variable_share')})"
FIXED_FORMULA = f"{cell_of('load_per_policy')}/(1-{cell_of('variable_share')})"


def price_findings(
    options: PriceOptions, balanced: Balance, risks: Risks, prices: Prices, claims: Array, indication: Findings
) -> Findings:
    """The Prices tab, with the review's headlines."""
    target = options.target(indication)
    typed = [_typed(options, name, meaning, indicated_change(indication)) for name, meaning in TYPED.items()]
    grids = [
        Table(key=LIMITS, title="The target that Lossworks balances to, the caps and the minimum", columns=typed),
        _loadings(balanced.rules, indication),
    ]
    # The claims are those of the covers under review.
    margin = Margin.of(prices.final - risks.passed, claims, risks.term, indication)
    findings = Findings(
        metrics=[*_metrics(balanced, risks, prices, target), *_margin_metrics(margin)],
        headlines=[Headline(key=key) for key in _headlines(indication)],
        checks=_checks(options, balanced, risks, prices, target),
    )
    if not risks.compared.any():
        text = "With no current premium there is no change to balance to, so prices are the claims and expenses."
        return findings + Findings(
            pages=[Page(tab=TAB, tables=grids)], notes=[info(text)], headlines=[Headline(key="renewal_premium")]
        )
    findings = Findings(checks=_low_target(options, indicated_change(indication), margin)) + findings
    steps = _steps(balanced, risks, prices)
    marks = [Mark(kind="waterfall", y="amount", levels=(steps.rows - 1,))]
    chart = Chart(title="Change in premium", x="step", y_title="Premium", marks=marks)
    return findings + Findings(pages=[Page(tab=TAB, chart=chart, tables=[steps, *grids])])


def _headlines(indication: Findings) -> list[str]:
    keys = list(HEADLINES)
    if indication.has("reviewed_change"):
        keys.insert(1, "reviewed_change")
        # There is room for six, and the combined ratio says more.
        keys.remove("expected_loss_ratio")
    return keys


def _loadings(rules: PriceRules, indication: Findings) -> Table:
    """In the workbook they follow the indication's exhibit. The level does not move there, as it is solved for."""
    formulas = {figure.key: figure.formula for figure in indication.metrics}
    columns = []
    for name, meaning in EXPENSES.items():
        if found := indications_cell(indication, name):
            cell, value, field = found
            title = ExpenseOptions.model_fields[name].title or name
            typed = column(name, title, meaning, [value]).typed([passed_on(field, "indication")])
            columns.append(typed.live([cell]))
            # So that a figure typed over here in the workbook reaches the prices too.
            formulas = {key: formula.replace(cell, cell_of(name)) for key, formula in formulas.items()}
    if set(SHARES) <= {typed.key for typed in columns}:
        formulas["variable_share"] = "+".join(map(cell_of, SHARES))

    def loading(key: str, title: str, meaning: Meaning, value: float) -> Column:
        return column(key, title, meaning, [value]).live([formulas.get(key) or None]).hidden()

    columns += [
        column("level", "Level, as solved", "factor", [rules.level]).as_input(),
        loading("load_on_losses", "Load on losses", "factor", rules.on_losses),
        loading("load_per_policy", "All fixed costs", "money", rules.fixed_expense),
        loading("variable_share", "All shares of premium", "percent", rules.variable_share),
    ]
    return Table(key=LOADINGS, title="Expenses, which the indication shares", columns=columns)


def _typed(options: PriceOptions, name: str, meaning: Meaning, indicated: float | None) -> Column:
    """One option as a cell."""
    field = PriceOptions.model_fields[name]
    value = getattr(options, name)
    automatic: Cell = indicated if name == "target_change" else field.default
    entry = Input(
        address={"sets": PRICE_OPTION, "option": name},
        changed=value != field.default or name in options.price_reasons,
        old=automatic,
        reason=options.price_reasons.get(name, ""),
        **ENTRY_LIMITS[name],
    )
    return column(name, field.title or name, meaning, [automatic if value is None else value]).typed([entry])


def _steps(balanced: Balance, risks: Risks, prices: Prices) -> Table:
    """What each rule adds to the total, on the renewals that have a current premium. They sum to the change."""
    rules = balanced.rules
    free = rules.at_level(balanced.free_level).tariff_premium(risks)
    held = prices.capped - prices.with_minimum
    moves = {"Tables: rises": np.maximum(free - risks.current, 0), "Tables: falls": np.minimum(free - risks.current, 0)}
    if rules.level != balanced.free_level:
        moves["Rebalancing"] = prices.tariff_premium - free
    if rules.minimum:
        moves["Minimum"] = prices.with_minimum - prices.tariff_premium
    if rules.max_increase is not None:
        moves["Cap on rises"] = np.minimum(held, 0)
    if rules.max_decrease is not None:
        moves["Cap on falls"] = np.maximum(held, 0)
    if rules.round_to:
        moves["Rounding"] = prices.final - prices.capped
    moves["Achieved"] = prices.final - risks.current
    compared = risks.compared
    amounts = np.array([move[compared].sum() for move in moves.values()])
    columns = [
        column("step", "Step", "text", list(moves)),
        column("rows", "Renewals", "count", [np.count_nonzero(move[compared]) for move in moves.values()]),
        column("share", "Change", "percent", amounts / risks.current[compared].sum()),
        column("amount", "Premium", "money", amounts).hidden(),
    ]
    return Table(key="price_steps", title="What each rule adds or costs", columns=columns)


def achieved_change(risks: Risks, prices: Prices) -> float:
    """Total price over total current premium, less 1, on the rows that have both."""
    compared = risks.compared
    return float(prices.final[compared].sum() / risks.current[compared].sum() - 1)


def _margin_metrics(margin: Margin | None) -> list[Metric]:
    if margin is None:
        return []
    profit = round(margin.profit)
    return [
        metric("expected_loss_ratio", "Loss and LAE ratio", "percent", margin.loss_ratio),
        metric("combined_ratio", "Expected combined ratio", "percent", margin.combined_ratio),
        metric("expected_profit", "Expected profit or shortfall", "money", profit),
    ]


def _low_target(options: PriceOptions, indicated: float | None, margin: Margin | None) -> list[Check]:
    target = options.target_change
    if target is None or indicated is None or margin is None or options.price_reasons.get("target_change"):
        return []
    if (1 + target) / (1 + indicated) > 1 - LARGE_SHORTFALL:
        return []
    outcome = "shortfall" if margin.profit < 0 else "profit"
    evidence = (
        f"The expected combined ratio is {margin.combined_ratio:.1%}, a {outcome} of {abs(margin.profit):,.0f}. "
        "No reason is given for the target."
    )
    title = f"The target of {target:+.1%} is well below the indicated {indicated:+.1%}"
    return [Check(id="target_below_indication", title=title, evidence=evidence, tab=TAB)]


def _metrics(balanced: Balance, risks: Risks, prices: Prices, target: float | None) -> list[Metric]:
    priced = np.isfinite(prices.final)
    metrics = [
        metric("renewals", "Renewals priced", "count", priced.sum()),
        metric("renewal_premium", "Premium offered", "money", prices.final[priced].sum()),
        metric("price_level", "Level of the tables", "factor", balanced.rules.level),
        metric(
            "at_minimum",
            "Renewals that the tables put below the minimum",
            "count",
            (prices.with_minimum > prices.tariff_premium).sum(),
        ),
    ]
    compared = risks.compared
    if not compared.any():
        return [metric("achieved_change", "Achieved change", "percent", None), *metrics]
    held = (prices.capped - prices.with_minimum)[compared]
    # What the same risks would pay with no cap to hold them.
    as_new_business = prices.with_minimum[compared].sum() / risks.current[compared].sum() - 1
    return [
        metric("achieved_change", "Achieved change", "percent", achieved_change(risks, prices)),
        metric("new_business_change", "Change for new business", "percent", as_new_business),
        metric("target_change", "Target change", "percent", target),
        *metrics,
        metric("current_premium", "Current premium", "money", risks.current[compared].sum()),
        metric("without_current", "Renewals with no current premium", "count", (priced & ~compared).sum()),
        metric("renewals_capped", "Renewals capped", "count", np.count_nonzero(held)),
        metric("cap_cost", "Premium given up by the caps, net", "money", 0.0 - held.sum()),
        metric("off_balance", "Rebalancing for caps and minimum", "percent", _off_balance(balanced)),
    ]


def _off_balance(balanced: Balance) -> float:
    return balanced.rules.level / balanced.free_level - 1


def _checks(
    options: PriceOptions, balanced: Balance, risks: Risks, prices: Prices, target: float | None
) -> list[Check]:
    checks = []
    rules = balanced.rules
    if not risks.compared.any():
        if rules.max_increase is not None or rules.max_decrease is not None or options.target_change is not None:
            evidence = "No renewal has a current premium. Name its column, or give the current tariff."
            title = "The caps and the target are not applied"
            checks.append(Check(id="no_current_premium", title=title, evidence=evidence, setting="current_premium"))
        return checks

    off_balance = _off_balance(balanced)
    if balanced.out_of_reach and target is not None:
        achieved = achieved_change(risks, prices)
        gap = abs(achieved - target) * risks.current[risks.compared].sum()
        evidence = (
            f"The caps and the minimum hold renewals to {achieved:+.1%}, which is {gap:,.0f} "
            f"{'above' if achieved > target else 'short of'} the target. The tables stay at the level that would meet "
            "it without them, as new business is priced from the tables."
        )
        title = f"The target of {target:+.1%} cannot be met"
        cure = _room_for(target, rules.at_level(balanced.free_level), risks, upwards=achieved < target)
        checks.append(Check(id="target_out_of_reach", title=title, evidence=evidence, tab=TAB, cure=cure))
    elif abs(off_balance) > LARGE_OFF_BALANCE and target is not None:
        evidence = (
            f"To meet the target on renewals, the tables stand {abs(off_balance):.0%} "
            f"{'above' if off_balance > 0 else 'below'} the level that would meet it with no cap or minimum. New "
            "business is priced from them."
        )
        title = "The caps and the minimum move the tables far"
        cure = _room_for(target, rules.at_level(balanced.free_level), risks, upwards=off_balance > 0)
        checks.append(Check(id="large_off_balance", title=title, evidence=evidence, tab=TAB, cure=cure))

    below = (prices.capped < prices.with_minimum) & (prices.capped < rules.minimum * risks.term)
    if below.any():
        evidence = (
            f"The cap on rises keeps {counted(int(below.sum()), 'renewal')} below the minimum of "
            f"{shown('money', rules.minimum)}, as the cap comes first."
        )
        checks.append(
            Check(id="below_minimum", title="Some renewals stay below the minimum", evidence=evidence, tab=TAB)
        )
    return checks


def _room_for(target: float, free: PriceRules, risks: Risks, upwards: bool) -> Cure:
    """The least loosening of the rules at which the target is met without moving the tables far from `free`."""
    rows = np.flatnonzero(risks.compared)
    sample = risks.take(rows[:: len(rows) // TRIED_ROWS + 1])
    moved = free.at_level(free.level * (1 + LARGE_OFF_BALANCE if upwards else 1 - LARGE_OFF_BALANCE))

    def change_with(**loosened: float | None) -> float:
        return achieved_change(sample, moved.model_copy(update=loosened).prices(sample))

    if upwards:
        wider = [cap for cap in ROUND_CAPS if cap > (free.max_increase or 0)]
        cap = next((cap for cap in wider if change_with(max_increase=cap) >= target), None)
        label = f"Allow rises of {cap:.0%}" if cap else "Lift the cap on rises"
        return Cure(label=label, changes={"options": {"max_increase": cap}})

    changes: dict[str, float | None] = {}
    minimum = free.minimum
    if change_with(max_decrease=None) > target:
        minimum = 0
        changes["minimum_premium"] = None
        if free.max_decrease is None or change_with(minimum=0) <= target:
            return Cure(label="Drop the minimum", changes={"options": changes})
    wider = [cap for cap in ROUND_CAPS if cap > (free.max_decrease or 0)]
    cap = next((cap for cap in wider if change_with(max_decrease=cap, minimum=minimum) <= target), None)
    label = f"Allow falls of {cap:.0%}" if cap else "Lift the cap on falls"
    if changes:
        label += ", no minimum"
    return Cure(label=label, changes={"options": changes | {"max_decrease": cap}})
