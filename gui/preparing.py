"""Adding, editing and removing a data set's preparation steps."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QComboBox, QInputDialog

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import Page
from engine.data.book import basis_named
from engine.data.dataset import Dataset
from engine.prepare.choices import automatic_choices, file_of
from engine.prepare.profile import profile_page
from engine.prepare.replay import STEPS, learned_step, with_steps
from engine.prepare.step import Step
from gui.dialogs import ask_open
from gui.forms.column_list import ColumnList
from gui.forms.step_form import StepForm, StepList
from gui.views.page_view import PageView

if TYPE_CHECKING:
    from gui.workspace import Workspace

Settings = dict[str, Any]


class Preparing:
    def __init__(self, space: "Workspace") -> None:
        self.space, self.engine = space, space.engine

    def step_list(self, dataset: Dataset) -> StepList:
        return StepList(
            dataset,
            self.add,
            lambda at: self._open(dataset, at, dataset.steps[at]),
            lambda steps: self._keep(dataset, steps),
        )

    def add(self, kind: str) -> None:
        settings: Settings = {"kind": kind}
        if STEPS[kind].on_triangles:
            others = {own.name: own for own in self.space.session.project.datasets if own is not self.space.dataset}
            if not others:
                self.engine.failed.emit(
                    STEPS[kind].title, "First open the other triangle, or the table of premium.", ""
                )
                return
            name, accepted = QInputDialog.getItem(
                self.space, STEPS[kind].title, "Pair with", list(others), editable=False
            )
            if not accepted:
                return
            other = others[name]
            settings |= other.source.place
            clues = [other.title, other.source.sheet or "", other.source.file_name]
            settings["role"] = (
                (basis_named(clues) or "reported") if other.is_grid or len(other.names) > 2 else "premium"
            )
        elif "path" in STEPS[kind].model_fields:
            if not (paths := ask_open(self.space, "Choose the claims file")):
                return
            settings["path"] = str(paths[0].absolute())
        if dataset := self.space.dataset:
            self._open(dataset, len(dataset.steps), settings)

    def _open(self, dataset: Dataset, at: int, settings: Settings) -> None:
        """A step's form shows the table as it reaches that step."""

        def gather(progress: Progress) -> tuple[Dataset, Dataset | None, Page | None]:
            before = dataset if at == len(dataset.steps) else with_steps(dataset, dataset.steps[:at], progress)
            attached = dataset.preparation.attached if dataset.preparation else ()
            claims = page = None
            # What is wrong is said beside its field when the step is applied.
            with suppress(InputError):
                if "path" in settings:
                    claims = file_of(settings, attached, progress)
                if "edges" in STEPS[settings["kind"]].model_fields and settings.get("column"):
                    page = profile_page(before, settings["column"], ())
                    page = profile_page(before, settings["column"], learned_step(before, settings, progress)["edges"])
            return before, claims, page

        def show(found: tuple[Dataset, Dataset | None, Page | None]) -> None:
            patterns = {
                run.result.name: own for run in self.space.session.project.runs if (own := run.result.pattern())
            }
            if self.space.dataset is dataset:
                form = StepForm(settings, found[0], found[1], patterns)
                self._show(dataset, at, form, found[2])
                self._explain(dataset, at, form, found[0], found[1])

        self.engine.submit("Reading the data", gather, show, key="step")

    def _explain(self, dataset: Dataset, at: int, form: StepForm, before: Dataset, claims: Dataset | None) -> None:
        """Keep the form's automatic choices in line with the columns that are chosen in it."""
        if STEPS[form.kind].automatic is Step.automatic:
            return
        known = [*(dataset.preparation.attached if dataset.preparation else ()), *filter(None, [claims])]
        others = [*dataset.steps[:at], *dataset.steps[at + 1 :]]

        def show(chosen: dict[str, str]) -> None:
            if self.space.pane is form:
                form.show_automatic(chosen)

        def refresh() -> None:
            draft = form.draft()
            self.engine.submit(
                "Reading the data",
                lambda progress: automatic_choices(draft, before, others, known, progress),
                show,
                key="choices",
            )

        for field in form.basic.fields.values():
            if isinstance(field.widget, QComboBox | ColumnList):
                field.changed.connect(lambda *_: refresh())
        refresh()

    def _show(self, dataset: Dataset, at: int, form: StepForm, page: Page | None) -> None:
        def apply() -> None:
            if settings := form.settings():
                self._keep(dataset, [*dataset.steps[:at], settings, *dataset.steps[at + 1 :]], form)

        def reshape() -> None:
            self._open(
                dataset, at, {name: value for name, value in form.draft().items() if name not in ("edges", "groups")}
            )

        form.applied.connect(apply)
        form.cancelled.connect(lambda: self.space.select(dataset))
        form.reshaped.connect(reshape)
        view = None
        if page:
            view = PageView([page], "")
            line: Any = form.basic.fields["edges"].widget
            view.edges_changed.connect(lambda _, edges: line.setText("; ".join(f"{edge:.10g}" for edge in edges)))
            line.textChanged.connect(lambda: view.show_edges(form.draft().get("edges", ())))
            for name in ("method", "bands"):
                field = form.basic.fields[name]
                getattr(field.widget, "editingFinished", field.changed).connect(lambda *_: reshape())
        self.space.show_panes(dataset, form, view)

    def _keep(self, dataset: Dataset, steps: list[Settings], form: StepForm | None = None) -> None:
        attached = dataset.preparation.attached if dataset.preparation else ()
        known = [*attached, *(own.raw for own in self.space.session.project.datasets if own.is_grid)]

        session = self.space.session
        land = session.landing()

        def done(prepared: Dataset) -> None:
            land(lambda project: project.with_data(prepared) if project.current(dataset) is dataset else project)
            if session.project.current(dataset) is prepared:
                self.space.select(prepared)

        def work(progress: Progress) -> Dataset:
            return with_steps(dataset, steps, progress, known=known)

        self.engine.submit_in_turn(
            "Preparing the data", lambda: work, done, lambda error: self.space.refuse("Preparing the data", error, form)
        )
