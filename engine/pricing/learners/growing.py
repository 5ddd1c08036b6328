"""Growing several of LightGBM's boosters at once, and stopping each group when its validation loss stops falling.

LightGBM's own threads spin while they wait for each other, and so crawl beside a busy program. Each booster has one
thread instead, and the boosters share the cores. The figures are then the same on any number of cores.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.core.progress import Progress

# The boosters are brought level after this many rounds. It changes no figure.
ROUNDS_AT_A_TIME = 10

# The mean loss after each round, of the "validation" and the "training" rows.
Losses = dict[str, list[float]]


@dataclass
class Growth:
    """Boosters that stop together: after `most_rounds`, or `patience` rounds past their least mean validation loss."""

    boosters: list[Any]
    most_rounds: int
    # 0 runs every round.
    patience: int = 0
    # For a loss that LightGBM lacks: its gradient and curvature, and its mean.
    derivatives: Callable[..., Any] | None = None
    measure: Callable[..., Any] | None = None
    losses: Losses = field(default_factory=dict)
    grown: int = 0

    @property
    def best_round(self) -> int:
        """How many of the rounds so far are worth keeping."""
        if self.patience and self.grown:
            return int(np.argmin(np.nan_to_num(self.losses["validation"], nan=np.inf))) + 1
        return self.grown

    def rounds_due(self) -> int:
        """How many to grow next. It is 0 once they have stopped."""
        last = self.most_rounds
        if self.patience:
            last = min(last, max(self.best_round, 1) + self.patience)
        return min(last - self.grown, ROUNDS_AT_A_TIME)

    def record(self, rounds: int, by_booster: list[Losses]) -> None:
        """Take in each booster's losses over its latest rounds."""
        self.grown += rounds
        for rows in by_booster[0]:
            by_round = np.mean([losses[rows] for losses in by_booster if rows in losses], axis=0)
            self.losses.setdefault(rows, []).extend(by_round.tolist())


@dataclass(frozen=True)
class _Turn:
    growth: Growth
    booster: Any
    rounds: int

    def take(self, progress: Progress) -> Losses:
        _silence_this_thread()
        losses: Losses = {}
        for _ in range(self.rounds):
            progress.check()
            self.booster.update(fobj=self.growth.derivatives)
            for rows, _name, loss, *_ in self.booster.eval_valid(self.growth.measure):
                losses.setdefault(rows, []).append(loss)
        return losses


def grow(growths: list[Growth], progress: Progress, after_turns: Callable[[], None]) -> None:
    """Until all have stopped. `after_turns` is called every few rounds, and may raise a growth's `most_rounds`."""
    while due := [growth for growth in growths if growth.rounds_due()]:
        turns = [_Turn(growth, booster, growth.rounds_due()) for growth in due for booster in growth.boosters]
        by_turn = iter(progress.map(lambda turn: turn.take(progress), turns))
        for growth in due:
            growth.record(growth.rounds_due(), [next(by_turn) for _ in growth.boosters])
        after_turns()


def _silence_this_thread() -> None:
    """LightGBM would print into the command line's JSON. Each thread takes its verbosity from the last data it made."""
    import lightgbm

    lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()
