"""Pricing a file with one of a project's runs, and pricing it again when that run has changed."""

from dataclasses import dataclass, replace

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.prepare.replay import with_steps
from engine.project.contents import Project, Run
from engine.score import Scores, Unseen, read_new_file, score


@dataclass(frozen=True)
class PricedFile:
    """A file's prices, with the version of the run that gave them."""

    run: Run
    unseen: Unseen
    scores: Scores

    def put_in(self, project: Project) -> Project:
        """Add it, or replace the same run's earlier prices for the same file."""
        return project.with_scored(self.scores.dataset, self.run, self.unseen)

    def dataset_in(self, project: Project) -> Dataset | None:
        """The data set that it became."""
        return next((dataset for dataset in project.datasets if dataset.frame is self.scores.dataset.frame), None)


def _as_spelled(scores: Scores, new_rows: Dataset, progress: Progress) -> Scores:
    """Spellings are merged to be priced, but the file goes back to its owner as it was written."""
    frame = scores.dataset.frame
    texts = [name for name in new_rows.names if new_rows.is_text(name) and name in frame]
    # Merging always leaves a note, so a clean file is read only once.
    if not texts or not new_rows.notes:
        return scores
    written = load(new_rows.source.but(sheet=new_rows.reading.sheet, keep_apart=texts), progress, triangles=False)[
        0
    ].frame
    merged = [name for name in texts if written[name].nunique() > frame[name].nunique()]
    frame = frame.assign(**{name: written[name] for name in merged})
    return replace(scores, dataset=replace(scores.dataset, frame=frame))


def price_file(run: Run, source: Source, unseen: Unseen, progress: Progress) -> PricedFile:
    """Read a file, and price its rows."""
    new_rows = read_new_file(source, run.result, progress)
    scores = score(run.dataset, run.result, new_rows, unseen, progress, to_hand_over=True)
    return PricedFile(run=run, unseen=unseen, scores=_as_spelled(scores, new_rows, progress))


@dataclass(frozen=True)
class Repriced:
    """A new version of a priced data set."""

    earlier: Dataset
    dataset: Dataset
    run: Run
    unseen: Unseen

    def put_in(self, project: Project) -> Project:
        """The project is left alone if the data set has been changed or deleted meanwhile."""
        if project.current(self.earlier) is not self.earlier:
            return project
        return project.with_scored(self.dataset, self.run, self.unseen)


def reprice(earlier: Dataset, run: Run, unseen: Unseen, progress: Progress) -> Repriced:
    """Price the file again, and replay any steps that were added to its prices."""
    priced = price_file(run, earlier.source, unseen, progress)
    dataset = with_steps(earlier, earlier.steps, progress, priced.scores.dataset)
    return Repriced(earlier=earlier, dataset=dataset, run=run, unseen=unseen)
