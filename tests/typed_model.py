"""A small model whose pages use every kind of input, a waterfall, headlines and a check."""

import json
from math import prod

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.results import (
    Chart,
    Check,
    Context,
    Cure,
    Findings,
    Headline,
    Input,
    Mark,
    Page,
    Table,
    Tool,
    column,
    metric,
)
from engine.pricing.study import Study
from engine.pricing.validation.outcome import Outcome

YEARS = ("2023", "2024", "2025", "2026")
PREMIUM = 1_000_000
STRIKE = Tool(key="struck", label="Strike out", about="Click on a ratio to strike it out.", on_click=True)


class Plan(Study):
    """Loss ratios and link ratios, typed in."""

    title = "Plan"
    menu = "Assess"
    roles = ()

    typed: dict[str, tuple[float | str, str]] = option({}, "Typed", "Value and reason by address.", picks="kept")
    ages: int = option(4, "Ages", "The size of the triangle.", picks="kept")
    struck: bool = option(False, "Struck", "Whether the first ratio is struck out.", picks="kept")

    def revise(self, recipe, edit):
        if not edit.entries:
            return super().revise(recipe, edit)
        typed = dict(self.typed)
        for entry in edit.entries:
            if entry.value == 13:
                raise InputError("Thirteen is not allowed.")
            typed[json.dumps(entry.address)] = (entry.value, entry.reason)
        kept = {address: choice for address, choice in typed.items() if choice[0] is not None}
        return recipe.but(options=recipe.options | {"typed": kept})

    def _chosen(self, automatic, sets, places, **more):
        """The values in use, and their inputs."""
        values = []
        inputs = []
        for place in places:
            address = {"sets": sets, "at": place}
            choice = self.typed.get(json.dumps(address))
            value, reason = choice or (automatic, "")
            values.append(value)
            inputs.append(Input(address=address, changed=bool(choice), old=automatic, reason=reason, **more))
        return values, inputs

    def study(self, inquiry):
        return Outcome(findings=self.findings())

    def findings(self):
        ratios, ratio_inputs = self._chosen(0.6, "loss_ratio", YEARS, at_least=0)
        premiums, premium_inputs = self._chosen(PREMIUM, "premium", YEARS)
        dates, date_inputs = self._chosen("2026-06-30", "date", YEARS, kind="date")
        remarks, remark_inputs = self._chosen(None, "remark", YEARS)
        if min(premiums) < -1e6:
            raise InputError("That much premium cannot be returned.")
        ultimates = [ratio * premium for ratio, premium in zip(ratios, premiums, strict=True)]
        columns = [
            column("year", "Year", "text", YEARS),
            column("loss_ratio", "Loss ratio", "percent", ratios).typed(ratio_inputs),
            column("premium", "Premium", "money", premiums).typed(premium_inputs),
            column("ultimate", "Ultimate", "money", ultimates, sum(ultimates)),
            column("date", "Reviewed", "text", dates).typed(date_inputs),
            column("remark", "Remark", "text", remarks).typed(remark_inputs),
        ]
        basis = Table(key="basis", title="Basis", columns=[column("years", "Years", "count", [len(YEARS)])])
        checks = []
        if max(ratios) > 1:
            cure = Cure(label="Forget what was typed", changes={"options": {"typed": None}})
            evidence = f"The highest is {max(ratios):.0%}, so that year is planned at a loss."
            checks.append(Check(id="loss", title="A loss ratio is over 100%", evidence=evidence, tab="Plan", cure=cure))
        return Findings(
            metrics=[
                metric("years", "Years", "count", len(YEARS)),
                metric("ultimate", "Ultimate", "money", sum(ultimates)),
                metric("gini", "Gini", "rate", 0.31),
                metric("holdout_gini", "Held-out Gini", "rate", 0.28),
            ],
            headlines=[Headline(key="ultimate"), Headline(key="gini", held_out="holdout_gini")],
            pages=[
                Page(tab="Plan", tables=[basis, Table(key="plan", title="Plan by year", columns=columns)]),
                self._development(),
                movement([2_400_000, -700_000, 150_000, sum(ultimates) - 1_850_000, sum(ultimates)]).as_answer(),
            ],
            checks=checks,
            context=Context(segment="Motor", measure="paid", valuation="30 June 2026"),
        )

    def _development(self):
        ages = [f"{12 * age}-{12 * age + 12}" for age in range(1, self.ages + 1)]
        selected, inputs = self._chosen(1.1, "factor", ages, above=0)
        origins = [str(2026 - self.ages + row) for row in range(self.ages)]
        columns = [column("origin", "Origin", "text", [*origins, "Selected"])]
        for position, age in enumerate(ages):
            ratios = [1.1 + row / 100 if row + position < self.ages else None for row in range(self.ages)]
            columns.append(column(age, age, "factor", [*ratios, selected[position]]))
        triangle = Table(key="ratios", title="Link ratios", columns=columns, struck=[(0, 1)] if self.struck else [])
        to_ultimate = [prod(selected[position:]) for position in range(self.ages)]
        pattern = [column("age", "Age", "text", ages), column("factor", "To ultimate", "factor", to_ultimate)]
        return Page(
            tab="Development",
            tables=[
                triangle.typed_row(-1, dict(zip(ages, inputs, strict=True))),
                Table(key="pattern", title="Pattern", columns=pattern),
            ],
            chart=Chart(title="First ratios", x="origin", y_title="Link ratio", marks=[Mark(kind="points", y=ages[0])]),
            tools=[STRIKE],
            context=Context(segment="Motor", measure="reported", valuation="30 June 2026"),
        )


def movement(amounts):
    steps = ["Opening", "Paid", "Experience", "Assumptions", "Closing"]
    columns = [column("step", "Step", "text", steps), column("amount", "Amount", "money", amounts)]
    chart = Chart(
        title="Movement", x="step", y_title="Reserve", marks=[Mark(kind="waterfall", y="amount", levels=(0, 4))]
    )
    return Page(tab="Movement", chart=chart, tables=[Table(key="movement", title="Movement", columns=columns)])
