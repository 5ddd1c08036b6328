"""The main window. It shows at once, and the engine's libraries load behind it."""

import gc
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QMessageBox, QStackedWidget

from engine import SAMPLES
from gui.commands import COMMANDS, MENUS, OPEN, Command
from gui.engine_thread import Engine
from gui.recent import recent_files
from gui.status import StatusBar
from gui.welcome import SAMPLE_CLOSE, SAMPLE_REVIEW, Welcome
from gui.widgets import fit_screen, label, literal

# It imports the engine, so it is loaded on another thread once the window shows.
if TYPE_CHECKING:
    from gui.workspace import Workspace

FIRST_SIZE = QSize(1366, 740)


class MainWindow(QMainWindow):
    """The menus and the status bar, around the welcome page or the workspace."""

    _imported = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.engine = Engine()
        self.engine.failed.connect(self._show_failure)
        self.workspace: Workspace | None = None
        # What was asked for before the workspace was ready.
        self._waiting: list[Callable[[Workspace], object]] = []
        self._actions: list[tuple[QAction, Command]] = []
        self.status = StatusBar(self.engine)
        self.setStatusBar(self.status)
        self.welcome = Welcome(
            partial(self._do, OPEN.run),
            self._open_sample,
            self._open_sample_close,
            self._open_sample_review,
            lambda path: self.open_paths([path]),
            lambda path: self._do(lambda space: space.tools.files.recover(path)),
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        # Stands in for the workspace while a project's first data and runs are being made.
        self.working = label(look="heading")
        self.working.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages.addWidget(self.working)
        self.setCentralWidget(self._pages)
        self.menus = {title.replace("&", ""): self.menuBar().addMenu(title) for title in MENUS}
        self._add(OPEN)
        self._add_openers(self.menus["File"])
        for command in COMMANDS:
            self._add(command)
        self.setWindowTitle("Lossworks")
        self.setAcceptDrops(True)
        fit_screen(self, FIRST_SIZE)
        self.restoreGeometry(cast(QByteArray, QSettings().value("geometry", QByteArray())))
        self._imported.connect(self._build_workspace, Qt.ConnectionType.QueuedConnection)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def _warm_up(self) -> None:
        """Import and compile while the user is still choosing a file."""
        import_module("gui.workspace")
        self._imported.emit()
        for model in import_module("engine.registry").MODELS.values():
            self.engine.wait_for_a_lull()
            model().prepare()
        # Modules never die, so the collector need not keep visiting them.
        if not gc.get_freeze_count():
            gc.freeze()

    def _build_workspace(self) -> None:
        from gui.engine_commands import engine_commands
        from gui.workspace import Workspace

        self.workspace = Workspace(self.engine)
        self._pages.addWidget(self.workspace)
        self.workspace.state.changed.connect(self._refresh)
        self.workspace.state.selected.connect(self._refresh)
        self.engine.changed.connect(self._turn_page)
        for command in engine_commands():
            self._add(command)
        self._refresh()
        for action in self._waiting:
            action(self.workspace)
        self._waiting.clear()

    def _do(self, action: Callable[["Workspace"], object]) -> None:
        if self.workspace is None:
            self._waiting.append(action)
        else:
            action(self.workspace)

    def _add(self, command: Command) -> None:
        menu = self.menus[command.menu]
        if command.starts_group:
            menu.addSeparator()
        action = menu.addAction(command.text)
        action.setShortcut(command.shortcut)
        action.setEnabled(command.needs is None)
        action.triggered.connect(lambda: self._do(command.run))
        self._actions.append((action, command))

    def _add_openers(self, menu: QMenu) -> None:
        recent = menu.addMenu("Open recen&t")
        samples = menu.addMenu("Open sa&mple")
        for name in SAMPLES:
            samples.addAction(name, partial(self._open_sample, name))
        samples.addAction(SAMPLE_REVIEW, self._open_sample_review)
        samples.addAction(SAMPLE_CLOSE, self._open_sample_close)

        def list_recent() -> None:
            recent.clear()
            for path in recent_files():
                recent.addAction(literal(str(path)), partial(self.open_paths, [path]))

        recent.aboutToShow.connect(list_recent)

    def _refresh(self) -> None:
        assert self.workspace is not None
        state = self.workspace.state
        for action, command in self._actions:
            action.setEnabled(command.needs is None or command.needs(state))
            if command.subject:
                action.setText(f"{command.text} {literal(command.subject(state))}".strip())
        self._turn_page()
        self.status.about.setText(state.dataset.extent if state.dataset else "")
        project_name = state.path.stem if state.path else "Untitled"
        self.setWindowTitle(f"{project_name}[*] - Lossworks")
        self.setWindowModified(state.is_modified)

    def _turn_page(self) -> None:
        assert self.workspace is not None
        if self.workspace.state.project.datasets:
            self._pages.setCurrentWidget(self.workspace)
        elif unfinished := self.engine.unfinished_work:
            self.working.setText(f"{unfinished[0].title}…")
            self._pages.setCurrentWidget(self.working)
        else:
            self._pages.setCurrentWidget(self.welcome)

    def _open_sample(self, name: str) -> None:
        self._do(lambda space: space.tools.importing.open_sample(name))

    def _open_sample_close(self) -> None:
        self._do(lambda space: space.tools.new_closes.sample())

    def _open_sample_review(self) -> None:
        self._do(lambda space: space.tools.new_reviews.sample())

    def open_paths(self, paths: list[Path]) -> None:
        """Open files of any kind, as soon as the engine has loaded."""
        self._do(lambda space: space.tools.files.open(*paths))

    def _show_failure(self, title: str, message: str, details: str) -> None:
        # An error in painting would otherwise raise a box on every repaint.
        if any(box.isVisible() and box.text() == message for box in self.findChildren(QMessageBox)):
            return
        box = QMessageBox(QMessageBox.Icon.Warning, title, message, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDetailedText(details)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.workspace is None or self.workspace.tools.saving.may_leave(then=self.close):
            QSettings().setValue("geometry", self.saveGeometry())
            self.engine.stop()
            self._do(lambda space: space.tools.autosaving.stop())
        else:
            event.ignore()
