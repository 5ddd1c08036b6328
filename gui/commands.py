"""The one table of menu commands. Those for steps and models come from the engine's lists, in `engine_commands`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

# The menus are built before the engine, which these import, has loaded.
if TYPE_CHECKING:
    from gui.state import State
    from gui.workspace import Workspace

MENUS = ("&File", "&Edit", "&Data", "&Models", "&Assess", "&Reserving", "&View", "&Help")


@dataclass(frozen=True)
class Command:
    """An entry in a menu."""

    menu: str
    text: str
    run: Callable[["Workspace"], object]
    shortcut: str = ""
    # Without a condition it is always offered, even before the engine has loaded.
    needs: Callable[["State"], bool] | None = None
    starts_group: bool = False
    # What it would act on, to follow its text.
    subject: Callable[["State"], str] | None = None


def has_data(state: "State") -> bool:
    """Whether the project has any data set."""
    return bool(state.project.datasets)


def _has_file(state: "State") -> bool:
    dataset = state.dataset
    return dataset is not None and not dataset.source.is_sample and not dataset.label


def _has_stale_work(state: "State") -> bool:
    project = state.project
    if project.out_of_date:
        return True
    return any(project.outdated_patterns(dataset) or project.is_out_of_date(dataset) for dataset in project.datasets)


def _has_runs(state: "State") -> bool:
    return bool(state.project.runs)


def _has_run(state: "State") -> bool:
    return state.run is not None


def _can_score(state: "State") -> bool:
    return state.run is not None and state.run.result.fitted is not None


def _has_tariff(state: "State") -> bool:
    return state.run is not None and state.run.recipe.model in ("tariff", "rate_review")


def _has_review(state: "State") -> bool:
    return state.run is not None and state.run.recipe.model == "rate_review"


def _has_form(state: "State") -> bool:
    return state.form is not None


def _can_undo(state: "State") -> bool:
    return bool(state.past)


def _can_redo(state: "State") -> bool:
    return bool(state.future)


OPEN = Command("File", "&Open…", lambda space: space.tools.files.choose(), "Ctrl+O")
COMMANDS = (
    Command("File", "&New project", lambda space: space.tools.files.new(), "Ctrl+N", has_data, starts_group=True),
    Command("File", "&Save project", lambda space: space.tools.saving.save(), "Ctrl+S", has_data),
    Command(
        "File",
        "Save project &as…",
        lambda space: space.tools.saving.save(under_new_name=True),
        "Ctrl+Shift+S",
        has_data,
    ),
    Command(
        "File", "&Export run to Excel…", lambda space: space.tools.exports.run(), "Ctrl+E", _has_run, starts_group=True
    ),
    Command(
        "File", "Export run with scored &rows…", lambda space: space.tools.exports.run(with_rows=True), needs=_can_score
    ),
    Command(
        "File", "Export a&ll runs to Excel…", lambda space: space.tools.exports.everything(), "Ctrl+Shift+E", _has_runs
    ),
    Command("File", "&Write a report…", lambda space: space.tools.exports.report(), "Ctrl+P", _has_runs),
    Command("File", "Export the &data…", lambda space: space.tools.exports.data(space.dataset), needs=has_data),
    Command("File", "Export the rating ta&bles…", lambda space: space.tools.exports.tariff(), needs=_has_tariff),
    Command(
        "File", "Export the renewal pr&ices…", lambda space: space.tools.exports.renewal_prices(), needs=_has_review
    ),
    Command("File", "Save re&cipe…", lambda space: space.tools.exports.recipe(), needs=_has_form),
    Command("File", "&Quit", lambda space: space.window().close(), "Ctrl+Q", starts_group=True),
    Command(
        "Edit", "&Undo", lambda space: space.state.undo(), "Ctrl+Z", _can_undo, subject=lambda state: state.to_undo
    ),
    Command(
        "Edit",
        "&Redo",
        lambda space: space.state.redo(),
        "Ctrl+Shift+Z",
        _can_redo,
        subject=lambda state: state.to_redo,
    ),
    Command("Edit", "Paste &as data", lambda space: space.tools.files.paste(), "Ctrl+V", starts_group=True),
    Command("Edit", "&Fit", lambda space: space.tools.fitting.fit(), "Ctrl+Return", _has_form, starts_group=True),
    Command("Edit", "Du&plicate run", lambda space: space.tools.editing.duplicate(), "Ctrl+Shift+D", _has_run),
    Command("Edit", "Re&name run…", lambda space: space.tools.editing.rename(), "F2", _has_run),
    Command("Edit", "&Delete", lambda space: space.tools.editing.delete(), "Ctrl+Del", has_data),
    Command("Edit", "Preference&s…", lambda space: space.edit_preferences(), "Ctrl+,", starts_group=True),
    Command("Data", "&Show the data and its steps", lambda space: space.state.select(space.dataset), needs=has_data),
    Command("Data", "&Import settings…", lambda space: space.tools.importing.edit_settings(), needs=_has_file),
    Command("Data", "&Replace the data and rerun…", lambda space: space.tools.importing.replace_data(), needs=has_data),
    Command(
        "Data",
        "Refresh all that is o&ut of date",
        lambda space: space.tools.refreshing.everything(),
        "F9",
        _has_stale_work,
    ),
    Command("Data", "S&core a file…", lambda space: space.tools.scoring.score(), needs=_can_score),
    Command("Models", "&New rate review…", lambda space: space.tools.new_reviews.ask()),
    Command("Reserving", "&New close…", lambda space: space.tools.new_closes.ask()),
    Command("View", "Show or hide the &settings", lambda space: space.toggle_settings(), "F4", _has_run),
    Command("View", "&Next tab", lambda space: space.turn_tab(1), "Ctrl+PgDown", has_data),
    Command("View", "&Previous tab", lambda space: space.turn_tab(-1), "Ctrl+PgUp", has_data),
    Command("View", "Next p&ane", lambda space: space.focus_next_pane(), "F6", has_data),
    Command("View", "&Reset the layout", lambda space: space.reset_layout(), needs=has_data, starts_group=True),
    Command("Help", "&Help on this", lambda space: space.show_help(on_selection=True), "F1"),
    Command("Help", "&Getting started", lambda space: space.show_help(on_selection=False)),
    Command("Help", "&About Lossworks", lambda space: space.show_about()),
)
