"""The background jobs: one thread reads, fits and exports in turn, and another saves."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic, sleep
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal, SignalInstance

from engine.core.cluster import progress_for
from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from gui.error_log import log_error
from gui.preferences import preference

Outcome = TypeVar("Outcome")
Work = Callable[[Progress], Outcome]
# All in seconds.
REPORT_EVERY = 0.04
PREVIEW_PAUSE = 0.04
LULL = 0.3
LULL_POLL = 0.05
# On quitting, what a cancelled job is given to remove its unfinished files.
TIDY_UP = 2.0


@dataclass(eq=False, kw_only=True)
class Job:
    """Work for another thread, with what the window's thread does before and after it."""

    title: str
    # Called when the job's turn comes. It gives the work, or None if none is needed any more.
    begin: Callable[[], Work[Any] | None]
    done: Callable[[Any], object]
    refused: Callable[[InputError], object] | None
    key: object
    progress: Progress
    # Called if the job ends with neither `done` nor `refused`.
    abandoned: Callable[[], object] | None = None
    is_save: bool = False
    # Whether it makes something that the user would miss, and not just a view.
    makes_work: bool = False
    ahead: bool = False


class Lane:
    """A thread, which is handed its next job once the last one's outcome is in the project."""

    def __init__(self, name: str, ended: SignalInstance) -> None:
        self.running: Job | None = None
        self._ended = ended
        self._queue: queue.SimpleQueue[tuple[Job, Work[Any]] | None] = queue.SimpleQueue()
        # A daemon thread lets the app quit cleanly in the middle of a fit, which a QThread does not.
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def start(self, job: Job) -> None:
        """Begin a job here, and hand its work to the thread."""
        self.running = job
        try:
            job.progress.check()
            work = job.begin()
            if work is None:
                raise Cancelled
        except Exception as error:
            self._ended.emit(job, None, error)
        else:
            self._queue.put((job, work))

    def stop(self) -> None:
        """End the thread, waiting a little for its job."""
        self._queue.put(None)
        self._thread.join(TIDY_UP)

    def _serve(self) -> None:
        while handed := self._queue.get():
            job, work = handed
            try:
                self._ended.emit(job, work(job.progress), None)
            except Exception as error:
                self._ended.emit(job, None, error)
            # Or they would keep a whole result in memory until the next job.
            del handed, job, work


