import gc
import os

from engine.registry import MODELS
from gui.views.chart_view import ChartView
from tests.gui.soak import Soak

# The benchmarks run it with 500.
ACTIONS = int(os.environ.get("SOAK_ACTIONS", "60"))


def test_random_work_never_crashes_hangs_loses_work_or_shows_a_stale_result(new_analyst):
    soak = Soak(new_analyst, seed=int(os.environ.get("SOAK_SEED", "1")))
    # Libraries load and caches fill first, which is not a leak.
    for model in MODELS.values():
        model().prepare()
    soak.work(ACTIONS // 2)
    soak.done.clear()
    before = soak.resting_megabytes()
    charts = sum(type(held) is ChartView for held in gc.get_objects())
    soak.work(ACTIONS)
    after = soak.resting_megabytes()
    print(f"| Soak | {dict(soak.done)} | {before:.0f} MB before, {after:.0f} MB after |")
    assert soak.done["results checked"] > 0 and soak.done["while a job ran"] > 0 and after < before + 60
    # The shorter run is too short for leaked charts to show as megabytes.
    assert sum(type(held) is ChartView for held in gc.get_objects()) <= charts + 2
