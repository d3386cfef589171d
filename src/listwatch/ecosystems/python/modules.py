"""What `import` finds once a wheel is installed, judged by the wheel's paths alone.

`module_names` reads a list of paths, and `module_entries` puts the same rule as a search of the index.
"""

import re
from collections.abc import Iterable

from listwatch.query.tree import Exact, Glob, Match, Node, Not, all_of, any_of, join_globs

#: The test that an entry is in a wheel.
IN_WHEEL = Match("listing", ("pkg:pypi/", ".whl"))

_ENDINGS = (".py", ".pyc", ".pyw", ".so", ".pyd")
#: An extension module may have a tag before its ending, as in _speedups.cpython-312-x86_64-linux-gnu.so.
_EXTENSION_ENDINGS = (".so", ".pyd")
#: Besides the wheel's root, these folders are unpacked into site-packages.
_LIBRARIES = (".data/purelib/", ".data/platlib/")
_MODULE_FILE = re.compile(
    r"(?:[^/]+\.data/(?:purelib|platlib)/)?((?:[^/.]+/)*[^/.]+)(?:\.py[cw]?|(?:\.[^/]*)?\.(?:so|pyd))", re.IGNORECASE
)


def module_names(paths: Iterable[str]) -> list[str]:
    """The outermost modules and packages, sorted. A namespace package gives way to what lies in it: google.protobuf."""
    modules = [found[1].split("/") for found in map(_MODULE_FILE.fullmatch, paths) if found]
    packages = {tuple(parts[:-1]) for parts in modules if parts[-1] == "__init__"}
    names = set()
    for parts in modules:
        if "__pycache__" not in parts and parts != ["__init__"]:
            depth = next((depth for depth in range(1, len(parts)) if tuple(parts[:depth]) in packages), len(parts))
            names.add(".".join(parts[:depth]))
    return sorted(names)


def module_entries(name: Glob) -> list[Node]:
    """The files by which a wheel has a module of this dotted name: its own file, or any module in its folder."""
    stem = tuple(part.replace(".", "/") for part in name)
    # Each folder has a search of its own, so that a path which merely holds a common name costs one test.
    searches = [_files_of(stem)]
    is_deeper = Match("key", ("", "/", ".data/", ""))
    searches += [all_of(_files_of(join_globs(("", library), stem)), Not(is_deeper)) for library in _LIBRARIES]
    return searches


def _files_of(stem: Glob) -> Node:
    """The first test is cheap and rules out most files. `indexed` is one that the index of paths can answer."""
    may_fit = Match("key", join_globs(stem, ("", "")))
    indexed = any_of(*(Match("path", join_globs(("", ""), stem, (mark, ""))) for mark in "/."))
    return all_of(may_fit, _forms(stem), Exact("kind", "file"), indexed, IN_WHEEL)


def _forms(stem: Glob) -> Node:
    def ends(*rest: str) -> Match:
        return Match("key", join_globs(stem, rest))

    tagged = any_of(*(ends(".", ending) for ending in _EXTENSION_ENDINGS))
    return any_of(
        *(ends("/", ending) for ending in _ENDINGS),
        *(ends(ending) for ending in _ENDINGS),
        # Not numpy.libs/libopenblas.so.
        all_of(tagged, Not(ends(".", "/", ""))),
    )
