"""Progress reports, cancelling, and the threads that independent tasks share."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import copy_context
from copy import copy
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
ROWS_FOR_THREADS = 200_000
# Its `is_shared` is set on the threads that `Progress.map` starts.
_thread = threading.local()


class Cancelled(Exception):
    """Raised inside a job, at its next check after Cancel was pressed."""


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """Threads go to folds and trees. Spinning BLAS threads would slow them and reorder sums."""
    return _libraries().limit(limits=1, user_api="blas")


Executor = Callable[[Callable[[Any], Any], Sequence[Any], "Progress"], Generator[Any, None, None]]


def _here(
    task: Callable[[Item], Outcome], items: Sequence[Item], progress: "Progress"
) -> Generator[Outcome, None, None]:
    yield from map(task, items)


class Progress:
    """What a job reports to, checks for Cancel with, and runs its independent tasks through."""

    def __init__(
        self, listener: Callable[[str, float | None], None] = lambda text, done: None, executor: Executor = _here
    ) -> None:
        self._listener = listener
        self._executor = executor
        self._cancelled = threading.Event()
        # Given an early, partial outcome, by work that has one.
        self.preview: Callable[[Any], None] | None = None

    def without_preview(self) -> "Progress":
        inner = copy(self)
        inner.preview = None
        return inner

    def quiet(self) -> "Progress":
        """For inner work, which reports nothing but can still be cancelled."""
        inner = self.without_preview()
        inner._listener = lambda text, done: None
        return inner

    def in_turn(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], noun: str, executor: Executor = _here
    ) -> list[Outcome]:
        """For tasks that each use all the cores themselves."""
        outcomes: list[Outcome] = []
        self.report(f"{noun} 1 of {len(items):,}", 0)
        with closing(executor(task, items, self)) as coming:
            for outcome in coming:
                outcomes.append(outcome)
                done = len(outcomes)
                self.report(f"{noun} {min(done + 1, len(items)):,} of {len(items):,}", done / len(items))
        return outcomes

    def share(self, task: Callable[[Item], Outcome], items: Sequence[Item], noun: str) -> list[Outcome]:
        """In turn here, or on the user's cluster. No task may rely on another's having run."""
        return self.in_turn(task, items, noun, self._executor if len(items) > 1 else _here)

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        """Stop here if the job has been cancelled."""
        if self.cancelled:
            raise Cancelled

    def report(self, text: str, done: float | None = None) -> None:
        """Say what is being done, and the share of it that is done. It also checks for Cancel."""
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

    def over_rows(self, task: Callable[[Item], Outcome], items: Sequence[Item], rows: int) -> list[Outcome]:
        """For tasks that each make a few passes over some rows, which repay threads only if there are many."""
        return self.map(task, items) if rows >= ROWS_FOR_THREADS else [task(item) for item in items]

    def in_parts(self, task: Callable[[Item], Outcome], items: Sequence[Item], rows: int) -> list[Outcome]:
        """For the parts of one pass over some rows. They take turns inside a task of `map`, as the cores are busy."""
        if rows >= ROWS_FOR_THREADS and not getattr(_thread, "is_shared", False):
            return self.map(task, items)
        outcomes = []
        for item in items:
            self.check()
            outcomes.append(task(item))
        return outcomes

    def stream(self, task: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Like `map`, for items that are made as it goes and are too many to hold."""
        with ThreadPoolExecutor(THREADS) as pool:
            pending: deque[Future[Outcome]] = deque()
            for item in items:
                pending.append(pool.submit(task, item))
                if len(pending) > 2 * THREADS:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item], noun: str = "") -> list[Outcome]:
        """Run independent tasks on all cores. Outcomes keep the items' order, whatever the threads."""

        def checked(item: Item) -> Outcome:
            _thread.is_shared = True
            self.check()
            return context.copy().run(task, item)

        # The threads keep to the caller's `without_compiling`.
        context = copy_context()
        outcomes: list[Outcome] = []
        with ThreadPoolExecutor(THREADS) as pool:
            for outcome in pool.map(checked, items):
                outcomes.append(outcome)
                if noun:
                    self.report(f"{noun} {len(outcomes):,} of {len(items):,}", len(outcomes) / len(items))
        return outcomes
