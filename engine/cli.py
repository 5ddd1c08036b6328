"""The command line: reruns what the window built. Each command imports only what it needs, to start quickly."""

import argparse
import glob
import io
import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from engine import VERSION
from engine.core.cluster import progress_for
from engine.core.errors import InputError, listing
from engine.core.files import require_replaceable
from engine.core.progress import Progress

if TYPE_CHECKING:
    from engine.core.recipe import Recipe
    from engine.data.dataset import Dataset
    from engine.project.contents import Project
    from engine.run import Result

    ReportWriter = Callable[[Sequence[Result], Path, Progress], None]

REVIEW = "rate_review"
# A file up to this size is read at once, and its fit may need no compiled code.
SMALL_FILE_BYTES = 100_000
READING = ("sheet", "block", "header_row", "separator", "encoding", "decimal", "date_order")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lossworks", description="With no command, opens the window, optionally on a data file, recipe or project."
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True)
    models = commands.add_parser("models", help="list the models and their options")
    models.add_argument("--json", action="store_true", help="print a JSON list")
    models.set_defaults(command=_models)
    run = commands.add_parser("run", help="run recipes in order")
    run.add_argument("recipes", nargs="+", type=Path, metavar="RECIPE")
    run.add_argument("--json", action="store_true", help="print one line of JSON for each recipe")
    run.add_argument("--excel", type=Path, metavar="OUT.xlsx", help="write a workbook of all the runs")
    run.add_argument("--report", type=Path, metavar="OUT.html", help="write a report of all the runs, or OUT.pdf")
    run.add_argument("--predictions", type=Path, metavar="OUT.csv", help="write the rows with their predictions")
    run.add_argument("--tariff", type=Path, metavar="OUT.csv", help="write the last run's tables for a rating engine")
    run.add_argument("--project", type=Path, metavar="OUT.lossworks", help="save the runs, and book any close")
    run.add_argument("--cluster", metavar="ADDRESS", help="send tuning trials and segments to this Dask scheduler")
    run.set_defaults(command=_run)
    score = commands.add_parser("score", help="price a file with a model saved in a project")
    score.add_argument("saved", type=Path, metavar="PROJECT")
    score.add_argument("data", type=Path, metavar="DATA")
    score.add_argument("--predictions", type=Path, metavar="OUT.csv", required=True, help="where to write the rows")
    score.add_argument("--model", metavar="NAME", help="the run to use, if the project has several")
    score.add_argument(
        "--map",
        nargs=3,
        action="append",
        default=[],
        metavar=("COLUMN", "UNSEEN", "FITTED"),
        help="price an unseen level as a fitted one",
    )
    score.add_argument(
        "--fall-back", action="store_true", help="price other unseen levels as the one with most exposure"
    )
    for name in READING:
        score.add_argument(f"--{name.replace('_', '-')}", help=f"as `{name}` in a recipe")
    score.set_defaults(command=_score)
    return parser


def main(arguments: list[str], write_pdf: "ReportWriter | None" = None) -> int:
    """Carry out a command. The engine cannot draw a PDF, so whoever starts it gives it `write_pdf`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a file or a pipe its local code page, which lacks most of the world's letters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    options = _parser().parse_args(arguments)
    options.write_pdf = write_pdf
    try:
        options.command(options)
    except InputError as error:
        print(f"lossworks: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _progress(cluster: str | None = None) -> Progress:
    """Reports to standard error, at most once a second."""
    last = monotonic()

    def show(text: str, done: float | None) -> None:
        nonlocal last
        if monotonic() - last > 1:
            last = monotonic()
            print(text, file=sys.stderr, flush=True)

    return progress_for(show, cluster)


def _models(options: argparse.Namespace) -> None:
    from engine.export.text import model_list, model_text

    print(json.dumps(model_list()) if options.json else model_text())


def _run(options: argparse.Namespace) -> None:
    from engine.core.recipe import files_of, read_recipe
    from engine.export.text import as_json, as_text
    from engine.prepare.replay import prepared_for
    from engine.project.contents import Project
    from engine.registry import model_of
    from engine.run import run

    paths = [path for pattern in options.recipes for path in _matching(pattern)]
    recipes = [read_recipe(path) for path in paths]
    for recipe in recipes:
        # A fault in the last recipe should not wait for the first to be fitted.
        model_of(recipe)
    if options.predictions and len(recipes) > 1:
        raise InputError("--predictions takes one portfolio recipe at a time.")
    _check_outputs(options, [*paths, *(Path(path) for recipe in recipes for path in files_of(recipe))])

    progress = _progress(options.cluster)
    project = Project()
    already_read: dict[str, Dataset] = {}
    for recipe in recipes:
        dataset = prepared_for(recipe, _data_of(recipe, already_read, progress), progress)
        if recipe.model == REVIEW:
            from engine.new_review import plan_review, with_review

            keep_predictions = bool(options.excel or options.project or len(recipes) > 1)
            project = with_review(project, plan_review(recipe, dataset, progress), progress, keep_predictions)
            result = project.runs[-1].result.named(recipe.name)
        else:
            result = run(recipe, dataset, progress, known=project.results_on(dataset))
            project = project.with_run(dataset, result)
        print(as_json(result) if options.json else as_text(result), flush=True)
    _write_outputs(options, project, progress)


def _matching(pattern: Path) -> list[Path]:
    """The files that a name with * or ? stands for, in order. Windows' shells leave that to the program."""
    if not {"*", "?"} & set(str(pattern)) or pattern.exists():
        return [pattern]
    # On Windows a bracket is only a letter.
    names = glob.glob(str(pattern).replace("[", "[[]"))
    if not names:
        raise InputError(f"No file matches {pattern}. Check the name and the folder.")
    return [Path(name) for name in sorted(names, key=str.casefold)]


