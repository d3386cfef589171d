"""What the rules know of a release, gathered from its entries."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from listwatch.ecosystems.difference import Predecessor
from listwatch.model.entry import Entry
from listwatch.model.names import extension_of, is_binary
from listwatch.text.purl import Purl

_SCRIPT_EXTENSIONS = frozenset(
    {"js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "py", "pyw", "sh", "bash", "ps1", "bat", "cmd", "vbs"}
)
_DECLARATIONS = (".d.ts", ".d.cts", ".d.mts")
#: A file in bin/ has no extension to tell its sort by. Launcher scripts are small, and executables seldom are.
_LARGEST_LAUNCHER = 64 * 1024
_COMMAND_GROUPS = ("bin", "console_scripts", "gui_scripts")
_INSTALLED_SCRIPT = re.compile(r"[^/]+\.data/(?:scripts|data/bin)/([^/]+)")
#: npm reads "user/repo" as a repository on GitHub, and "git@host:path" as one over SSH.
_NPM_ADDRESS = re.compile(
    r"(?:git(?:\+\w+)?|https?|ssh|github|gitlab|bitbucket|gist):|[^\s:/]+@[^\s:/]+:|\w[\w.-]*/", re.I
)
_OPERAND = r"""(?:"[^"]*"|'[^']*'|[a-z_.]+)"""
_COMPARISON = re.compile(rf"({_OPERAND})\s*(===?|[<>!~]=|[<>]|\bnot in\b|\bin\b)\s*({_OPERAND})")


@dataclass(frozen=True, slots=True)
class Dependency:
    #: The name under which the release asks for it.
    alias: str
    #: The package that is installed under that name.
    name: str
    spec: str
    #: Where it comes from, if not from the registry.
    address: str | None
    #: Whether an installer brings it in unasked.
    required: bool


@dataclass(frozen=True)
class ReleaseFacts:
    """One artefact of a version: a wheel, an sdist or an npm tarball."""

    purl: Purl
    #: The `release` entry.
    entry: Entry
    #: Empty where the files are unknown.
    files: list[Entry]
    hooks: list[Entry]
    dependencies: list[Dependency]
    commands: frozenset[str]

    @classmethod
    def from_entries(cls, purl: Purl, entries: Iterable[Entry]) -> "ReleaseFacts":
        kinds: dict[str, list[Entry]] = {"release": [], "file": [], "hook": [], "dependency": [], "entry_point": []}
        for entry in sorted(entries, key=lambda it: it.key):
            kinds.get(entry.kind, []).append(entry)
        commands = {it.name for it in kinds["entry_point"] if it.attrs.get("group") in _COMMAND_GROUPS}
        if purl.type == "pypi":
            commands.update(match[1] for it in kinds["file"] if (match := _INSTALLED_SCRIPT.fullmatch(it.key)))
        read = _python_dependency if purl.type == "pypi" else _npm_dependency
        [release, *_] = kinds["release"] or [Entry("release", str(purl), purl.file_name or purl.name)]
        dependencies = list(map(read, kinds["dependency"]))
        return cls(purl, release, kinds["file"], kinds["hook"], dependencies, frozenset(commands))

    @cached_property
    def scripts(self) -> list[Entry]:
        """The files that an interpreter runs."""
        return [file for file in self.files if file.size is not None and _is_script(file)]

    @cached_property
    def binaries(self) -> list[Entry]:
        return [file for file in self.files if is_binary(file.key) and not _is_script(file)]


@dataclass(frozen=True, slots=True)
class Lookup:
    """What the registry says of a dependency."""

    #: The release that an installer would take; None if it could not be read.
    release: ReleaseFacts | None = None
    first_published: datetime | None = None
    #: Why there is no release.
    problem: str = "it was not looked up"
    #: The registry failed to answer, so another try may tell more.
    may_pass: bool = False


@dataclass(frozen=True)
class Update:
    """A release, and what it is judged against."""

    new: ReleaseFacts
    #: None judges it against nothing, so that all it has is new.
    old: ReleaseFacts | None
    #: For each of `added_dependencies`, by name and spec.
    lookups: Mapping[tuple[str, str], Lookup] = field(default_factory=dict)
    #: Who published the releases before `old`, as far as is known.
    publishers: frozenset[str] = frozenset()
    #: Stands in for the time of publication where the registry gives none.
    seen_at: datetime | None = None

    @cached_property
    def earlier_files(self) -> dict[str, Entry]:
        """By the path of a file of the new release, what it was in the old one."""
        found = Predecessor(self.old.files if self.old else []).counterparts(self.new.files)
        return {new.key: old for new, old in zip(self.new.files, found, strict=True) if old}

    @cached_property
    def hook_pairs(self) -> list[tuple[Entry | None, Entry]]:
        """Each hook of the new release, after what it was in the old one."""
        found = Predecessor(self.old.hooks if self.old else []).counterparts(self.new.hooks)
        return list(zip(found, self.new.hooks, strict=True))

    @cached_property
    def added_dependencies(self) -> list[Dependency]:
        """The packages from the registry that installing the old release did not bring in."""
        known = {it.name for it in self.old.dependencies if it.required} if self.old else set()
        return [it for it in self.new.dependencies if it.required and not it.address and it.name not in known]


def _is_script(file: Entry) -> bool:
    if extension := extension_of(file.name):
        return extension in _SCRIPT_EXTENSIONS and not file.name.endswith(_DECLARATIONS)
    return is_binary(file.key) and (file.size or 0) <= _LARGEST_LAUNCHER


def _npm_dependency(entry: Entry) -> Dependency:
    # The key is "ALIAS@WANTED", and a scope puts another @ first.
    alias = entry.key[0] + entry.key[1:].partition("@")[0]
    spec = str(entry.attrs.get("range", ""))
    required = not (entry.attrs.get("type") == "peer" and entry.attrs.get("optional"))
    return Dependency(alias, entry.name, spec, spec if _NPM_ADDRESS.match(spec) else None, required)


def _python_dependency(entry: Entry) -> Dependency:
    required = _holds_without_extras(entry.attrs.get("marker", ""))
    return Dependency(entry.name, entry.name, entry.attrs.get("specifier", ""), entry.attrs.get("url"), required)


def _holds_without_extras(marker: str) -> bool:
    """Whether a marker can be true on some machine when no extra is asked for."""

    def compared(match: re.Match[str]) -> str:
        left, operator, right = match.groups()
        names_one = "extra" in (left, right) and operator in ("==", "===") and len(left) > 2 and len(right) > 2
        return "0" if names_one else "1"

    def truth(text: str) -> str:
        return "1" if any("0" not in alternative for alternative in text.split("or")) else "0"

    text, count = _COMPARISON.sub(compared, marker), 1
    while count:
        text, count = re.subn(r"\(([^()]*)\)", lambda match: truth(match[1]), text)
    return truth(text) == "1"
