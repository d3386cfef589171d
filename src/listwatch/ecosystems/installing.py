"""Installed files, and what `identify` needs to know about the package manager that put them there."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from listwatch.model.entry import Entry
from listwatch.text.purl import Purl

_EMPTY_DIGESTS = {hashlib.sha256().hexdigest(), hashlib.sha1(usedforsecurity=False).hexdigest()}
_LARGEST_TEXT = 16 * 1024**2


@dataclass(slots=True, eq=False)
class InputFile:
    """A file or a digest that `identify` is asked about."""

    #: The path as it is reported; None for a bare digest.
    shown: str | None
    #: Its size and digests. The key says where it lies among the other files, or is empty.
    entry: Entry
    #: Set for a file or a link on this machine. Only a file that was hashed has a size.
    local_path: str | None = None
    #: What else the reader should know: that it is a link, or why it was not read.
    note: str | None = None
    #: It stands for something that was deliberately not read, and that no release would hold.
    stray: bool = False
    _variants: tuple[str, ...] | None = field(default=None, init=False)

    @property
    def is_empty(self) -> bool:
        entry = self.entry
        digest = entry.sha256 or entry.sha1
        return digest in _EMPTY_DIGESTS if digest else entry.size == 0 and not entry.size_slack

    def variants(self) -> tuple[str, ...]:
        """The SHA-256 that a local text file would have with other line endings. The first call reads it again."""
        if self._variants is None:
            data = self.read(_LARGEST_TEXT) or b""
            unix = data.replace(b"\r\n", b"\n")
            texts = () if b"\0" in data else (unix, unix.replace(b"\n", b"\r\n"))
            self._variants = tuple(hashlib.sha256(text).hexdigest() for text in texts if len(text) != len(data))
        return self._variants

    def head(self, size: int) -> bytes:
        """The first bytes of a local file."""
        if self.local_path is None or self.entry.size is None:
            return b""
        try:
            with Path(self.local_path).open("rb") as file:
                return file.read(size)
        except OSError:
            return b""

    def read(self, limit: int) -> bytes | None:
        """Its contents, if it is a local file of at most `limit` bytes."""
        if self.local_path is None or self.entry.size is None or self.entry.size > limit:
            return None
        try:
            return Path(self.local_path).read_bytes()
        except OSError:
            return None


@dataclass(frozen=True, slots=True)
class Declaration:
    """The release that a manifest or a path says a file belongs to. It is a claim, and no evidence."""

    #: Without a version where only a path names the project.
    purl: Purl
    #: The key prefix of the directory that the release is said to be installed in.
    root: str
    #: Whether a package manager put the release there.
    is_installed: bool = True
    #: The name that it is installed under, if that is not its own.
    alias: str | None = None


class OwnFile(NamedTuple):
    """What came of checking a file at a place where an installer writes one of its own."""

    verdict: Literal["derived", "modified", "unknown", "unverified"]
    note: str
    #: For a link or a shim, the real path of the file that it runs.
    target: str | None = None


class Installer:
    """An installer that only unpacks. An instance serves one question, and may remember the manifests it has read."""

    #: The names of files that many unrelated releases have with the same contents.
    boilerplate_names: ClassVar[tuple[str, ...]] = ()

    def installed_at(self, root: str, path: str) -> list[str]:
        """Where a release's file may lie when the release is unpacked or installed at `root`; the likeliest is last."""
        return [root + path]

    def has_no_fixed_place(self, path: str) -> bool:
        return False

    def is_rewritten(self, path: str) -> bool:
        """Whether the installer replaces this file of a release with one of its own."""
        return False

    def by_products(self, root: str, entry: Entry) -> list[str]:
        """Where the installer may have written files for an entry: an entry point's launchers, or its own records."""
        return []

    def is_derived(self, file: InputFile, entry: Entry) -> bool:
        """Whether `file` is just what the installer makes of `entry`: a relocated script, or a plain launcher."""
        return False

    def source_of(self, key: str) -> str | None:
        """The file that the one at `key` was compiled from."""
        return None

    def check_compiled(self, sources: Mapping[InputFile, InputFile | None]) -> dict[InputFile, OwnFile]:
        """Whether each file is what its source compiles to. The source is the file at `source_of`, if there is one."""
        return dict.fromkeys(sources, OwnFile("unverified", "compiled code, which cannot be checked"))

    def is_cache(self, key: str) -> bool:
        """Whether the file at `key` is one that the runtime writes anew whenever it is missing or stale."""
        return False

    def replacement_packages(self, release: Sequence[Entry], path: str) -> set[str]:
        """The packages from which the install script of `release` may copy a file over its own at `path`."""
        return set()

    def declared_by(self, file: InputFile) -> Declaration | None:
        """The release whose manifest `file` is."""
        return None

    def owner(self, file: InputFile, key: str) -> Declaration | None:
        """The release to which a manifest gives the file at `key`, which is `file` or lies beside it."""
        return None

    def guess_owner(self, key: str) -> Declaration | None:
        """The project that the path alone suggests."""
        return None

    def claimed_by(self, file: InputFile) -> list[Purl]:
        """The releases that a file which no installer put there may be from, by what it says of itself."""
        return []

    def is_install_folder(self, key: str) -> bool:
        """Whether the file at `key` lies where only an installer puts files."""
        return False

    def check_own(self, file: InputFile) -> OwnFile | None:
        """For a local file that belongs to no release: whether it is as the installer or its environment makes it."""
        return None

    def linked(self, link: InputFile) -> Declaration | None:
        """The release that a link to a directory installs under the link's name."""
        return None

    def ships(self, file: InputFile) -> bool:
        """Whether a manifest is merely a file of another, installed release."""
        return False

    def may_be_bundled(self, manifest: InputFile) -> bool:
        """Whether the release may have come with another or with the environment, so that no lock names it."""
        return False

    def bundled_copy(self, manifest: InputFile, purl: Purl) -> list[Entry]:
        """The release as the environment's maker on this machine holds it, if it does."""
        return []

    def is_from_registry(self, manifest: InputFile) -> bool:
        """False if the installer recorded that it built the release from a folder or a repository."""
        return True

    def builds(self, manifest: InputFile) -> list[str]:
        """Globs that the name of the installed artefact fits; empty for any."""
        return []


def enclosing(key: str) -> Iterator[str]:
    """The directories above `key`, from the inside out, as far as one that packages are installed into."""
    while key := key.rpartition("/")[0]:
        yield key
        if key.endswith(("/node_modules", "/site-packages", "/dist-packages")):
            return


def text_of(path: str) -> str:
    """A path as the index spells it: bytes that are not UTF-8 become `\\xe9`."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")
