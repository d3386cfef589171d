"""What the rules know of a release, gathered from its entries."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from listwatch.ecosystems import Ecosystem, ecosystem_of
from listwatch.ecosystems.contents import Dependency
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


@dataclass(frozen=True)
class ReleaseFacts:
    """One artefact of a version, such as one of its builds or its source archive."""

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
        ecosystem, ordered = ecosystem_of(purl.type), sorted(entries, key=lambda entry: entry.key)
        kinds: dict[str, list[Entry]] = defaultdict(list)
        for entry in ordered:
            kinds[entry.kind].append(entry)
        [release, *_] = kinds["release"] or [Entry("release", str(purl), purl.file_name or purl.name)]
        dependencies = [ecosystem.read_dependency(entry) for entry in kinds["dependency"]]
        commands = frozenset(ecosystem.command_names(ordered))
        return cls(purl, release, kinds["file"], kinds["hook"], dependencies, commands)

    @property
    def ecosystem(self) -> Ecosystem:
        return ecosystem_of(self.purl.type)

    @cached_property
    def by_path(self) -> dict[str, Entry]:
        return {file.key: file for file in self.files}

    def run_by(self, hook: Entry) -> list[Entry]:
        """The files that a hook runs, as far as they are known."""
        return [self.by_path[path] for path in self.ecosystem.hook_files(hook, self.by_path) if path in self.by_path]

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
    #: Who published the releases before `old`, as far as is known.
    publishers: frozenset[str] = frozenset()
    #: The release before `old`, where it is known and a rule needs it.
    older: ReleaseFacts | None = None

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
