"""The indication line by line, by each method, and the figures that it opens on."""

from dataclasses import dataclass

from engine.core.results import Findings, Headline, Input, Page, Table, column, metric, ref
from engine.pricing.indication.methods import LossRatioMethod, PurePremiumMethod
from engine.pricing.pages.indication.cells import COMPLEMENT, CREDIBILITY, EXPENSES, YEARS, typed_option
from engine.pricing.review.indication.exhibit import Exhibit

TAB = "Indication"
LOSS_RATIO = "indication_loss_ratio"
PURE_PREMIUM = "indication_pure_premium"
PAGES = {LOSS_RATIO: "Loss ratio method", PURE_PREMIUM: "Pure premium method"}
# The provisions that are amounts, and not shares.
AMOUNTS = ("catastrophe_cost", "fixed_expense", "reinsurance_cost")
PROVISIONS = {
    "lae": ("Loss adjustment expenses", "Of losses, if not within them"),
    "catastrophe_load": ("Catastrophe load", "Of losses and LAE"),
    "catastrophe_cost": ("Modelled catastrophes", "For each unit of exposure"),
    "fixed_expense_ratio": ("Fixed expense ratio", "Of premium at current rates"),
    "fixed_expense": ("Fixed expense", "For each unit of exposure"),
    "reinsurance_cost": ("Net cost of reinsurance", "For each unit of exposure"),
    "expenses": ("Variable expenses", "Of premium"),
    "commission": ("Commission", "Of premium"),
    "profit": ("Profit and contingencies", "Of premium"),
}
PERMISSIBLE = "1 - {expenses} - {commission} - {profit}"


@dataclass(frozen=True)
class Line:
    """A formula names other lines as {key}. With their numbers put in, it is also the line's explanation."""

    key: str
    label: str
    value: float | None
    formula: str = ""
    # In place of that explanation.
    basis: str = ""
    is_amount: bool = False
    field: Input | None = None

    @property
    def column(self) -> str:
        return "amount" if self.is_amount else "ratio"


def method_findings(exhibit: Exhibit) -> Findings:
    """The method that gives the answer comes first, and holds the workbook's inputs."""
    methods = {}
    if exhibit.loss_ratio:
        methods[LOSS_RATIO] = _loss_ratio_lines(exhibit, exhibit.loss_ratio)
    if exhibit.pure_premium:
        methods[PURE_PREMIUM] = _pure_premium_lines(exhibit, exhibit.pure_premium)
    if exhibit.answer is exhibit.pure_premium:
        methods = {PURE_PREMIUM: methods[PURE_PREMIUM]} | methods
    cells: dict[str, str] = {}
    pages = []
    for key, lines in methods.items():
        pages.append(Page(tab=TAB, name=PAGES[key], tables=[_table(key, lines, cells)]))
        cells = _cells(key, lines) | cells
    return Findings(pages=pages) + _figures(exhibit, cells)


def break_even_formula(exhibit: Exhibit) -> str:
    """`LossRatioMethod.break_even`."""
    assert exhibit.loss_ratio is not None
    formula = "{loss_ratio}-{experience_change}*{permissible}/(1+{lae})/(1+{catastrophe_load})"
    return formula.format_map(_cells(LOSS_RATIO, _loss_ratio_lines(exhibit, exhibit.loss_ratio)))


def _cells(table: str, lines: list[Line]) -> dict[str, str]:
    return {line.key: ref(table, line.column, row) for row, line in enumerate(lines)}


def _table(key: str, lines: list[Line], earlier: dict[str, str]) -> Table:
    """`earlier` holds the cells of the other method, which an input in both follows."""
    cells = _cells(key, lines)
    numbers = {line.key: f"({row})" for row, line in enumerate(lines, 1)}
    formulas = []
    bases = []
    for line in lines:
        is_typed = line.field is not None and line.field.changed
        if line.field and line.key in earlier:
            formulas.append(earlier[line.key])
        else:
            formulas.append("" if is_typed else line.formula.format_map(cells).replace(" ", ""))
        basis = line.basis or line.formula.format_map(numbers).replace("*", "\N{MULTIPLICATION SIGN}")
        bases.append(f"{basis}. {line.field.reason}" if line.field and line.field.reason else basis)

    columns = [column("line", "Line", "text", [f"{numbers[line.key]} {line.label}" for line in lines])]
    for name, title in (("ratio", "Ratio"), ("amount", "Amount")):
        if any(line.column == name for line in lines):
            values = [line.value if line.column == name else None for line in lines]
            inputs = [line.field if line.column == name else None for line in lines]
            live = [
                (formula or None) if line.column == name else None
                for line, formula in zip(lines, formulas, strict=True)
            ]
            columns.append(
                column(name, title, "percent" if name == "ratio" else "money", values).typed(inputs).live(live)
            )
    columns.append(column("basis", "Basis", "text", bases))
    return Table(key=key, title=f"The indication by the {PAGES[key].lower()}", columns=columns)


