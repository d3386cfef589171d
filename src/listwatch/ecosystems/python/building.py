"""What building a source archive runs and brings in."""

import posixpath
from collections.abc import Collection, Iterator, Mapping

from listwatch.ecosystems.manifest import list_at, table_at, text_at
from listwatch.ecosystems.python.wheel import dependency_entry, header_fields
from listwatch.model.entry import Entry
from listwatch.text.strings import decode_file
from listwatch.text.toml import parse_toml

#: What setuptools, Hatch, PDM and Poetry run of a project's own code, by these names.
BUILD_SCRIPTS = ("setup.py", "hatch_build.py", "pdm_build.py", "build.py")
#: The files whose contents `build_entries` takes.
READ_FILES = ("PKG-INFO", "pyproject.toml")
_MOST_REQUIREMENTS = 10_000


def build_entries(bodies: Mapping[str, bytes], paths: Collection[str]) -> list[Entry]:
    """The dependencies, also those of the build, and a hook for a backend of the project's own. Raises ValueError."""
    system = table_at(parse_toml(decode_file(bodies.get("pyproject.toml", b""))), "build-system")
    fields = header_fields(decode_file(bodies.get("PKG-INFO", b"")))
    entries = [dependency_entry(value) for name, value in fields if name.lower() == "requires-dist"]
    if len(requirements := list_at(system, "requires")) > _MOST_REQUIREMENTS:
        raise ValueError(f"it has over {_MOST_REQUIREMENTS:,} requirements")
    for requirement in requirements:
        entry = dependency_entry(str(requirement))
        entries.append(Entry("dependency", f"{entry.key} (build)", entry.name, attrs=entry.attrs | {"type": "build"}))
    for path in _own_backends(system, paths):
        entries.append(Entry("hook", path, path, attrs={"type": "backend", "file": path}))
    return list({entry.identity: entry for entry in entries}.values())


def _own_backends(system: dict[str, object], paths: Collection[str]) -> Iterator[str]:
    module = text_at(system, "build-backend").partition(":")[0].replace(".", "/")
    for folder in list_at(system, "backend-path"):
        for ending in (".py", "/__init__.py"):
            if (path := posixpath.normpath(f"{folder or '.'}/{module}{ending}")) in paths:
                yield path
