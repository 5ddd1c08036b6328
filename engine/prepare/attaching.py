"""Holding another file beside the policies, so that a project still works when that file is gone."""

from collections.abc import Sequence
from typing import Any, Literal

from engine.core.errors import InputError, counted, listing
from engine.core.progress import Progress
from engine.core.recipe import ColumnType, Source, checked, setting
from engine.core.results import info
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.prepare.context import StepContext
from engine.prepare.step import Step

KIND = "attach"
Role = Literal["renewals", "rate_changes", "current"]
ROLE_TITLES: dict[Role, str] = {"renewals": "renewals", "rate_changes": "rate changes", "current": "current tariff"}


class Attach(Step):
    """Holds the renewals, the past rate changes or the current tariff beside the policies, for a rate review. It
    changes no row."""

    title = "Attach a file"
    # A file to be priced has no need of it.
    about_claims = True

    path: str = setting("File", "The file to hold.", picks="file")
    role: Role = setting("It holds", "The book to be priced, the past changes in rates, or the tariff.", "renewals")
    sheet: str | None = setting("Sheet", "Its worksheet, if it has several.", None)
    block: str | None = setting("Cells", "The cells to read, such as C5:M15.", None, advanced=True)
    header_row: int | None = setting("Header row", "The row that names its columns.", None, advanced=True, ge=0)
    decimal: Literal[".", ","] | None = setting("Its decimal mark", "If the file leaves it in doubt.", None)
    date_order: Literal["dmy", "mdy"] | None = setting("Its date order", "If the file leaves it in doubt.", None)
    types: dict[str, ColumnType] = setting("Its column types", "For each column, how it is read.", {}, picks="kept")
    unknown: dict[str, tuple[float, ...]] = setting(
        "Its unknown values", "For each column, the values such as -999 that mean unknown.", {}, picks="kept"
    )

    def source(self) -> Source:
        return Source(**self.model_dump(exclude={"role"}), holds="tariff" if self.role == "current" else None)

    def describe(self) -> str:
        place = " ".join(filter(None, (self.source().file_name, self.sheet)))
        return f"Attach {place} as the {ROLE_TITLES[self.role]}"

    def reads(self) -> list[str]:
        return []

    def apply(self, context: StepContext) -> None:
        tables = context.attach_tables(self.source())
        if len(tables) > 1:
            sheets = listing(table.source.sheet or "" for table in tables)
            raise InputError(f"{self.source().file_name} has the sheets {sheets}. Name the one to take.", "sheet")
        if self.role == "renewals":
            (table,) = tables
            context.tell(info(f"{table.name} holds {counted(len(table.frame), 'renewal')}."))
        if self.role != "current":
            (table,) = tables
            context.tell(*(note.model_copy(update={"text": f"{table.name}: {note.text}"}) for note in table.notes))


def attach_step(role: Role, source: Source) -> dict[str, Any]:
    """The step that holds a file in this role, as a recipe writes it."""
    reading = source.model_dump(mode="json", include=set(Attach.model_fields), exclude_defaults=True)
    return {"kind": KIND, "role": role} | reading


def tables_at(source: Source, known: Sequence[Dataset]) -> list[Dataset]:
    """The known table of this source or, if it names no sheet, that of each of its sheets."""
    exact = [table for table in known if table.source == source]
    if exact or source.sheet:
        return exact[:1]
    return list({table.source.sheet: table for table in known if table.source.but(sheet=None) == source}.values())


def read_tables(source: Source, known: Sequence[Dataset], progress: Progress) -> list[Dataset]:
    """A project holds its files, so they are read only when they are new."""
    return tables_at(source, known) or load(source, progress, triangles=False)


def attached_tables(dataset: Dataset, role: Role) -> list[Dataset]:
    """The table on each sheet of the file that the last step of this role holds."""
    steps = [settings for settings in dataset.steps if settings.get("kind") == KIND]
    attaches = [checked(Attach, {name: value for name, value in step.items() if name != "kind"}) for step in steps]
    sources = [attach.source() for attach in attaches if attach.role == role]
    if not sources or dataset.preparation is None:
        return []
    return tables_at(sources[-1], dataset.preparation.attached)


def attached(dataset: Dataset, role: Role) -> Dataset | None:
    """The table that a step holds in this role, if any does."""
    return next(iter(attached_tables(dataset, role)), None)
