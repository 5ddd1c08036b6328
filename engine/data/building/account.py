"""What is told to the user about how a file was read."""

from dataclasses import dataclass, field

from engine.core.results import Note, info, warning


@dataclass
class Account:
    understood: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def chose(self, label: str, text: str) -> None:
        self.understood[label] = text

    def tell(self, text: str) -> None:
        self.notes.append(info(text))

    def warn(self, text: str) -> None:
        self.notes.append(warning(text))
