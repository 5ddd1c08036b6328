"""Steps that filter rows and work out or limit numbers."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from engine.core.errors import InputError, counted, listing
from engine.core.recipe import setting
from engine.core.results import info, warning
from engine.data.predictors import MISSING, categories
from engine.prepare.context import StepContext
from engine.prepare.excess import capped_columns, keep_excess, without_caps
from engine.prepare.formula import FUNCTIONS, Formula
from engine.prepare.step import ColumnStep, Step

SYNTAX = f"Write names with spaces in [brackets] and text in quotes. Functions: {', '.join(FUNCTIONS)}."


class Filter(Step):
    """Keeps the rows that meet a condition, such as Exposure > 0 and Area in ("A", "B")."""

    title = "Filter rows"
    changes_rows = True

    keep: str = setting("Keep where", SYNTAX)

    def describe(self) -> str:
        return f"Keep {self.keep}"

    def reads(self) -> list[str]:
        return Formula(self.keep, "keep").columns

    def apply(self, context: StepContext) -> None:
        answers = Formula(self.keep, "keep").evaluate(context.dataset)
        if answers.dtype.kind != "f":
            raise InputError("The condition must be a comparison, such as Exposure > 0.", "keep")
        unknown = np.isnan(answers)
        if unknown.any():
            context.tell(
                warning(f"{context.label} also drops {counted(unknown.sum(), 'row')} with a missing value in it.")
            )
        context.drop(unknown, "rows where it is unknown")
        context.drop(answers[~unknown] == 0, "")


class Derive(Step):
    """Works out a column, such as ClaimAmount / ClaimCount or if(DriverAge < 25, "Young", "Other")."""

    title = "Derive a column"

    name: str = setting("Name", "The new column, or one to replace.", min_length=1)
    formula: str = setting("Formula", SYNTAX)

    def describe(self) -> str:
        return f"{self.name} = {self.formula}"

    def reads(self) -> list[str]:
        return Formula(self.formula, "formula").columns

    def writes(self) -> list[str]:
        return [self.name]

    def apply(self, context: StepContext) -> None:
        dataset = context.dataset
        formula = Formula(self.formula, "formula")
        values = formula.evaluate(dataset)
        blank = pd.isna(values)
        if blank.any():
            rows = listing(context.dataset.file_rows[blank], 3)
            context.tell(info(f"'{self.name}' is missing or undefined on {counted(blank.sum(), 'row')} (row {rows})."))
        context.put(self.name, values)
        if values.dtype.kind == "f" and {self.name, *map(dataset.find, formula.columns)} & set(capped_columns(dataset)):
            # A trended or summed amount carries the excess of those that it comes from.
            keep_excess(context, self.name, formula.evaluate(without_caps(dataset)))


class Cap(ColumnStep):
    """Holds a number between a floor and a cap."""

    title = "Cap and floor"

    floor: float | None = setting("Floor", "Lower values are raised to this.", None)
    cap: float | None = setting("Cap", "Higher values are lowered to this.", None)

    def describe(self) -> str:
        limits = []
        if self.floor is not None:
            limits.append(f"at least {self.floor:,.10g}")
        if self.cap is not None:
            limits.append(f"at most {self.cap:,.10g}")
        return f"{self.column} {' and '.join(limits)}"

    def apply(self, context: StepContext) -> None:
        low = -np.inf if self.floor is None else self.floor
        high = np.inf if self.cap is None else self.cap
        if low > high or (self.floor is None and self.cap is None):
            raise InputError("Give a floor, a cap, or a floor below a cap.", "cap")
        context.put(
            context.dataset.find(self.column, "column"),
            np.clip(context.dataset.numbers(self.column, "column"), low, high),
        )


class Fill(ColumnStep):
    """Treats missing values as a level, or fills them in from the training rows or with a value."""

    title = "Missing values"

    method: Literal["level", "mean", "median", "commonest", "value"] = setting(
        "Fill with", "A level turns numbers into categories.", "median"
    )
    value: float | str | None = setting("Value", "What to fill with, if a value is chosen.", None)

    def describe(self) -> str:
        filler = "a level of their own" if self.method == "level" else f"the {self.method}"
        return f"Fill missing {self.column} with {filler if self.value is None else self.value}"

    def learn(self, context: StepContext) -> Self:
        if self.value is not None or self.method == "level":
            return self
        if self.method == "value":
            raise InputError("Give the value to fill with.", "value")
        known = context.dataset.trusted(self.column, "column").iloc[context.training_rows()].dropna()
        if not len(known) or known.dtype.kind == "M":
            raise InputError(
                f"'{self.column}' has no numbers or levels to take a {self.method} from. Give a value.", "value"
            )
        if self.method == "commonest" or context.dataset.is_text(self.column):
            return self.but(method="value", value=known.mode().iloc[0])
        return self.but(method="value", value=float(known.agg(self.method)))

    def apply(self, context: StepContext) -> None:
        dataset = context.dataset
        name = dataset.find(self.column, "column")
        if self.value is None or dataset.is_text(name):
            coded = categories(name, dataset.trusted(name, "column"))
            levels = [self._level() if level == MISSING else level for level in coded.levels]
            context.put(name, np.array(levels, object)[coded.codes])
            return
        try:
            number = float(self.value) if dataset.is_number(name) else np.datetime64(str(self.value), "s")
        except ValueError:
            raise InputError(
                f"'{self.value}' is not of the same type as '{name}'. Give a number or a date.", "value"
            ) from None
        values = dataset.column(name).to_numpy()
        context.put(name, np.where(np.isnan(values), number, values))

    def _level(self) -> str:
        """The level that the missing values become."""
        if self.value is None:
            return MISSING
        return self.value if isinstance(self.value, str) else f"{self.value:.15g}"
