"""What a step would choose for itself, so that its form can show it before it is applied."""

from collections.abc import Sequence
from typing import Any

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source, checked
from engine.data.dataset import Dataset
from engine.prepare.claims import attached_file
from engine.prepare.replay import step_of


def file_of(settings: dict[str, Any], known: Sequence[Dataset], progress: Progress) -> Dataset:
    """The other file that a step reads."""
    source = checked(Source, {name: value for name, value in settings.items() if name in Source.model_fields})
    return attached_file(source, known, progress)


def automatic_choices(
    settings: dict[str, Any],
    dataset: Dataset,
    others: Sequence[dict[str, Any]],
    known: Sequence[Dataset],
    progress: Progress,
) -> dict[str, str]:
    """By setting. `others` are the data set's other steps. A step that cannot run yet has chosen nothing."""
    try:
        files = [(step_of(step), file_of(step, known, progress)) for step in (settings, *others) if "path" in step]
        return step_of(settings).automatic(dataset, files)
    except InputError:
        return {}
