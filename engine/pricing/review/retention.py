"""Each renewal's chance of staying at a price, by a lapse model that may have been fitted on other data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, info
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.prepare.new_business import new_business
from engine.prepare.replay import step_of, with_steps
from engine.pricing.review.price_columns import PriceColumns, price_columns
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order
from engine.reading.names import says, squashed

# A response so named is 1 for those who stayed.
STAYED = r"^(?!.*\b(not|non?)\b).*(\brenew|retain|retention|\bstay|accept|conver|persist)"
# A column of the same name is another thing if the lapse data knows the levels of fewer of the renewals than this.
LEAST_KNOWN = 0.5


@dataclass(frozen=True)
class Retention:
    """A lapse model, made ready for some renewals."""

    model: FittedModel
    says_stayed: bool
    # What the model rests on, with a row for each renewal, and the steps that derive its predictors from that.
    rows: Dataset
    steps: list[dict[str, Any]]
    columns: PriceColumns
    current: Array
    findings: Findings

    @classmethod
    def of(cls, recipe: Recipe, data: Dataset, outcome: Outcome, renewals: Dataset, current: Array) -> "Retention":
        """`renewals` are in a standard order, and pay `current` for a year.

        For the columns that they lack, each is given those of a row of the lapse data drawn at random. The model is
        so averaged over its own book's mix, and not held at one kind of customer.
        """
        name = recipe.name or "The lapse model"
        if outcome.fitted is None or not outcome.fitted.family.is_binary or outcome.fitted.classes:
            raise InputError(f"{name} is not a model of yes and no. Choose one of who lapsed or renewed.", "lapse")
        model = outcome.fitted.held()
        raw = data.raw
        business = new_business(data, recipe.roles, model.model_copy(update={"exposure": None}), raw)
        steps = [step for step in business.steps if not step_of(step).changes_rows]
        wanted = [known.name for known in model.inputs] + [read for step in steps for read in step_of(step).reads()]
        wanted_keys = set(map(squashed, filter(None, [*wanted, model.offset])))
        read = [column for column in business.dataset.names if squashed(column) in wanted_keys]
        columns = price_columns(raw, read, name)

        fitted_rows = all_in_order(data)
        if data.preparation:
            fitted_rows = data.preparation.parents[fitted_rows]
        donors = np.resize(np.random.default_rng(recipe.seed).permutation(fitted_rows), len(current))
        frame = business.dataset.frame[read].take(donors).reset_index(drop=True)
        priced = columns.values(current, current)
        shared = [column for column in read if column not in priced and _is_shared(column, raw, renewals)]
        for column in shared:
            frame[column] = renewals.stored(column).array
        borrowed = [column for column in read if column not in priced and column not in shared]
        if scale_of := columns.expiring or columns.offered:
            # A competitor's price keeps its proportion to the customer's own.
            donor_premium = raw.numbers(scale_of)[donors]
            scale = current / np.where(donor_premium > 0, donor_premium, current)
            for column in set(borrowed) & set(columns.benchmarks):
                frame[column] = frame[column] * scale

        response = recipe.roles.response or ""
        says_stayed = says(response, STAYED)
        notes = []
        if borrowed:
            notes.append(
                info(f"The renewals have no {listing(borrowed)} for {name}, so the lapse data's mix is taken.")
            )
        meaning = f"'{response}' is yes for those who {'stayed' if says_stayed else 'left'}; {columns.describe()}"
        return cls(
            model=model,
            says_stayed=says_stayed,
            rows=replace(renewals, frame=frame, preparation=None, doubts={}),
            steps=steps,
            columns=columns,
            current=current,
            findings=Findings(notes=notes, assumptions=[("Lapse model read as", meaning)]),
        )

    def at(self, offered: Array, progress: Progress) -> tuple[Array, list[Note]]:
        """Each renewal's chance of staying if `offered` this for a year. NaN where the model cannot tell, with why."""
        frame = self.rows.frame.assign(**self.columns.values(offered, self.current))
        dataset = with_steps(replace(self.rows, frame=frame), self.steps, progress)
        model = self.model
        columns = [
            known.read(dataset, mapping={}, fall_back=not model.scorer.is_open(known.name)) for known in model.inputs
        ]
        size = len(offered)
        portfolio = Portfolio(
            response=np.zeros(size),
            exposure=np.ones(size) if model.exposure else None,
            weight=None,
            predictors=[column.predictor for column in columns],
            rows=np.arange(size),
            offset=dataset.numbers(model.offset) if model.offset else None,
        )
        unknown, notes = model.unpriced(portfolio, dataset.file_rows)
        yes = np.where(unknown, np.nan, model.expected(portfolio, progress))
        notes += [note for column in columns for note in column.notes]
        return (yes if self.says_stayed else 1 - yes), notes


def _is_shared(name: str, data: Dataset, renewals: Dataset) -> bool:
    """Whether the renewals have this column of the lapse data, with the same kind of values."""
    if not renewals.has(name) or name not in data.names:
        return False
    if data.is_text(name) != renewals.is_text(name):
        return False
    if not data.is_text(name):
        return True
    known = {level.casefold() for level in data.levels(name)}
    column = renewals.stored(name)
    return bool(
        column.isin([level for level in column.cat.categories if level.casefold() in known]).mean() >= LEAST_KNOWN
    )
