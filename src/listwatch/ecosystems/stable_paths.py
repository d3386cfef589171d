"""Paths without the parts that every build changes: versions, ABI tags and the hashes of bundled libraries."""

import re
from functools import lru_cache

from listwatch.text.purl import normalise_project

_ABI_TAG = re.compile(r"\.(?:abi\d+t?|(?:cpython-|cp|pypy-?|graalpy-?)\d[\w-]*)(?=\.(?:so|pyd|pyc|node)$)")
_LIBRARY = re.compile(r"\.(?:so(?:\.\d\w*)*|dylib|dll|pyd)$")
_BUNDLING_HASH = re.compile(r"-(?:[0-9a-f]{32}|[0-9a-f]{16}|[0-9a-f]{8})(?=[-.]|$)")
_LIBRARY_VERSION = re.compile(r"(?:[-.]|_v)\d+(?:[._]\d+)*(?:\.dev|-g[0-9a-f]{7,})?(?=[-.]|$)")
_MYPYC_HASH = re.compile(r"^[0-9a-f]{20}(?=__mypyc\b)")
_NAMESPACE_HOOK = re.compile(r"-py\d\.\d+(?=-nspkg\.pth$)")
# No file system allows a longer name, and the patterns above are quadratic at worst.
_LONGEST_NAME = 255


def stable_path(path: str, version: str | None = None) -> str:
    """What a path of the release `version` has in common with its counterpart in another release."""
    *directories, name = path.split("/")
    stable = "/".join([*map(_stable_directory, directories), _stable_name(name)])
    return _own_version(version).sub("*", stable) if version and "." in version else stable


def _stable_directory(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    project, _, version = stem.partition("-")
    if suffix == "libs" or (suffix in ("dist-info", "egg-info", "data") and version[:1].isdigit()):
        return f"{normalise_project(project if version[:1].isdigit() else stem)}.{suffix}"
    return name


def _stable_name(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        return name
    name = _NAMESPACE_HOOK.sub("", _ABI_TAG.sub("", name))
    library = _LIBRARY.search(name)
    if not library:
        return name
    stem = _LIBRARY_VERSION.sub("", _BUNDLING_HASH.sub("", _MYPYC_HASH.sub("", name[: library.start()])))
    # An extension module is the same thing on Windows as elsewhere.
    return stem + (library[0] if library[0] in (".dylib", ".dll") else ".so")


@lru_cache(maxsize=256)
def _own_version(version: str) -> re.Pattern[str]:
    spelled = "[._-]".join(map(re.escape, version.removeprefix("v").split(".")))
    return re.compile(rf"(?<!\d)(?<!\d\.){spelled}(?!\.?\d)")