def _data_of(recipe: "Recipe", already_read: "dict[str, Dataset]", progress: Progress) -> "Dataset":
    """Recipes on the same data share one reading of it. The model's libraries load meanwhile."""
    from engine.opening import read_data
    from engine.registry import model_of

    key = repr((recipe.data.source(), recipe.data.basis, recipe.roles.response, recipe.roles.value, recipe.steps))
    if key in already_read:
        return already_read[key]
    loading = threading.Thread(target=model_of(recipe).prepare, daemon=True)
    if os.path.isfile(recipe.data.path) and os.path.getsize(recipe.data.path) > SMALL_FILE_BYTES:
        loading.start()
    try:
        already_read[key] = read_data(recipe, progress)
    finally:
        if loading.is_alive():
            loading.join()
    return already_read[key]


def _write_outputs(options: argparse.Namespace, project: "Project", progress: Progress) -> None:
    if options.predictions:
        from engine.export.rows import write_csv
        from engine.score import predicted_rows

        # A rate review comes after the runs that it holds.
        run = project.runs[-1]
        rows = predicted_rows(run.dataset, run.result, progress)
        if rows is None:
            raise InputError(f"{run.name} makes no prediction for each row. Leave out --predictions.")
        write_csv(rows.frame, options.predictions)
    if options.tariff:
        from engine.export.tariff import write_tariff

        write_tariff(project.runs[-1].result, options.tariff)
    if options.excel:
        from engine.export.workbook import write_workbook

        reviews_first = sorted(project.runs, key=lambda run: run.recipe.model != REVIEW)
        write_workbook([(run.dataset, run.result) for run in reviews_first], options.excel, progress)
    if options.report:
        from engine.export.report import write_report

        write = options.write_pdf if options.report.suffix.lower() == ".pdf" else write_report
        write([run.result for run in project.runs], options.report, progress)
    if options.project:
        from engine.project.archive import save_project
        from engine.project.closes import with_all_booked
        from engine.project.links import link_copies

        save_project(with_all_booked(link_copies(project)), options.project, progress)


def _score(options: argparse.Namespace) -> None:
    from engine.core.recipe import Source, checked
    from engine.export.rows import write_csv
    from engine.project.archive import open_project
    from engine.project.refresh import require_current
    from engine.score import Unseen, read_new_file, score

    _check_outputs(options, [options.saved, options.data])
    progress = _progress()
    project = open_project(options.saved, progress)
    runs = [run for run in project.runs if run.result.fitted]
    named = [run for run in runs if options.model in (None, run.result.name)]
    named = named or [run for run in runs if run.result.recipe.model == options.model]
    if options.model is None:
        named = [run for run in named if run.recipe.model == REVIEW] or named
    if len(named) != 1:
        names = listing((run.result.name for run in runs), 30)
        raise InputError(
            f"Choose one of the project's models with --model: {names}."
            if runs
            else "The project has no portfolio model. Fit one first."
        )
    require_current(project, named)
    mapping: dict[str, dict[str, str]] = {}
    for name, unseen, fitted in options.map:
        mapping.setdefault(name, {})[unseen] = fitted
    source = checked(Source, {"path": str(options.data)} | {name: getattr(options, name) for name in READING})
    new = read_new_file(source, named[0].result, progress)
    scores = score(named[0].dataset, named[0].result, new, Unseen(mapping, options.fall_back), progress)
    write_csv(scores.dataset.frame, options.predictions)
    for note in scores.dataset.notes:
        print(f"{note.level.capitalize()}: {note.text}", file=sys.stderr)
    if scores.unseen_levels:
        print("To price those rows, use --map COLUMN UNSEEN FITTED or --fall-back.", file=sys.stderr)


def _check_outputs(options: argparse.Namespace, inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    report = getattr(options, "report", None)
    kinds = (".html", ".htm", ".pdf") if options.write_pdf else (".html", ".htm")
    if report and report.suffix.lower() not in kinds:
        raise InputError(f"A report is a web page or a PDF, so name it {report.stem}.html or {report.stem}.pdf.")
    for name in ("excel", "report", "predictions", "tariff", "project"):
        if path := getattr(options, name, None):
            if path.resolve() in taken:
                raise InputError(f"--{name} would overwrite {path}, which this command also uses. Choose another name.")
            taken.add(path.resolve())
            require_replaceable(path)
