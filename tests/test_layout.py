"""The source tree stays small enough to take in at a glance."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
MODULES = sorted(SOURCE.rglob("*.py"))


def test_no_folder_has_over_16_modules():
    folders = Counter(file.parent for file in MODULES if file.name != "__init__.py")
    assert folders
    assert [folder for folder, count in folders.items() if count > 16] == []


def test_no_file_has_over_500_lines():
    assert [file for file in MODULES if file.read_text().count("\n") > 500] == []


def test_no_two_classes_share_a_name():
    nodes = (node for file in MODULES for node in ast.walk(ast.parse(file.read_text())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions count too."""
    files = {
        ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): file for file in MODULES
    }
    graph = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                submodules = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else node.module for name in submodules}
    assert "listwatch.store.sqlite.failures" in graph["listwatch.store.sqlite.locks"]
    # Raises CycleError, which names the modules.
    TopologicalSorter(graph).prepare()
