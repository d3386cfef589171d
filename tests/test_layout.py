"""The source tree stays small enough to take in at a glance."""

import ast
from collections import Counter
from pathlib import Path

MODULES = sorted((Path(__file__).parents[1] / "src").rglob("*.py"))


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
