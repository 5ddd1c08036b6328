from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from engine.core.results import Table, column
from gui.views.clipboard import TEXT_CELL
from gui.views.table_view import BlockModel, TableView


def test_copied_codes_stay_text(qtbot):
    columns = [column("code", "code", "text", ["00123", "<b>"]), column("amount", "amount", "money", [1.5, 2])]
    view = TableView(BlockModel(Table(key="codes", title="Codes", columns=columns)))
    qtbot.addWidget(view)
    view.show()
    view.activateWindow()
    qtbot.waitActive(view)
    view.setFocus()
    qtbot.waitUntil(view.hasFocus)
    qtbot.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    copied = QApplication.clipboard().mimeData()
    assert copied.text() == "code\tamount\n'00123\t1.5\n<b>\t2\n"
    assert f"<tr>{TEXT_CELL}00123</td><td>1.5</td></tr><tr>{TEXT_CELL}&lt;b&gt;</td>" in copied.html()