def _provisions(exhibit: Exhibit, *names: str) -> list[Line]:
    """Amounts need exposure, and the fixed expense ratio needs premium."""
    lines = []
    for name in names:
        if (name in AMOUNTS and not exhibit.pure_premium) or (name == "fixed_expense_ratio" and not exhibit.loss_ratio):
            continue
        label, basis = PROVISIONS[name]
        field = typed_option(exhibit.options, name, getattr(exhibit.automatic_provisions, name))
        formula = ""
        part = {"expenses": "variable", "fixed_expense_ratio": "fixed"}.get(name)
        if part and exhibit.expenses and not field.changed:
            formula = ref(EXPENSES, part, len(exhibit.expenses.categories))
            basis += ", from the expense exhibit"
        lines.append(Line(name, label, getattr(exhibit.provisions, name), formula, basis, name in AMOUNTS, field))
    return lines


def _mean_over_years(exhibit: Exhibit, key: str) -> str:
    return ref(YEARS, key, len(exhibit.projection.history.years.labels))


def _average_premium(average: float | None) -> list[Line]:
    if average is None:
        return []
    weights = ref(YEARS, "exposure_weight")
    formula = f"SUMPRODUCT({ref(YEARS, 'premium')}/{ref(YEARS, 'exposure')},{weights})/SUM({weights})"
    return [Line("average_premium", "Average premium at current rates", average, formula, "By year", is_amount=True)]


def _permissible(exhibit: Exhibit) -> list[Line]:
    ratio = Line("permissible", "Variable permissible loss ratio", exhibit.provisions.permissible, PERMISSIBLE)
    return [*_provisions(exhibit, "expenses", "commission", "profit"), ratio]


def _credibility(exhibit: Exhibit) -> Line:
    basis = "As typed" if exhibit.options.credibility is not None else "No claim count"
    if exhibit.options.credibility is None and exhibit.claims is not None:
        basis = "By the number of claims"
    return Line("credibility", "Credibility", exhibit.credibility, ref(CREDIBILITY, "credibility", 0), basis)


def _loss_ratio_lines(exhibit: Exhibit, method: LossRatioMethod) -> list[Line]:
    loaded = "{loss_ratio} * (1 + {lae}) * (1 + {catastrophe_load})"
    fixed = "{fixed_expense_ratio}"
    if method.average_premium is not None:
        loaded += " + {catastrophe_cost} / {average_premium}"
        fixed += " + ({fixed_expense} + {reinsurance_cost}) / {average_premium}"
    complement = "Present rates, trended" if exhibit.options.complement is None else "As typed"
    weighted = "{credibility} * {experience_change} + (1 - {credibility}) * {complement}"
    return [
        Line(
            "loss_ratio", "Projected loss ratio", method.loss_ratio, _mean_over_years(exhibit, "loss_ratio"), "By year"
        ),
        *_average_premium(method.average_premium),
        *_provisions(exhibit, "lae", "catastrophe_load", "catastrophe_cost"),
        Line("loaded", "Loss and LAE ratio", method.loss_and_lae_ratio, loaded),
        *_provisions(exhibit, "fixed_expense_ratio", "fixed_expense", "reinsurance_cost"),
        *_permissible(exhibit),
        Line(
            "experience_change",
            "Change on the experience alone",
            method.experience_change,
            f"({{loaded}} + {fixed}) / {{permissible}} - 1",
        ),
        _credibility(exhibit),
        Line("complement", "Complement", method.complement, ref(COMPLEMENT, "complement", 0), complement),
        *_change(exhibit, method.change, weighted),
    ]


def _change(exhibit: Exhibit, change: float, formula: str) -> list[Line]:
    """Where some covers keep their premium, the overall change is less than that of the others."""
    share = exhibit.projection.reviewed_share
    if share is None:
        return [Line("change", "Indicated change", change, formula)]
    return [
        Line("change", "Change on the covers under review", change, formula),
        Line("reviewed_share", "Their share of the premium", share, basis="The others keep theirs"),
        Line("overall", "Indicated change", change * share, "{change} * {reviewed_share}"),
    ]


