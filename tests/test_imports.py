from graphlib import TopologicalSorter

import pytest

grimp = pytest.importorskip("grimp", reason="it comes with import-linter")


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("engine", "gui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100
