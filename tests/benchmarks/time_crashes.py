"""Kills a process that saves two versions of a project in turn, and opens what is left."""

import multiprocessing
import random
import time
from collections import Counter
from pathlib import Path

from engine.core.progress import Progress
from engine.data.samples import sample
from engine.project.archive import open_project, save_project
from engine.project.contents import Project

PATH = Path("killed.lossworks")


def keep_saving(folder, started):
    old = Project().with_data(sample("Sample motor portfolio"))
    new = old.with_data(sample("Sample paid triangle"))
    while True:
        for project in (old, new):
            save_project(project, folder / PATH, Progress())
        started.send(None)


def survivors(kills):
    """How often the file opened as each version."""
    context, chance, opened = multiprocessing.get_context("spawn"), random.Random(1), Counter()
    for _ in range(kills):
        ours, theirs = context.Pipe()
        process = context.Process(target=keep_saving, args=(Path.cwd(), theirs))
        process.start()
        assert ours.poll(120)
        time.sleep(chance.uniform(0, 0.1))
        process.kill()
        process.join()
        project = open_project(PATH, Progress())
        assert len(project.datasets[0].frame) == 60_000
        opened["old" if len(project.datasets) == 1 else "new"] += 1
    return opened


def main():
    print(f"| 200 kills during saves | opened as {dict(survivors(200))} |")