class Engine(QObject):
    """The queue of jobs. Its methods are for the window's thread, unless they say otherwise."""

    # A job was added or has ended.
    changed = Signal()
    # The text, and the share done or None.
    progressed = Signal(str, object)
    # A passing message for the status bar.
    remarked = Signal(str)
    # The job's title, the message, and the details of an unexpected error.
    failed = Signal(str, str, str)
    _ended = Signal(object, object, object)
    _previewed = Signal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self.jobs: list[Job] = []
        self._fits = Lane("engine", self._ended)
        self._saves = Lane("saving", self._ended)
        self._stopped = False
        self._last_report = 0.0
        self._last_busy = monotonic()
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._previewed.connect(self._show_preview, Qt.ConnectionType.QueuedConnection)

    @property
    def queued(self) -> list[Job]:
        """The running job and those that wait behind it. Saves are not among them."""
        return [job for job in self.jobs if not job.is_save]

    @property
    def unfinished_work(self) -> list[Job]:
        """The jobs that the user would miss if the project were closed now."""
        return [job for job in self.queued if job.makes_work and not job.progress.cancelled]

    def has(self, key: object) -> bool:
        """Whether a job with this key is still to end."""
        return any(job.key == key and not job.progress.cancelled for job in self.jobs)

    def fail(self, title: str, message: str) -> None:
        """Tell the user why something could not be done."""
        self.failed.emit(title, message, "")

    def fail_unexpectedly(self, title: str, error: BaseException) -> None:
        """Log a fault in the program, and tell the user. Any thread may call this."""
        logged = log_error(error)
        self.failed.emit(title, logged.message, logged.details)

    def submit(
        self,
        title: str,
        work: Work[Outcome],
        done: Callable[[Outcome], object],
        refused: Callable[[InputError], object] | None = None,
        key: object = None,
    ) -> None:
        """`done` and `refused` are called on the window's thread, and never after a cancel.

        A job replaces any other with the same `key`.
        """
        self.submit_in_turn(title, lambda: work, done, refused, key, makes_work=False)

    def submit_in_turn(
        self,
        title: str,
        begin: Callable[[], Work[Outcome] | None],
        done: Callable[[Outcome], object],
        refused: Callable[[InputError], object] | None = None,
        key: object = None,
        *,
        preview: Callable[[Any], object] | None = None,
        abandoned: Callable[[], object] | None = None,
        makes_work: bool = True,
        ahead: bool = False,
        replaces: bool = True,
    ) -> None:
        """For work on the project as the earlier jobs leave it.

        A job `ahead` passes the others that are waiting. One that `replaces` cancels any other with its `key`.
        """
        if key is not None and replaces:
            self.cancel_key(key)
        progress = progress_for(self._report, preference("cluster"))
        if preview:
            progress.preview = partial(self._offer_preview, progress, preview)
        job = Job(
            title=title,
            begin=begin,
            done=done,
            refused=refused,
            key=key,
            progress=progress,
            abandoned=abandoned,
            makes_work=makes_work,
            ahead=ahead,
        )
        self._add(job)

    def submit_save(
        self,
        title: str,
        begin: Callable[[], Work[Outcome] | None],
        done: Callable[[Outcome], object],
        refused: Callable[[InputError], object],
        key: object = None,
    ) -> None:
        """A save waits only for earlier saves. Neither Cancel nor a later job stops it."""
        self._add(Job(title=title, begin=begin, done=done, refused=refused, key=key, progress=Progress(), is_save=True))

    def _add(self, job: Job) -> None:
        self.jobs.append(job)
        self._start_next()
        self.changed.emit()

    def _lane_of(self, job: Job) -> Lane:
        return self._saves if job.is_save else self._fits

    def _start_next(self) -> None:
        for lane in (self._fits, self._saves):
            waiting = [job for job in self.jobs if self._lane_of(job) is lane]
            if waiting and lane.running is None and not self._stopped:
                job = next((job for job in waiting if job.ahead), waiting[0])
                self.jobs.remove(job)
                self.jobs.insert(0, job)
                lane.start(job)

    def cancel(self) -> None:
        """Cancel the running job. Those waiting then take their turn."""
        if queued := self.queued:
            queued[0].progress.cancel()

    def cancel_key(self, key: object) -> None:
        """Cancel the jobs with this key, whether running or waiting."""
        for job in self.queued:
            if job.key == key:
                job.progress.cancel()

    def cancel_all(self) -> None:
        """Cancel all but the saves."""
        for job in self.queued:
            job.progress.cancel()

    def stop(self) -> None:
        """Cancel everything and end the threads, as the window closes."""
        self._stopped = True
        for job in self.jobs:
            job.progress.cancel()
        self.jobs = [job for job in self.jobs if job is self._lane_of(job).running]
        self._fits.stop()
        self._saves.stop()

    def wait_for_a_lull(self) -> None:
        """For spare-time work on another thread, which would slow a job and the drawing of its outcome."""
        while self.jobs or monotonic() - self._last_busy < LULL:
            sleep(LULL_POLL)

    def _report(self, text: str, done: float | None) -> None:
        if done is None or monotonic() - self._last_report > REPORT_EVERY:
            self._last_report = monotonic()
            self.progressed.emit(text, done)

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
            self._lane_of(job).running = None
            self._start_next()
            self.changed.emit()

    def _conclude(self, job: Job, outcome: object, error: Exception | None) -> None:
        is_cancelled = isinstance(error, Cancelled) or job.progress.cancelled
        if error is None and not is_cancelled:
            job.done(outcome)
        elif isinstance(error, InputError) and job.refused and not is_cancelled:
            job.refused(error)
        else:
            if job.abandoned:
                job.abandoned()
            if error and not is_cancelled:
                self._report_failure(job, error)

    def _report_failure(self, job: Job, error: Exception) -> None:
        if isinstance(error, InputError):
            self.fail(job.title, str(error))
        elif isinstance(error, MemoryError):
            self.fail(job.title, "The computer ran out of memory. Try fewer rows or predictors.")
        else:
            self.fail_unexpectedly(job.title, error)
