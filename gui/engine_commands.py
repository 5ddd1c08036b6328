"""The menu entries that come from the engine's lists of steps, presets and models."""

from engine.prepare.replay import STEPS
from engine.presets import PRESETS
from engine.project.closes import is_a_close
from engine.project.peril_runs import can_be_used
from engine.registry import ANALYSES
from engine.run import is_reserving
from gui.commands import Command, has_data
from gui.state import State


def _table_is_selected(state: State) -> bool:
    return state.dataset is not None and not state.dataset.is_grid


def _has_table(state: State) -> bool:
    return state.dataset_for(reserving=False) is not None


def _has_reserve(state: State) -> bool:
    return state.run is not None and state.run.result.findings.has("reserve")


def _is_a_close(state: State) -> bool:
    return state.run is not None and is_a_close(state.run.recipe)


def _can_find_missed(state: State) -> bool:
    return state.run is not None and "find_missed" in ANALYSES[state.run.recipe.model].model_fields


def _can_be_used(state: State) -> bool:
    return state.run is not None and can_be_used(state.project, state.run)


def _step(kind: str) -> Command:
    return Command(
        menu="Data",
        text=STEPS[kind].title,
        run=lambda space: space.tools.preparing.add(kind),
        needs=has_data if STEPS[kind].on_triangles else _table_is_selected,
        starts_group=kind == next(iter(STEPS)),
    )


def _preset(name: str) -> Command:
    return Command(
        menu="Models",
        text=name,
        run=lambda space: space.tools.starting.preset(name),
        needs=_has_table,
        starts_group=name == next(iter(PRESETS)),
    )


def _analysis(model: str) -> Command:
    analysis = ANALYSES[model]
    return Command(
        menu=analysis.menu,
        text=analysis.title,
        run=lambda space: space.tools.starting.model(model),
        needs=has_data if is_reserving(model) else _has_table,
        starts_group=analysis.starts_group,
    )


def engine_commands() -> list[Command]:
    """In the order in which they are added to their menus."""
    fit_all = Command(
        menu="Assess", text="Fit all and compare", run=lambda space: space.tools.starting.fit_all(), needs=_has_table
    )
    book = Command(
        menu="Reserving", text="&Book this close…", run=lambda space: space.tools.booking.book(), needs=_is_a_close
    )
    roll_forward = Command(
        menu="Reserving",
        text="Roll &forward to a new file…",
        run=lambda space: space.tools.importing.replace_data(),
        needs=_has_reserve,
    )
    find_missed = Command(
        menu="Models",
        text="What did my GLM miss?",
        run=lambda space: space.tools.fitting.set_option("find_missed", True),
        needs=_can_find_missed,
        starts_group=True,
    )
    use_in_review = Command(
        menu="Models",
        text="&Use this run in the rate review",
        run=lambda space: space.tools.editing.use_in_review(),
        needs=_can_be_used,
    )
    return [
        *map(_step, STEPS),
        use_in_review,
        *map(_preset, PRESETS),
        fit_all,
        *map(_analysis, ANALYSES),
        book,
        roll_forward,
        find_missed,
    ]
