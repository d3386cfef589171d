"""The projects that a Python manifest or lock file names: the choice of reader, and pip's requirements files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from listwatch.ecosystems.formats import holds_packages_of, read_file
from listwatch.ecosystems.manifest import LockedFile, Manifest, Pin, Wanted, index_address, read_text
from listwatch.ecosystems.python.locations import name_at, take_as_own
from listwatch.ecosystems.python.locks import read_pipfile_lock
from listwatch.ecosystems.python.toml_manifests import read_toml
from listwatch.ecosystems.python.versions import parse_wanted, pinned_version
from listwatch.text.digests import parse_labelled
from listwatch.text.purl import normalise_project

_NAMES = re.compile(
    r"pyproject\.toml|(?:uv|poetry|pdm|pipfile)\.lock|pylock(?:\.[^.]+)?\.toml|.*(?:requirements|constraints).*\.(?:txt|in|lock)"
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[\s=]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s(?:--[a-z]|-C).*")
_NEXT_OPTION = re.compile(r" (?=--?[a-zA-Z])")
#: pip heeds this option on any line, and by any start of its name that no other option has.
_NO_BINARY = re.compile(r"""(?:^| )--no-b[a-z]*[ =]+("[^"]*"|'[^']*'|\S+)""")
_HASH = re.compile(r"""\s--hash?[ =]+["']?([^\s"']+)""")
_TWO_WORDS = re.compile(r"[^\s<>=!~@;\[(]+ [^-<>=!~@;\[(]")
_FEWEST_LINES_OF_PROSE = 3
_NOT_REQUIREMENTS = "the file is not a requirements file, a pyproject.toml, a lock file or an SBOM"
_BUILD_OPTION = re.compile(r"\s(--(?:global|install|build)-option)")
_INCLUDES = {"-r": False, "--requirement": False, "-c": True, "--constraint": True}
_INDEXES = frozenset({"-i", "--index-url", "--extra-index-url", "-f", "--find-links"})
#: These say how pip installs, not what.
_HARMLESS = frozenset(
    {"--all-releases", "--no-index", "--only-binary", "--only-final", "--pre", "--prefer-binary"}
    | {"--require-hashes", "--trusted-host", "--use-feature"}
)


def is_manifest(path: Path) -> bool:
    in_folder = path.parent.name.lower() == "requirements" and path.suffix.lower() in (".txt", ".in")
    return in_folder or bool(_NAMES.fullmatch(path.name.lower())) or holds_packages_of("pypi", path)


def read_manifest(path: Path, index: str) -> Manifest:
    return read_file(path, "pypi", index)


def read_format(manifest: Manifest, path: Path, text: str, form: str, index: str) -> None:
    name = path.name.lower()
    if form == "Pipfile.lock":
        read_pipfile_lock(manifest, path, text)
    elif (
        form == "Python lock file" or name.endswith(".toml") or (name.endswith(".lock") and "requirements" not in name)
    ):
        read_toml(manifest, path, text)
    else:
        _refuse_other_text(path, text)
        _read_requirements(manifest, path, index)


def _refuse_other_text(path: Path, text: str) -> None:
    """Any single word is a requirement, so a Dockerfile or a licence would seem to name some projects."""
    lines = dict(_logical_lines(text))
    others = [number for number, line in lines.items() if not _could_be_requirement(line)]
    is_named_so = path.suffix.lower() in (".txt", ".in") or "requirements" in path.name.lower()
    is_mostly_other = len(others) >= _FEWEST_LINES_OF_PROSE and 2 * len(others) > len(lines)
    if others and (is_mostly_other or not is_named_so):
        raise ValueError(f"{_NOT_REQUIREMENTS}: line {others[0]} is no requirement")


def _could_be_requirement(line: str) -> bool:
    """Whether a line has the outline of an option, a requirement or a location. It may still be mistyped."""
    return line.startswith("-") or not _TWO_WORDS.match(line)


