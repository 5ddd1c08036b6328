"""The command line: reruns what the window built."""

import argparse
import io
import json
import sys
import threading
from pathlib import Path
from time import monotonic

from engine import VERSION
from engine.errors import InputError
from engine.progress import Progress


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
    run.add_argument("--predictions", type=Path, metavar="OUT.csv", help="write the rows with their predictions")
    run.add_argument("--project", type=Path, metavar="OUT.lossworks", help="save the data and runs as a project")
    run.set_defaults(command=_run)
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        options.command(options)
    except InputError as error:
        print(f"lossworks: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _progress() -> Progress:
    """Reports to standard error, at most once a second."""
    last = monotonic()

    def show(text: str, done: float | None) -> None:
        nonlocal last
        if monotonic() - last > 1:
            last = monotonic()
            print(text, file=sys.stderr, flush=True)

    return Progress(show)


def _models(options: argparse.Namespace) -> None:
    from engine.export.text import model_list, model_text

    print(json.dumps(model_list()) if options.json else model_text())


def _run(options: argparse.Namespace) -> None:
    from engine.export.text import as_json, as_text
    from engine.models import model_of
    from engine.project.contents import Project
    from engine.recipe import read_recipe
    from engine.run import is_reserving, read_data, run

    progress, project = _progress(), Project()
    recipes = [read_recipe(path) for path in options.recipes]
    models = [model_of(recipe) for recipe in recipes]
    if options.predictions and (len(recipes) > 1 or is_reserving(recipes[0].model)):
        raise InputError("--predictions takes one portfolio recipe at a time.")
    _check_outputs(options, [*options.recipes, *(Path(recipe.data.path) for recipe in recipes)])
    datasets = {}
    for recipe, model in zip(recipes, models, strict=True):
        preparing = threading.Thread(target=model.prepare, daemon=True)
        preparing.start()
        try:
            key = (recipe.data.source().model_dump_json(), recipe.data.basis, recipe.roles.response, recipe.roles.value)
            if key not in datasets:
                datasets[key] = read_data(recipe, progress)
        finally:
            preparing.join()
        result = run(recipe, datasets[key], progress)
        print(as_json(result) if options.json else as_text(result), flush=True)
        project = project.with_run(datasets[key], result)
    if options.predictions:
        from engine.export.predictions import scored_rows, write_csv

        write_csv(scored_rows(project.runs[0].dataset, project.runs[0].result.predictions), options.predictions)
    if options.excel:
        from engine.export.workbook import write_workbook

        write_workbook([(own.dataset, own.result) for own in project.runs], options.excel, progress)
    if options.project:
        from engine.project.archive import save_project

        save_project(project, options.project, progress)


def _check_outputs(options: argparse.Namespace, inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for name in ("excel", "predictions", "project"):
        if path := getattr(options, name, None):
            if path.resolve() in taken:
                raise InputError(f"--{name} would overwrite {path}, which this command also uses. Choose another name.")
            taken.add(path.resolve())
