"""Where among a data set's steps a cap on large losses belongs."""

from typing import Any

from engine.data.dataset import Dataset
from engine.prepare.claims import Join
from engine.prepare.replay import step_of
from engine.reading.names import squashed


def join_position(dataset: Dataset, amount: str | None) -> int | None:
    """The position of the step that brought that column of amounts in. With none named, of the last join."""
    for position in reversed(range(len(dataset.steps))):
        step = step_of(dataset.steps[position])
        if isinstance(step, Join) and (not amount or squashed(amount) == squashed(step.amount_name)):
            return position
    return None


def steps_with_cap(dataset: Dataset, amount: str, cap: float) -> list[dict[str, Any]]:
    """The steps, with the cap in the join that brought the amounts, or else in a step of its own."""
    steps = list(dataset.steps)
    position = join_position(dataset, amount)
    if position is not None:
        steps[position] = steps[position] | {"cap": cap}
        return steps
    name = dataset.find(amount, "amount")
    steps = [step for step in steps if (step["kind"], step.get("column")) != ("large_losses", name)]
    return [*steps, {"kind": "large_losses", "column": name, "cap": cap}]