def _pure_premium_lines(exhibit: Exhibit, method: PurePremiumMethod) -> list[Line]:
    fixed = "{fixed_expense} + {reinsurance_cost}"
    implied = ""
    basis = "None unless typed, as there is no premium"
    if method.average_premium is not None:
        fixed += " + {fixed_expense_ratio} * {average_premium}"
        for_losses = f"{{average_premium}} * (1 + {ref(COMPLEMENT, 'complement', 0)}) * {{permissible}} - ({fixed})"
        implied = f"({for_losses} - {{catastrophe_cost}}) / (1 + {{catastrophe_load}})"
        basis = "What the loss ratio method's complement implies"
    field = typed_option(exhibit.options, "complement_pure_premium", exhibit.implied_pure_premium)
    weighted = "{credibility} * {with_lae} + (1 - {credibility}) * {complement_pure_premium}"
    weighted_basis = ""
    if method.complement is None:
        weighted = f"IF(ISNUMBER({{complement_pure_premium}}), {weighted}, {{with_lae}})"
        weighted_basis = "The experience alone, for want of a complement"
    total = "{weighted} * (1 + {catastrophe_load}) + {catastrophe_cost}"
    pure_premium = _mean_over_years(exhibit, "pure_premium")
    lines = [
        Line("pure_premium", "Projected pure premium", method.pure_premium, pure_premium, "By year", is_amount=True),
        *_provisions(exhibit, "lae"),
        Line("with_lae", "With LAE", method.with_lae, "{pure_premium} * (1 + {lae})", is_amount=True),
        _credibility(exhibit),
        Line(
            "complement_pure_premium",
            "Complement",
            method.complement,
            implied,
            "As typed" if field.changed else basis,
            is_amount=True,
            field=field,
        ),
        Line("weighted", "Credibility-weighted", method.weighted, weighted, weighted_basis, is_amount=True),
        *_provisions(exhibit, "catastrophe_load", "catastrophe_cost"),
        Line("total", "Total pure premium", method.total, total, is_amount=True),
        *_provisions(exhibit, "fixed_expense_ratio", "fixed_expense", "reinsurance_cost"),
        *_permissible(exhibit),
        Line(
            "premium",
            "Indicated average premium",
            method.premium,
            f"({{total}} + {fixed}) / {{permissible}}",
            is_amount=True,
        ),
        *_average_premium(method.average_premium),
    ]
    if method.change is not None:
        lines += _change(exhibit, method.change, "{premium} / {average_premium} - 1")
    return lines


def _figures(exhibit: Exhibit, cells: dict[str, str]) -> Findings:
    """`cells` are those of the method that gives the answer, and then those that only the other has."""

    def live(formula: str) -> str:
        try:
            return formula.format_map(cells)
        except KeyError:
            return ""

    provisions = exhibit.provisions
    change = exhibit.answer.change
    by_ratio = exhibit.loss_ratio
    by_amount = exhibit.pure_premium
    premium = by_amount.premium if by_amount else None
    premium_formula = "{premium}"
    if by_amount and by_amount.average_premium and change is not None:
        premium = by_amount.average_premium * (1 + change)
        premium_formula = "{average_premium}*(1+{change})"
    per_policy = by_amount.fixed + provisions.catastrophe_cost if by_amount else None
    per_policy_formula = "{fixed_expense}+{reinsurance_cost}+{catastrophe_cost}"
    if by_ratio:
        per_policy_formula += "+{fixed_expense_ratio}*{average_premium}"
    on_losses = (1 + provisions.lae) * (1 + provisions.catastrophe_load)
    loaded = by_ratio.loss_and_lae_ratio if by_ratio else None
    average = by_amount.average_premium if by_amount else None
    metrics = [
        metric(
            "indicated_change", "Indicated change", "percent", exhibit.change, live("{overall}") or live("{change}")
        ),
        metric("indicated_premium", "Indicated average premium", "money", premium, live(premium_formula)),
        metric(
            "current_average_premium", "Average premium at current rates", "money", average, live("{average_premium}")
        ),
        metric("projected_loss_ratio", "Projected loss and LAE ratio", "percent", loaded, live("{loaded}")),
        metric(
            "permissible_loss_ratio", "Permissible loss ratio", "percent", provisions.permissible, live("{permissible}")
        ),
        metric("credibility", "Credibility", "percent", exhibit.credibility, live("{credibility}")),
        metric(
            "load_on_losses",
            "Factor for LAE and catastrophes",
            "factor",
            on_losses,
            live("(1+{lae})*(1+{catastrophe_load})"),
        ),
        metric("load_per_policy", "Fixed costs for a policy", "money", per_policy, live(per_policy_formula)),
        metric(
            "variable_share",
            "Expenses, commission and profit",
            "percent",
            1 - provisions.permissible,
            live("1-{permissible}"),
        ),
    ]
    keys = ["indicated_change", "projected_loss_ratio", "permissible_loss_ratio", "credibility"]
    if change is None:
        keys = ["indicated_premium", "permissible_loss_ratio", "credibility"]
    elif exhibit.projection.reviewed_share is not None:
        metrics.append(metric("reviewed_change", "On the covers under review", "percent", change, live("{change}")))
        keys = ["indicated_change", "reviewed_change", "projected_loss_ratio", "permissible_loss_ratio"]
    return Findings(metrics=metrics, headlines=[Headline(key=key) for key in keys])
