"""The options of a rate review that turn its rating tables into each renewal's price."""

from pydantic import field_validator

from engine.core.model import Edit, Embedded, Model, option
from engine.core.recipe import Recipe, checked
from engine.core.results import Findings
from engine.pricing.review.expense_options import Loadings
from engine.pricing.tariff.commercial import PriceRules

# What the address of one of these options says that it sets.
PRICE_OPTION = "price_option"
# From here up, a change was meant as a percentage.
LEAST_PERCENTAGE = 3


def indicated_change(indication: Findings) -> float | None:
    """From the metrics of an indication run."""
    change = indication.value("indicated_change")
    return None if change is None else float(change)


class PriceOptions(Model):
    """The minimum premium, the caps and the target. Expenses are the indication's."""

    minimum_premium: float = option(0.0, "Minimum premium", "For a year. A cap on the rise comes first.", ge=0)
    max_increase: float | None = option(
        None, "Largest rise", "For each renewal, on its current premium: 0.15 is 15%.", advanced=False, ge=0
    )
    max_decrease: float | None = option(
        None, "Largest fall", "For each renewal, on its current premium: 0.1 is 10%.", advanced=False, ge=0, lt=1
    )
    target_change: float | None = option(
        None, "Target change", "The overall change to balance to. Automatic is the indicated.", advanced=False, gt=-1
    )
    round_to: float | None = option(None, "Round prices to", "Such as 0.01 or 1. Automatic is no rounding.", gt=0)
    current_premium: str | None = option(
        None, "Current premium", "The renewals' column. Automatic is by its name, or else the current tariff."
    )
    lapse: Embedded | None = option(
        None,
        "Lapse model",
        "A yes/no run with the price or its change among its predictors.",
        advanced=False,
        picks="yes_no_run",
    )
    price_reasons: dict[str, str] = option({}, "Reasons for the prices", "Why each figure was typed.", picks="kept")

    @field_validator("max_increase", "target_change")
    @classmethod
    def _is_a_share(cls, change: float | None) -> float | None:
        if change is not None and change >= LEAST_PERCENTAGE:
            raise ValueError(f"That is {change:.0%}. Write {change:g}% as {change / 100:g}, or leave it out")
        return change

    def price_rules(self, loadings: Loadings) -> PriceRules:
        """With the indication's expenses, and before any balancing."""
        return PriceRules(
            on_losses=loadings.on_losses,
            fixed_expense=loadings.per_policy,
            variable_share=loadings.variable,
            minimum=self.minimum_premium,
            max_increase=self.max_increase,
            max_decrease=self.max_decrease,
            round_to=self.round_to,
        )

    def target(self, indication: Findings) -> float | None:
        """The change to balance to. An indication with no premium gives none."""
        return indicated_change(indication) if self.target_change is None else self.target_change

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Store what was typed on the page of prices. Any other edit is passed on."""
        if not edit.entries or any(entry.address.get("sets") != PRICE_OPTION for entry in edit.entries):
            return super().revise(recipe, edit)
        options = dict(recipe.options)
        reasons = dict(self.price_reasons)
        for entry in edit.entries:
            name = entry.address["option"]
            options.pop(name, None)
            reasons.pop(name, None)
            if entry.value is not None:
                options[name] = entry.value
                if entry.reason:
                    reasons[name] = entry.reason
        options["price_reasons"] = reasons
        # A refusal here is shown beside the cell.
        checked(type(self), options, "options")
        return recipe.but(options=options)
