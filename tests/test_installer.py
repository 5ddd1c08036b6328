import os
import subprocess
import sys
from pathlib import Path

import pytest

from installer.trimmings import python_licence
from tests.support import write

ROOT = Path(__file__).resolve().parents[1]
KERNEL = "from engine.core.arrays import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize("name", ["LICENSE.txt", "LICENSE_PYTHON.txt", "LICENSE"])
def test_pythons_licence_is_found_under_any_of_its_names(name):
    assert python_licence([Path()]) == ""
    write("The terms", name)
    assert python_licence([Path("Lib"), Path()]) == "The terms"


def test_packaged_kernels_serve_another_program_in_another_folder():
    def numba_log(folder, set_up):
        Path(folder).mkdir()
        write(KERNEL, f"{folder}/loops.py")
        code = f"from installer.kernel_store import *\n{set_up}\nimport loops\nassert loops.double(2) == 4"
        environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_DEBUG_CACHE": "1"}
        return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment, text=True)

    assert "data saved" in numba_log("build", "keep_kernels_in(Path('../packaged/one'))")
    log = numba_log("installed", "use_packaged_kernels(Path('../packaged'), Path('../cache'))")
    assert "data loaded" in log and "data saved" not in log
    assert os.listdir("cache") == ["one"]
