"""On a local cluster of two worker processes, which listens on the loopback address alone."""

import json
import os
import threading
import time
from pathlib import Path

import psutil
import pytest

from engine.cli import main
from engine.core.cluster import progress_for
from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from engine.core.recipe import write_recipe
from engine.opening import read_data
from engine.run import embedded, run
from tests.support import FREQUENCY, recipe_for

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    folder = str(tmp_path_factory.mktemp("dask"))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **settings) as own:
        yield own


def remote(cluster, listener=lambda text, done: None):
    return progress_for(listener, cluster.scheduler_address)


@pytest.mark.parametrize("study", ["tune", "learning_curve", "resampling"])
def test_a_study_gives_the_same_figures(cluster, motor, study):
    inner = embedded(recipe_for("glm", motor, FREQUENCY))
    recipe = recipe_for(study, motor, run=inner, **({"resamples": 6} if study == "resampling" else {"folds": 2}))
    dataset = read_data(recipe, Progress())
    assert run(recipe, dataset, remote(cluster)).findings.pages == run(recipe, dataset, Progress()).findings.pages


def test_segments_give_the_same_figures_from_the_command_line(cluster, capsys):
    recipe = recipe_for("odp_bootstrap", "", simulations=500, segment="Motor")
    write_recipe(recipe.but(data=recipe.data.but(path="Sample reserving book")), Path("book.toml"))
    for more in ([], ["--cluster", cluster.scheduler_address]):
        assert main(["run", "book.toml", "--json", *more]) == 0
    here, there = (json.loads(line)["tables"] for line in capsys.readouterr().out.splitlines())
    assert here == there and len(here["segments"]) > 1


def test_a_lost_worker_costs_only_time(cluster, tmp_path):
    def square(number):
        if number == 5 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os._exit(1)
        return number**2, os.getpid()

    squares, processes = zip(*remote(cluster).share(square, range(12), "Task"), strict=True)
    assert list(squares) == [own**2 for own in range(12)]
    assert (tmp_path / "lost").exists() and os.getpid() not in processes


def test_cancel_stops_the_workers_too(cluster, tmp_path):
    progress = remote(cluster)

    def endless(number):
        (tmp_path / f"began {number}").touch()
        try:
            while True:
                progress.check()
                time.sleep(0.01)
        finally:
            (tmp_path / f"ended {number}").touch()

    def until(condition):
        return any(condition() or time.sleep(0.05) for _ in range(1200))

    threading.Thread(target=lambda: (until(lambda: any(tmp_path.glob("began*"))), progress.cancel())).start()
    with pytest.raises(Cancelled):
        progress.share(endless, range(2), "Task")
    assert until(lambda: len(list(tmp_path.glob("began*"))) == len(list(tmp_path.glob("ended*"))))


def test_a_fault_on_a_worker_keeps_its_message(cluster):
    def refuse(_):
        raise InputError("Use more rows.", "run")

    with pytest.raises(InputError, match="Use more rows") as raised:
        remote(cluster).share(refuse, range(2), "Task")
    assert raised.value.field == "run"


def test_a_mistyped_address_is_named():
    with pytest.raises(InputError, match="No Dask scheduler answers at tpc://"):
        progress_for(lambda text, done: None, "tpc://127.0.0.1").share(abs, [1, 2], "Task")


def test_without_an_address_no_socket_is_opened(motor):
    recipe = recipe_for("tune", motor, run=embedded(recipe_for("glm", motor, FREQUENCY)), folds=2)
    seen, before = set(), set(psutil.Process().net_connections())
    progress = progress_for(lambda text, done: seen.update(psutil.Process().net_connections()), "")
    run(recipe, read_data(recipe, progress), progress)
    assert {own.laddr for own in seen if own.status == "LISTEN"} <= {own.laddr for own in before}
