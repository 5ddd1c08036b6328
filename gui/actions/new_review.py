"""Starting a rate review from files, a recipe or the sample, and running it again on next year's files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.data.dataset import Dataset
from engine.data.sample_review import EXPENSES, ReviewFiles, write_review_samples
from engine.new_review import Plan, with_review
from engine.project.contents import Project
from engine.review_steps import first_plan, lasting_tables, next_plan
from gui.actions.refreshing import Refreshing
from gui.actions.versions import with_new_version
from gui.engine_thread import Engine
from gui.forms.review_dialog import ReviewDialog
from gui.recent import remember
from gui.recovery import app_folder
from gui.state import State


class NewReviews:
    """The dialog gathers the files and prepares the data. Starting the review fits its runs, as one step to undo."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def ask(self, paths: Sequence[Path] = ()) -> ReviewDialog:
        """Open the dialog, with any files that are already known."""
        dialog = ReviewDialog(self._parent.window(), self._engine, first_plan)

        def start() -> None:
            assert dialog.ready is not None
            remember(Path(dialog.ready.dataset.source.path))
            self.start(dialog.ready, dialog)

        dialog.accepted.connect(start)
        dialog.rejected.connect(dialog.deleteLater)
        dialog.open()
        dialog.add_files(paths)
        return dialog

    def sample(self) -> None:
        """The sample is written as files, so that next year's are there to rerun it on."""
        folder = app_folder("samples")

        def offer(years: list[ReviewFiles]) -> None:
            self.ask(list(vars(years[0]).values())).set_expenses(EXPENSES)

        self._engine.submit("Writing the sample", lambda _: write_review_samples(folder), offer)

    def start(self, plan: Plan, dialog: ReviewDialog | None = None) -> None:
        """The runs are fitted apart from the project, which may change meanwhile, and then join it together.

        If one refuses the data, the dialog comes back as it was left, and says why.
        """
        state = self._state
        land = state.landing()

        def forget_dialog() -> None:
            if dialog:
                dialog.deleteLater()

        def done(review: Project) -> None:
            forget_dialog()
            land(partial(_with_runs_of, review))
            if not state.is_selected(review.runs[-1].id):
                state.select(state.project.successor(review.runs[-1]))

        self._engine.submit_in_turn(
            "Running the rate review",
            begin=lambda: partial(with_review, Project(), plan),
            done=done,
            refused=dialog.reopen if dialog else None,
            abandoned=forget_dialog,
        )

    def rerun(self, dataset: Dataset) -> None:
        """Put new files under a review, which keeps its steps, models and selections."""

        dialog = ReviewDialog(self._parent.window(), self._engine, partial(next_plan, dataset), is_rerun=True)

        def start() -> None:
            assert dialog.ready is not None
            new = dialog.ready.dataset
            self._refreshing.before_data_change(dataset)
            self._state.landing()(with_new_version(dataset, new))
            if self._state.project.current(dataset) is new:
                self._refreshing.everything()
            else:
                self._engine.fail(
                    dialog.windowTitle(), f"{dataset.name} was changed meanwhile, and is kept. Try again."
                )

        dialog.accepted.connect(start)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
        if kept := lasting_tables(dataset):
            dialog.add_tables(kept)


def _with_runs_of(review: Project, project: Project) -> Project:
    project = project.with_data(*review.datasets)
    for run in review.runs:
        project = project.with_run(run.dataset, run.result, links=run.links, new_id=run.id)
    return project
