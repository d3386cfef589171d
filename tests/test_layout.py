"""The source tree stays small enough to take in at a glance."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
MODULES = sorted(SOURCE.rglob("*.py"))


@pytest.fixture(scope="module")
def nodes():
    """The syntax nodes of each module."""
    return {file: list(ast.walk(ast.parse(file.read_text()))) for file in MODULES}


def test_no_folder_has_over_16_modules():
    folders = Counter(file.parent for file in MODULES if file.name != "__init__.py")
    assert folders
    assert [folder for folder, count in folders.items() if count > 16] == []


def test_no_file_has_over_500_lines():
    assert [file for file in MODULES if file.read_text().count("\n") > 500] == []


def test_no_pattern_repeats_a_group_possessively(nodes):
    """Before Python 3.11.5, as in Debian 12, it keeps what its failed last try took. Write `(?>(?:...)*)`."""
    possessive = re.compile(r"(?<![\\(])\)(?:[*+?]|\{[\d,]+\})\+")
    assert possessive.search("(?:ab)*+")
    texts = [it.value for file in MODULES for it in nodes[file] if isinstance(it, ast.Constant)]
    assert [text for text in texts if isinstance(text, str) and possessive.search(text)] == []


def test_no_two_classes_share_a_name(nodes):
    names = Counter(node.name for file in MODULES for node in nodes[file] if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_import_each_other_in_a_cycle(nodes):
    """Imports inside functions count too."""
    files = {
        ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): file for file in MODULES
    }
    graph = {module: set() for module in files}
    for module, file in files.items():
        for node in nodes[file]:
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                submodules = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else node.module for name in submodules}
    assert "listwatch.store.sqlite.failures" in graph["listwatch.store.sqlite.locks"]
    # Raises CycleError, which names the modules.
    TopologicalSorter(graph).prepare()


def test_only_its_extractor_knows_what_is_in_a_links_data_or_section(nodes):
    """Other code may store, compare and hash both as a whole. Another object's `data` is no link's."""
    allowed = {
        ("crawl/plan.py", "link.data"),
        ("query/grammar.py", "tree.data"),
        ("query/grammar.py", "item.data"),
    }
    found = set()
    for file in MODULES:
        name = file.relative_to(SOURCE / "listwatch").as_posix()
        if not name.startswith("extract/"):
            found |= {(name, use) for use in _looks_into_links(nodes[file])}
    assert found == allowed


def test_each_way_of_looking_into_a_link_is_noticed():
    for code in (
        "it.data['a']",
        "replace(it, data={})",
        "it.section.partition('/')",
        "it.section[1:]",
        "'/' in it.section",
    ):
        assert list(_looks_into_links(ast.walk(ast.parse(code)))), code
    assert not list(_looks_into_links(ast.walk(ast.parse("key = (link.listing, link.section)"))))


def _looks_into_links(nodes):
    for node in nodes:
        reads_data = isinstance(node, ast.Attribute) and node.attr == "data"
        is_edit = isinstance(node, ast.Call) and ast.unparse(node.func) in ("replace", "Link")
        parsed = [node.value] if isinstance(node, ast.Attribute | ast.Subscript) else []
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            parsed = node.comparators
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("match", "search", "split")):
            parsed = node.args
        parses_section = any(isinstance(it, ast.Attribute) and it.attr == "section" for it in parsed)
        if reads_data or parses_section or (is_edit and any(it.arg == "data" for it in node.keywords)):
            yield ast.unparse(node.func if isinstance(node, ast.Call) else node)
