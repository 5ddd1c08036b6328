"""Progress reports, cancelling, and the threads that independent tasks share."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from copy import copy
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cancelled(Exception):
    pass


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """Threads go to folds and trees. Spinning BLAS threads would slow them and reorder sums."""
    return _libraries().limit(limits=1, user_api="blas")


class Progress:
    def __init__(self, listener: Callable[[str, float | None], None] = lambda text, done: None) -> None:
        self._listener = listener
        self._cancelled = threading.Event()
        # Given an early, partial outcome, by work that has one.
        self.preview: Callable[[Any], None] | None = None

    def without_preview(self) -> "Progress":
        inner = copy(self)
        inner.preview = None
        return inner

    def quiet(self) -> "Progress":
        inner = self.without_preview()
        inner._listener = lambda text, done: None
        return inner

    def in_turn(self, task: Callable[[Item], Outcome], items: Sequence[Item], noun: str) -> list[Outcome]:
        """For tasks that each use all the cores themselves."""
        outcomes = []
        for at, item in enumerate(items):
            self.report(f"{noun} {at + 1:,} of {len(items):,}", at / len(items))
            outcomes.append(task(item))
        return outcomes

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report(self, text: str, done: float | None = None) -> None:
        self._listener(text, done)
        self.check()

    def wait_for(self, task: Callable[[], Outcome]) -> Outcome:
        """Run a library call that cannot be cancelled on a thread that Cancel can walk away from."""
        future: Future[Outcome] = Future()

        def work() -> None:
            try:
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([future], timeout=0.05).done:
            self.check()
        return future.result()

    def together(self, *tasks: Callable[[], Any]) -> list[Any]:
        return self.map(lambda task: task(), tasks)

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item], noun: str = "") -> list[Outcome]:
        """Run independent tasks on all cores. Outcomes keep the items' order, whatever the threads."""

        def checked(item: Item) -> Outcome:
            self.check()
            return task(item)

        outcomes: list[Outcome] = []
        with ThreadPoolExecutor(THREADS) as pool:
            for outcome in pool.map(checked, items):
                outcomes.append(outcome)
                if noun:
                    self.report(f"{noun} {len(outcomes):,} of {len(items):,}", len(outcomes) / len(items))
        return outcomes
