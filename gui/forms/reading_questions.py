"""What a file leaves in doubt, asked as a sentence with a button for each answer."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QHBoxLayout

from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.data.unknown_codes import question
from gui.widgets import across, button, label

# By import setting, its question and the label of each answer.
QUESTIONS = {
    "date_order": ("Is 01/02/2026 in February or in January?", {"dmy": "Day first", "mdy": "Month first"}),
    "decimal": ("Which is the decimal mark?", {".": "Point", ",": "Comma"}),
}
Answered = Callable[[Source], object]


def _asking(text: str, answers: dict[str, Source], answered: Answered) -> QHBoxLayout:
    buttons = [button(answer, partial(answered, source)) for answer, source in answers.items()]
    row = across(label(text, "banner", wrap=True), *buttons)
    row.setStretch(0, 1)
    return row


def code_question(dataset: Dataset, name: str, source: Source, answered: Answered, lead: str = "") -> QHBoxLayout:
    """Whether a column's odd values mean unknown. `answered` is given `source` with the answer in it."""
    codes = dataset.suspects[name]
    answers = {
        "Yes, unknown": source.but(unknown=source.unknown | {name: codes}),
        "No, a real value": source.but(unknown=source.unknown | {name: ()}),
    }
    return _asking(lead + question(dataset, name, codes), answers, answered)


def questions_on(dataset: Dataset, answered: Answered) -> list[QHBoxLayout]:
    """All of one table's questions, each under its name."""
    source = dataset.source
    lead = f"{dataset.name}: "
    rows = []
    for setting in dataset.asks:
        text, labels = QUESTIONS[setting]
        answers = {answer: source.but(**{setting: value}) for value, answer in labels.items()}
        rows.append(_asking(lead + text, answers, answered))
    return rows + [code_question(dataset, name, source, answered, lead) for name in dataset.suspects]
