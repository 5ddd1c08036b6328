from PySide6.QtWidgets import QPushButton

from engine.core.progress import Progress
from engine.project.archive import open_project, save_project
from gui.forms.import_dialog import ImportDialog
from tests.support import write


def test_whether_a_code_means_unknown_is_answered_by_mouse(analyst, tmp_path):
    rows = "".join(f"{20 + at},{at % 9 * 10},{at % 2}\n" for at in range(30))
    analyst.open(write(f"Age,Excess,Claims\n9999,999,1\n{rows}"))
    dialog = analyst.dialog(ImportDialog)

    def answer(text, left):
        analyst.qtbot.waitUntil(lambda: any(shown(text)))
        analyst.click(shown(text)[0])
        analyst.qtbot.waitUntil(lambda: list(dialog.dataset.suspects) == left)

    def shown(text):
        return [button for button in dialog.findChildren(QPushButton) if button.text() == text and button.isVisible()]

    answer("No, a real value", ["Excess"])
    answer("No, a real value", [])
    dialog.menu_for("Age").actions()[-1].trigger()
    answer("Yes, unknown", [])
    analyst.click(dialog.use_button)
    save_project(analyst.space.state.project, tmp_path / "saved.lossworks", Progress())
    (dataset,) = open_project(tmp_path / "saved.lossworks", Progress()).datasets
    assert dataset.source.unknown == {"Age": (9999,), "Excess": ()}
    assert dataset.trusted("Age").max() == 49
    assert dataset.trusted("Excess").max() == 999
