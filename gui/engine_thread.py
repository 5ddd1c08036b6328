"""The one background thread that reads, fits and exports, with its queue."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic, sleep
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from engine.cluster import progress_for
from engine.errors import InputError
from engine.progress import Cancelled, Progress
from gui.mishaps import logged
from gui.preferences import preference

Outcome = TypeVar("Outcome")
REPORT_EVERY = 0.04
PREVIEW_PAUSE = 0.04
LULL = 0.3


@dataclass(eq=False)
class Job:
    title: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]
    refused: Callable[[InputError], object] | None
    # A new job with the same key replaces this one.
    key: object
    progress: Progress


class Engine(QObject):
    changed = Signal()
    # The text, and the share done or None.
    progressed = Signal(str, object)
    # The job's title, the message, and the details of an unexpected error.
    failed = Signal(str, str, str)
    _ended = Signal(object, object, object)
    _previewed = Signal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self.jobs: list[Job] = []
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._reported = 0.0
        self._last_busy = monotonic()
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._previewed.connect(self._show_preview, Qt.ConnectionType.QueuedConnection)
        # A daemon thread lets the app quit cleanly in the middle of a fit, which a QThread does not.
        threading.Thread(target=self._serve, name="engine", daemon=True).start()

    def submit(
        self,
        title: str,
        work: Callable[[Progress], Outcome],
        done: Callable[[Outcome], object],
        refused: Callable[[InputError], object] | None = None,
        key: object = None,
        preview: Callable[[Outcome], object] | None = None,
    ) -> None:
        """`done` and `refused` are called on the window's thread, and never after a cancel."""
        for job in self.jobs:
            if key is not None and job.key == key:
                job.progress.cancel()
        progress = progress_for(self._report, preference("cluster"))
        progress.preview = preview and partial(self._offer_preview, progress, preview)
        self.jobs.append(Job(title, work, done, refused, key, progress))
        self._queue.put(self.jobs[-1])
        self.changed.emit()

    def cancel(self) -> None:
        """Cancel the running job. Those waiting then take their turn."""
        if self.jobs:
            self.jobs[0].progress.cancel()

    def cancel_all(self) -> None:
        for job in self.jobs:
            job.progress.cancel()

    def stop(self) -> None:
        self.cancel_all()
        self._queue.put(None)

    def wait_for_a_lull(self) -> None:
        """For spare-time work on another thread, which would slow a job and the drawing of its outcome."""
        while self.jobs or monotonic() - self._last_busy < LULL:
            sleep(0.05)

    def _report(self, text: str, done: float | None) -> None:
        if done is None or monotonic() - self._reported > REPORT_EVERY:
            self._reported = monotonic()
            self.progressed.emit(text, done)

    def _serve(self) -> None:
        while job := self._queue.get():
            try:
                job.progress.check()
                self._ended.emit(job, job.work(job.progress), None)
            except Exception as error:
                self._ended.emit(job, None, error)
            del job

    def _offer_preview(self, progress: Progress, show: Callable[[Any], object], outcome: object) -> None:
        self._previewed.emit(progress, show, outcome)
        # The window draws twice as fast while this thread is not competing for the interpreter.
        sleep(PREVIEW_PAUSE)

    def _show_preview(self, progress: Progress, show: Callable[[object], object], outcome: object) -> None:
        if not progress.cancelled:
            show(outcome)

    def _deliver(self, job: Job, outcome: object, error: Exception | None) -> None:
        self._last_busy = monotonic()
        self.jobs.remove(job)
        try:
            self._conclude(job, outcome, error)
        finally:
            self.changed.emit()

    def _conclude(self, job: Job, outcome: object, error: Exception | None) -> None:
        if isinstance(error, Cancelled) or job.progress.cancelled:
            pass
        elif error is None:
            job.done(outcome)
        elif isinstance(error, InputError) and job.refused:
            job.refused(error)
        elif isinstance(error, InputError):
            self.failed.emit(job.title, str(error), "")
        elif isinstance(error, MemoryError):
            self.failed.emit(job.title, "The computer ran out of memory. Try fewer rows or predictors.", "")
        else:
            self.failed.emit(job.title, *logged(error))
