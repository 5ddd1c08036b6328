"""The one table of menu commands. The Models and Reserving menus come from the engine's list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gui.workspace import Workspace

MENUS = ("&File", "&Edit", "&Data", "&Models", "&Assess", "&Reserving", "&View", "&Help")


@dataclass(frozen=True)
class Command:
    menu: str
    text: str
    run: Callable[["Workspace"], object]
    shortcut: str = ""
    # Without a condition it is always offered, even before the engine has loaded.
    needs: Callable[["Workspace"], object] | None = None
    starts_group: bool = False


def has_data(space: "Workspace") -> object:
    return space.session.project.datasets


def has_table(space: "Workspace") -> object:
    return space.dataset and not space.dataset.is_grid


def _has_file(space: "Workspace") -> object:
    return space.dataset and not space.dataset.source.is_sample and not space.dataset.label


def _has_stale_work(space: "Workspace") -> object:
    project = space.session.project
    return project.out_of_date or any(map(project.outdated_patterns, project.datasets))


def _import_settings(space: "Workspace") -> None:
    if space.dataset:
        space.refreshing.import_settings(space.dataset.source, space.dataset)


def _has_run(space: "Workspace") -> object:
    return space.run


COMMANDS = (
    Command("File", "&Open…", lambda space: space.files.choose(), "Ctrl+O"),
    Command("File", "&New project", lambda space: space.files.new(), "Ctrl+N", has_data, starts_group=True),
    Command("File", "&Save project", lambda space: space.saving.save(), "Ctrl+S", has_data),
    Command(
        "File", "Save project &as…", lambda space: space.saving.save(under_new_name=True), "Ctrl+Shift+S", has_data
    ),
    Command("File", "&Export run to Excel…", lambda space: space.exports.run(), "Ctrl+E", _has_run, starts_group=True),
    Command(
        "File",
        "Export run with scored &rows…",
        lambda space: space.exports.run(with_rows=True),
        "",
        lambda space: space.run and space.run.result.fitted,
    ),
    Command(
        "File",
        "Export a&ll runs to Excel…",
        lambda space: space.exports.everything(),
        "Ctrl+Shift+E",
        lambda space: space.session.project.runs,
    ),
    Command(
        "File",
        "&Write a report…",
        lambda space: space.exports.report(),
        "Ctrl+R",
        lambda space: space.session.project.runs,
    ),
    Command("File", "Export the &data…", lambda space: space.exports.data(space.dataset), "", has_data),
    Command("File", "Save re&cipe…", lambda space: space.exports.recipe(), "", lambda space: space.form),
    Command("File", "&Quit", lambda space: space.window().close(), "Ctrl+Q", starts_group=True),
    Command("Edit", "&Undo", lambda space: space.session.undo(), "Ctrl+Z", lambda space: space.session.past),
    Command("Edit", "&Redo", lambda space: space.session.redo(), "Ctrl+Shift+Z", lambda space: space.session.future),
    Command("Edit", "Paste &as data", lambda space: space.files.paste(), "Ctrl+V", starts_group=True),
    Command(
        "Edit", "&Fit", lambda space: space.fitting.fit(), "Ctrl+Return", lambda space: space.form, starts_group=True
    ),
    Command("Edit", "Du&plicate run", lambda space: space.duplicate(), "Ctrl+D", _has_run),
    Command("Edit", "Re&name run…", lambda space: space.rename(), "F2", _has_run),
    Command("Edit", "&Delete", lambda space: space.delete(), "Ctrl+Del", has_data),
    Command("Edit", "Preference&s…", lambda space: space.edit_preferences(), "Ctrl+,", starts_group=True),
    Command("Data", "&Show the data and its steps", lambda space: space.select(space.dataset), "", has_data),
    Command("Data", "&Import settings…", _import_settings, "", _has_file),
    Command("Data", "&Replace the data and rerun…", lambda space: space.refreshing.replace_data(), "", has_data),
    Command(
        "Data", "Refresh all that is o&ut of date", lambda space: space.refresher.everything(), "F9", _has_stale_work
    ),
    Command(
        "Data",
        "S&core a file…",
        lambda space: space.refreshing.score(),
        "",
        lambda space: space.run and space.run.result.fitted,
    ),
    Command("View", "&Next tab", lambda space: space.turn_tab(1), "Ctrl+PgDown", has_data),
    Command("View", "&Previous tab", lambda space: space.turn_tab(-1), "Ctrl+PgUp", has_data),
    Command("View", "Next p&ane", lambda space: space.focus_next_pane(), "F6", has_data),
    Command("View", "&Reset the layout", lambda space: space.reset_layout(), "", has_data, starts_group=True),
    Command("Help", "&Help on this", lambda space: space.show_help(), "F1"),
    Command("Help", "&Getting started", lambda space: space.show_help(start=True)),
    Command("Help", "&About Lossworks", lambda space: space.about()),
)
