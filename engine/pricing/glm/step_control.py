"""Step halving, which every Newton solver here uses to keep its steps downhill."""

from collections.abc import Callable

from engine.core.progress import Progress

MOST_HALVINGS = 40


def downhill_share(loss_at: Callable[[float], float], limit: float, progress: Progress) -> float:
    """The largest of 1, 1/2, 1/4, ... of a step whose loss is at most `limit`, or 0 if there is none.

    `loss_at` is last called with the share that is returned. A loss of NaN is never accepted.
    """
    for halvings in range(MOST_HALVINGS):
        progress.check()
        share = 0.5**halvings
        if loss_at(share) <= limit:
            return share
    return 0.0
