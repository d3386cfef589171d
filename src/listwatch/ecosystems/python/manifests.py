"""The projects that a Python manifest or lock file names: the choice of reader, and pip's requirements files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from listwatch.ecosystems.manifest import Manifest, Wanted, read_text
from listwatch.ecosystems.python.locations import is_own_project, name_at
from listwatch.ecosystems.python.toml_manifests import read_toml
from listwatch.ecosystems.python.versions import parse_wanted

_NAMES = re.compile(
    r"pyproject\.toml|(?:uv|poetry|pdm)\.lock|pylock(?:\.[^.]+)?\.toml|.*(?:requirements|constraints).*\.(?:txt|in|lock)"
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[\s=]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s(?:--[a-z]|-C).*")
_INCLUDES = {"-r": False, "--requirement": False, "-c": True, "--constraint": True}
_INDEXES = frozenset({"-i", "--index-url", "--extra-index-url", "-f", "--find-links"})
#: These say how pip installs, not what.
_HARMLESS = frozenset(
    {"--all-releases", "--no-binary", "--no-index", "--only-binary", "--only-final", "--pre", "--prefer-binary"}
    | {"--require-hashes", "--trusted-host", "--use-feature"}
)


def is_manifest(path: Path) -> bool:
    in_folder = path.parent.name.lower() == "requirements" and path.suffix.lower() in (".txt", ".in")
    return in_folder or bool(_NAMES.fullmatch(path.name.lower()))


def read_manifest(path: Path, index: str) -> Manifest:
    manifest = Manifest()
    name = path.name.lower()
    if name.endswith(".toml") or (name.endswith(".lock") and "requirements" not in name):
        read_toml(manifest, path)
    else:
        _read_requirements(manifest, path, index)
    if not manifest.wanted and not manifest.problems:
        # An emptied file is more likely one that is half written than a wish to forget every project.
        manifest.report(path, None, "the file names no project")
    return manifest


def _read_requirements(manifest: Manifest, path: Path, index: str) -> None:
    constraints: list[Wanted] = []
    # Each file, and whether it only constrains the projects that the others name.
    queue, seen = [(path, False)], set()
    for file, constrains in queue:
        if (identity := (os.path.realpath(file), constrains)) in seen:
            continue
        seen.add(identity)
        for number, line in _lines(manifest, file):
            option = _OPTION.fullmatch(line)
            editable = option is not None and option[1] in ("-e", "--editable")
            location = _TRAILING_OPTIONS.sub("", option[2] if option else line).strip("'\"")
            if (editable or option is None) and is_own_project(location, path.parent, editable=editable):
                continue
            try:
                if option is None:
                    wanted = parse_wanted(_TRAILING_OPTIONS.sub("", line))
                    (constraints if constrains else manifest.wanted).append(wanted)
                elif option[1] in _INCLUDES:
                    queue.append((_included(file, option[2].strip("'\"")), constrains or _INCLUDES[option[1]]))
                else:
                    _check_option(option[1], option[2].strip("'\""), index)
            except ValueError as error:
                manifest.report(file, number, str(error), name_at(location) if editable or not option else None)
    named = {wanted.name for wanted in manifest.wanted}
    manifest.wanted += [wanted for wanted in constraints if wanted.name in named]


def _lines(manifest: Manifest, path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its comment and with its continuations, and the number of its first part."""
    try:
        text = read_text(path)
        if "\0" in text or text.lstrip().startswith(("{", "[", "<")):
            raise ValueError("the file is not a requirements file, a pyproject.toml, a uv.lock or a poetry.lock")
    except ValueError as error:
        manifest.report(path, None, str(error))
        return
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join("".join(parts).split()):
                yield number - len(parts) + 1, joined
            parts = []


def _included(file: Path, name: str) -> Path:
    if "://" in name:
        raise ValueError(f"{name} is not fetched: only local files are included")
    path = file.parent / name.replace("\\", "/")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise ValueError(f"the file {name!r} that it includes is not there")
    return path


def _check_option(option: str, value: str, index: str) -> None:
    if option in ("-e", "--editable"):
        raise ValueError(f"{value!r} is installed from a folder or a repository, not from an index")
    if option in _INDEXES:
        if re.sub(r"(?<=://)[^/]*@", "", value).rstrip("/") != index.rstrip("/"):
            raise ValueError(f"{option} {value} is not followed: projects are looked up at the source's `url`")
    elif option not in _HARMLESS:
        raise ValueError(f"{option} is not an option of a requirements file")
