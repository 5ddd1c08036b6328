"""Starting a close from files, or from the sample."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.core.recipe import Source
from engine.data.sample_close import CloseFiles, write_close_samples
from engine.project.contents import Project
from gui.actions.fitting import Fitting
from gui.engine_thread import Engine
from gui.forms.close_dialog import CloseDialog, NewClose
from gui.recent import remember
from gui.recovery import app_folder
from gui.state import RunDraft, State


class NewCloses:
    """The dialog gathers the data. Starting the close adds that to the project, and fits the booking."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, fitting: Fitting) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._fitting = fitting

    def ask(self, paths: Sequence[Path] = ()) -> None:
        """Open the dialog, with any files that are already known."""
        dialog = CloseDialog(self._parent.window(), self._engine)

        def start() -> None:
            assert dialog.ready is not None
            self._start(dialog.ready)

        dialog.accepted.connect(start)
        dialog.open()
        if paths:
            dialog.add_files(paths)

    def sample(self) -> None:
        """The sample is written as files, so that the next quarter's are there to roll forward to."""
        folder = app_folder("samples")

        def offer(closes: list[CloseFiles]) -> None:
            self.ask([closes[0].claims, closes[0].premium])

        self._engine.submit("Writing the sample", lambda _: write_close_samples(folder), offer)

    def _start(self, close: NewClose) -> None:
        dataset = close.dataset
        recipe = close.recipe
        # The data's own page then shows the same triangles as the close.
        choices = recipe.data.model_dump(mode="json", exclude_defaults=True, exclude=set(Source.model_fields))
        choices |= recipe.roles.model_dump(mode="json")

        def with_close(project: Project) -> Project:
            triangle_choices = project.triangle_choices | {dataset.key: choices}
            return replace(project.with_data(dataset), triangle_choices=triangle_choices)

        remember(Path(dataset.source.path))
        self._state.change(with_close(self._state.project))
        self._state.start_draft(RunDraft(recipe), dataset)
        self._fitting.fit()