def _read_requirements(manifest: Manifest, path: Path, index: str) -> None:
    found: list[tuple[Wanted, str, bool]] = []
    # Each file, and whether it only constrains the projects that the others name.
    queue, seen = [(path, False)], set()
    from_source: set[str] = set()
    for file, constrains in queue:
        if (identity := (os.path.realpath(file), constrains)) in seen:
            continue
        seen.add(identity)
        for number, line in _one_option_each(_lines(manifest, file)):
            for names in _NO_BINARY.findall(line):
                from_source.update(normalise_project(name.strip("'\" ")) for name in names.split(","))
            option = _OPTION.fullmatch(line)
            editable = option is not None and option[1] in ("-e", "--editable")
            location = _TRAILING_OPTIONS.sub("", option[2] if option else line).strip("'\"")
            if (editable or option is None) and take_as_own(manifest, path, location, editable=editable):
                continue
            try:
                if option is None:
                    found.append((parse_wanted(_TRAILING_OPTIONS.sub("", line)), line, constrains))
                elif option[1] in _INCLUDES:
                    included = _included(manifest, file, option[2].strip("'\""))
                    queue.append((included, constrains or _INCLUDES[option[1]]))
                elif option[1] in _INDEXES:
                    _check_index(manifest, file, number, option[1], option[2].strip("'\""), index)
                elif option[1] != "--no-binary":
                    _check_option(option[1], option[2].strip("'\""))
            except ValueError as error:
                name = name_at(location) if editable or not option else None
                pin = Pin("pypi", name, "", _hashes(line), origin=location) if name and "/" in location else None
                manifest.report(file, number, str(error), name, pin)
    _add_requirements(manifest, found, from_source)


def _add_requirements(manifest: Manifest, found: list[tuple[Wanted, str, bool]], from_source: set[str]) -> None:
    """`found` has each requirement, its line, and whether it only constrains. `from_source` is from --no-binary."""
    named = {wanted.name for wanted, _, constrains in found if not constrains}
    # A pin with a marker does not hold on every machine.
    fixed = {wanted.name for wanted, line, _ in found if pinned_version(wanted.specifier) and ";" not in line}
    for wanted, line, _ in sorted((it for it in found if it[0].name in named), key=lambda it: it[2]):
        manifest.wanted.append(wanted)
        if version := pinned_version(wanted.specifier):
            built_by = _option_that_builds(wanted.name, line, from_source)
            manifest.pins.append(Pin("pypi", wanted.name, version, _hashes(line), built_by=built_by))
        elif wanted.name not in fixed:
            manifest.loose.append(wanted)


def _option_that_builds(name: str, line: str, from_source: set[str]) -> str | None:
    """An option that would undo it, such as --only-binary, is not heeded: installers differ on which one wins."""
    if from_source & {name, ":all:"}:
        return "--no-binary"
    return option[1] if (option := _BUILD_OPTION.search(line)) else None


def _hashes(line: str) -> tuple[LockedFile, ...]:
    return tuple(LockedFile(parse_labelled([it])) for it in _HASH.findall(line))


def _lines(manifest: Manifest, path: Path) -> Iterator[tuple[int, str]]:
    try:
        text = read_text(path)
        if "\0" in text or text.lstrip().startswith(("{", "[", "<")):
            raise ValueError(_NOT_REQUIREMENTS)
    except ValueError as error:
        manifest.report(path, None, str(error))
        return
    yield from _logical_lines(text)


def _one_option_each(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Splits a line of several options. Those after a requirement stay with it."""
    for number, line in lines:
        is_options = line.startswith("-") and not line.startswith(("-e", "--editable"))
        for part in _NEXT_OPTION.split(line) if is_options else [line]:
            yield number, part


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line without its comment and with its continuations, and the number of its first part."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join("".join(parts).split()):
                yield number - len(parts) + 1, joined
            parts = []


def _included(manifest: Manifest, file: Path, name: str) -> Path:
    if "://" in name:
        raise ValueError(f"{name} is not fetched: only local files are included")
    path = file.parent / name.replace("\\", "/")
    if not manifest.admits(path):
        raise ValueError(f"the file {name!r} that it includes is outside the project, and is not read")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise ValueError(f"the file {name!r} that it includes is not there")
    return path


def _check_index(manifest: Manifest, file: Path, line: int, option: str, value: str, index: str) -> None:
    if not (address := index_address(value)):
        raise ValueError(f"{option} names no index")
    if option not in ("-f", "--find-links"):
        manifest.index_options.append(("--index-url" if option == "-i" else option, value))
    if address != index.rstrip("/"):
        manifest.report(file, line, f"{option} {value} is not followed: projects are looked up at the source's `url`")
        manifest.indexes[manifest.problems[-1]] = address


def _check_option(option: str, value: str) -> None:
    if option in ("-e", "--editable"):
        raise ValueError(f"{value!r} is installed from a folder or a repository, not from an index")
    if option not in _HARMLESS:
        raise ValueError(f"{option} is not an option of a requirements file")
