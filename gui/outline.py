"""What the navigator lists: each data set, its runs and their segments, each with its condition."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal
from weakref import WeakKeyDictionary

from engine.core.errors import counted, listing
from engine.data.dataset import Dataset
from engine.project.closes import booked_before, is_as_booked
from engine.project.contents import Project, Run
from engine.project.peril_runs import is_in_use, peril_of, risk_premiums
from engine.registry import ANALYSES
from gui.state import RunDraft, State

# In the place of a segment's label, for the view of the whole book.
WHOLE_BOOK = ""


class Condition(Enum):
    """In the order in which one hides the next."""

    FITTING = auto()
    OUT_OF_DATE = auto()
    NEEDS_ATTENTION = auto()
    SOUND = auto()
    # Nothing is claimed, as for data that is up to date or a draft that is not being fitted.
    UNJUDGED = auto()


@dataclass(frozen=True)
class Key:
    """Which line. It is the same through every refit."""

    kind: Literal["data", "run", "draft", "booked", "peril"]
    id: str = ""
    # The label, on the line of one of a run's segments.
    segment: str | None = None

    @property
    def without_segment(self) -> "Key":
        """For a segment, the key of its run."""
        return Key(self.kind, self.id)


@dataclass(frozen=True, kw_only=True)
class Line:
    """One line of the navigator."""

    key: Key
    name: str
    condition: Condition
    # Why it is in that condition.
    remark: str = ""
    # Where it comes from.
    origin: str = ""
    # A run's place in the palette.
    colour: int | None = None
    # Of a segment, whether it is the one that its run is showing.
    is_shown: bool = False
    # Of a peril's model, whether the risk premium is built on another.
    is_unused: bool = False
    children: tuple["Line", ...] = ()


# A book may have a thousand segments, and the tree is listed again whenever a job begins or ends.
_SEGMENT_LINES: WeakKeyDictionary[Run, tuple[Line, ...]] = WeakKeyDictionary()


def key_of(entry: Dataset | Run | RunDraft) -> Key:
    """The key of its line."""
    if isinstance(entry, Run):
        return Key("run", entry.id)
    return Key("data", entry.key) if isinstance(entry, Dataset) else Key("draft")


def entry_with(key: Key, project: Project) -> Dataset | Run | None:
    """The data set or run of a line. A segment's is its run."""
    entries: list[Dataset | Run] = [*project.datasets, *project.runs]
    return next((entry for entry in entries if key_of(entry) == key.without_segment), None)


def why_out_of_date(project: Project, dataset: Dataset) -> str:
    """Empty if the data is up to date."""
    if project.is_out_of_date(dataset):
        return "the run that priced it has changed"
    sources = [source.name for _, source in project.outdated_patterns(dataset)]
    return f"the pattern of {sources[0]} has changed" if sources else ""


def outline(state: State, is_fitting: Callable[[Run | RunDraft], bool]) -> list[Line]:
    """A line for each data set, with its runs and any draft of one beneath it."""
    project = state.project
    lines = []
    times_named: Counter[str] = Counter()
    for dataset in project.datasets:
        # A workbook's triangles differ in the end of their names, for which there is no room.
        name = " · ".join(reversed(dataset.name.split(" · ")))
        times_named[name] += 1
        if times_named[name] > 1:
            name += f" ({times_named[name]})"
        children = _by_peril(
            project, {run: _run_line(project, run, is_fitting(run)) for run in project.runs_on(dataset)}
        )
        if isinstance(state.draft, RunDraft) and state.dataset is dataset:
            children.append(_draft_line(state.draft, is_fitting(state.draft)))
        reason = why_out_of_date(project, dataset)
        lines.append(
            Line(
                key=key_of(dataset),
                name=name,
                condition=Condition.OUT_OF_DATE if reason else Condition.UNJUDGED,
                remark=f"Out of date, as {reason}." if reason else "",
                origin=dataset.source.path,
                children=tuple(children),
            )
        )
    return lines


def _by_peril(project: Project, run_lines: dict[Run, Line]) -> list[Line]:
    """In a rate review, each peril's models stand together beneath its name, where the first of them would be."""
    lines: dict[Key, Line] = {}
    for run, line in run_lines.items():
        peril = peril_of(run) if risk_premiums(project, run) else None
        if peril is None:
            lines[line.key] = line
            continue
        key = Key("peril", f"{run.dataset.key} {peril}")
        heading = lines.get(key) or Line(key=key, name=peril, condition=Condition.UNJUDGED)
        lines[key] = replace(heading, children=(*heading.children, _peril_model_line(project, run, line, peril)))
    return list(lines.values())


def _peril_model_line(project: Project, run: Run, line: Line, peril: str) -> Line:
    name = line.name
    if name.startswith(f"{peril} "):
        name = name.removeprefix(f"{peril} ")
        name = name[0].upper() + name[1:]
    if is_in_use(project, run):
        return replace(line, name=name)
    return replace(line, name=name, is_unused=True, origin="The risk premium does not use it.")


