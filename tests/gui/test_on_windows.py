import os
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from gui.recovery import Autosave, abandoned
from gui.widgets import fit_screen


def age(path):
    os.utime(path, (1e9, 1e9))


def test_work_is_recovered_though_the_new_window_has_the_old_ones_process_id(analyst):
    crashed = Autosave()
    crashed.path.touch()
    lock = Path(f"{crashed.path}.lock")
    content = lock.read_bytes()
    analyst.qtbot.wait(20)
    assert abandoned() == [] and lock.read_bytes() == content
    crashed.release()
    lock.write_bytes(content)
    age(lock)
    assert abandoned() == [crashed.path]


def test_a_window_leaves_room_for_its_title_bar(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    fit_screen(window, QSize(300, 5000))
    assert window.width() == 300
    assert window.height() + 31 <= window.screen().availableSize().height()
