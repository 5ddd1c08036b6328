"""The menu entries that come from the engine's lists of steps, presets and models."""

from engine.prepare.replay import STEPS
from engine.presets import PRESETS
from engine.registry import ANALYSES
from engine.run import is_reserving
from gui.commands import Command, has_data, has_table


def _step(kind: str) -> Command:
    return Command(
        "Data",
        STEPS[kind].title,
        lambda space: space.preparing.add(kind),
        "",
        has_data if STEPS[kind].on_triangles else has_table,
        kind == next(iter(STEPS)),
    )


def _preset(name: str) -> Command:
    return Command(
        "Models", name, lambda space: space.fitting.start_preset(name), "", lambda space: space.dataset_for(False)
    )


def _analysis(name: str) -> Command:
    own = ANALYSES[name]
    return Command(
        own.menu,
        own.title,
        lambda space: space.fitting.start(name),
        "",
        lambda space: space.dataset_for(is_reserving(name)),
        own.starts_group,
    )


def _switch(title: str, option: str, first: bool = False) -> Command:
    """Offered when the selected run's model has the option."""
    return Command(
        "Models",
        title,
        lambda space: space.fitting.switch_on(option),
        needs=lambda space: space.run and option in ANALYSES[space.run.result.recipe.model].model_fields,
        starts_group=first,
    )


def engine_commands() -> list[Command]:
    return [
        *map(_step, STEPS),
        *map(_preset, PRESETS),
        Command(
            "Assess",
            "Fit all and compare",
            lambda space: space.fitting.fit_all(),
            "",
            lambda space: space.dataset_for(False),
        ),
        *map(_analysis, ANALYSES),
        Command(
            "Reserving",
            "Roll &forward to a new file…",
            lambda space: space.refreshing.replace_data(),
            "",
            lambda space: space.run and space.run.result.findings.has("reserve"),
        ),
        _switch("What did my GLM miss?", "find_missed", first=True),
    ]