def _draft_line(draft: RunDraft, is_fitting: bool) -> Line:
    return Line(
        key=key_of(draft),
        name=draft.recipe.name or ANALYSES[draft.recipe.model].title,
        condition=Condition.FITTING if is_fitting else Condition.UNJUDGED,
        remark="Being fitted." if is_fitting else "Not fitted yet.",
    )


def _run_line(project: Project, run: Run, is_fitting: bool) -> Line:
    if run not in _SEGMENT_LINES:
        _SEGMENT_LINES[run] = _segment_lines(run)
    segments = _SEGMENT_LINES[run]
    if project.is_stale(run):
        segments = tuple(replace(segment, condition=Condition.UNJUDGED, remark="") for segment in segments)
    titles = [check.title for check in run.result.findings.checks]
    if warnings := _warning_count(run, without_the_datas=is_in_use(project, run)):
        titles.append(f"{counted(warnings, 'warning')} on the Summary")
    condition = _judged(titles)
    remark = _remark_on(titles)
    if booked := booked_before(project, run):
        state = "booked" if is_as_booked(run, booked) else "changed"
        remark = f"{booked.reserve:,.0f} was booked on {booked.booked_on}. {remark}"
        if segments:
            segments = (replace(segments[0], name=f"{segments[0].name}: {state}"), *segments[1:])
    if is_fitting:
        condition = Condition.FITTING
        remark = "Being fitted."
    elif project.is_stale(run):
        condition = Condition.OUT_OF_DATE
        remark = f"Out of date, as {project.out_of_date[run.id]}."
    return Line(
        key=key_of(run),
        name=run.name,
        condition=condition,
        remark=remark,
        origin=run.dataset.name,
        colour=run.colour,
        children=(*segments, *_booked_lines(project, run)),
    )


def _booked_lines(project: Project, run: Run) -> list[Line]:
    """One for each valuation date at which the run was booked, with the record that stands."""
    standing = {close.valuation_month: close for close in project.closes if close.name == run.name}
    return [
        Line(
            key=Key("booked", f"{run.id} {month}"),
            name=f"Booked {close.valuation:%b %Y}" if close.valuation else f"Booked at {close.when}",
            condition=Condition.UNJUDGED,
            remark=f"{close.reserve:,.0f} at {close.when} was booked on {close.booked_on}.",
        )
        for month, close in standing.items()
    ]


def _segments_of(run: Run) -> dict[str, bool]:
    """By the label of each segment of a reserving run, whether it could be projected."""
    for page in run.result.findings.pages:
        for table in page.tables:
            if table.key == "segments" and table.rows > 1:
                labels = [json.loads(str(opener))["options"]["segment"] for opener in table["recipe"].values]
                projected = [ultimate is not None for ultimate in table["ultimate"].values]
                return dict(zip(labels, projected, strict=True))
    return {}


def _segment_lines(run: Run) -> tuple[Line, ...]:
    segments = _segments_of(run)
    if not segments:
        return ()
    shown = run.recipe.options.get("segment") or WHOLE_BOOK
    titles_by_segment: dict[str, list[str]] = {}
    for check in run.result.findings.checks:
        titles_by_segment.setdefault(check.segment, []).append(check.title)
    whole_book = Line(
        key=Key("run", run.id, WHOLE_BOOK),
        name="All segments",
        condition=Condition.UNJUDGED,
        is_shown=shown == WHOLE_BOOK,
    )
    lines = [whole_book]
    # A warning does not say which segment it is about, so while there is one no segment is called sound.
    may_be_sound = not _warning_count(run)
    for label, is_projected in segments.items():
        titles = titles_by_segment.get(label, []) if is_projected else ["It could not be projected"]
        is_judged = bool(titles) or may_be_sound
        lines.append(
            Line(
                key=Key("run", run.id, label),
                name=label,
                condition=_judged(titles) if is_judged else Condition.UNJUDGED,
                remark=_remark_on(titles) if is_judged else "",
                is_shown=label == shown,
            )
        )
    return tuple(lines)


def _warning_count(run: Run, without_the_datas: bool = False) -> int:
    """In a rate review, what is wrong with the data is marked on its studies, and not again on each peril's models."""
    told_elsewhere = run.dataset.remarks if without_the_datas else []
    return sum(note.level == "warning" and note not in told_elsewhere for note in run.result.findings.notes)


def _judged(check_titles: list[str]) -> Condition:
    return Condition.NEEDS_ATTENTION if check_titles else Condition.SOUND


def _remark_on(check_titles: list[str]) -> str:
    if not check_titles:
        return "No check needs attention."
    return f"Needs attention: {listing(dict.fromkeys(check_titles), 4)}."
