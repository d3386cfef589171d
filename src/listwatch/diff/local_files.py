"""Reading and hashing files and directories on this machine."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from listwatch.ecosystems import all_ecosystems
from listwatch.ecosystems.installing import InputFile, text_of
from listwatch.model.entry import file_entry

_PIECE = 1024**2


@dataclass(slots=True)
class LocalFiles:
    """What a reading found. A file's key is its real path."""

    files: list[InputFile] = field(default_factory=list)
    #: The links to directories that were read under their own names.
    links: list[InputFile] = field(default_factory=list)
    #: The directories that were read whole, so that a file can be missing from them: key prefix to shown prefix.
    directories: dict[str, str] = field(default_factory=dict)
    #: Key prefixes below them that were not read.
    unread: set[str] = field(default_factory=set)
    #: What could not be read.
    problems: list[str] = field(default_factory=list)

    def shown_if_read(self, key: str) -> str | None:
        """How a file at `key` would be reported, if the reading would have found one."""
        for end in range(len(key) - 1, -1, -1):
            if key[end] == "/":
                prefix = key[: end + 1]
                if prefix in self.unread:
                    return None
                if prefix in self.directories:
                    return self.directories[prefix] + key[end + 1 :]
        return None


async def read_local(paths: Sequence[Path], *, sha1: bool = False) -> LocalFiles:
    """Hash these files, and all below these directories. A link to a file is read; one to a directory is not."""
    reader = _FileReader(paths, sha1)
    try:
        return await asyncio.to_thread(reader.read)
    finally:
        reader.cancelled.set()


def contents_of(files: Mapping[str, InputFile]) -> dict[str, bytes]:
    """The contents of files that were hashed, under the same keys. One that can no longer be read is left out."""
    read = {key: file.read(file.entry.size or 0) for key, file in files.items()}
    return {key: data for key, data in read.items() if data is not None}


def existing_path(text: str | Path) -> Path | None:
    """The path that `text` names, if anything is there."""
    path = os.path.expanduser(text)  # noqa: PTH111 (Path raises for an unknown user)
    return Path(path) if os.path.lexists(path) else None


def _is_installed(path: str) -> bool:
    return any(ecosystem.installer().is_install_folder(text_of(path)) for ecosystem in all_ecosystems())


class _FileReader:
    def __init__(self, paths: Sequence[Path], sha1: bool) -> None:
        self.cancelled = Event()
        self._sha1 = sha1
        self._buffer = memoryview(bytearray(_PIECE))
        self._found = LocalFiles()
        self._seen: set[str] = set()
        # A named file keeps its own name even if it is a link, since the name places it in a release.
        self._roots = [
            (str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name), path) for path in paths
        ]

    def read(self) -> LocalFiles:
        for real, given in self._roots:
            if given.is_dir():
                shown = "" if given == Path() else text_of(str(given)).rstrip("/") + "/"
                self._found.directories[text_of(real).rstrip("/") + "/"] = shown
                self._walk(real, shown)
            else:
                self._add(real, text_of(str(given)), is_link=False)
        return self._found

    def _walk(self, root: str, root_shown: str) -> None:
        pending = [(root, root_shown)]
        while pending and not self.cancelled.is_set():
            directory, shown = pending.pop()
            try:
                with os.scandir(directory) as scanning:
                    children = [(it, it.is_dir(follow_symlinks=False), it.is_symlink()) for it in scanning]
            except OSError as error:
                self._found.unread.add(text_of(directory).rstrip("/") + "/")
                self._failed(directory, shown.rstrip("/") or ".", error)
                continue
            for child, is_directory, is_link in children:
                name = shown + text_of(child.name)
                if not is_directory:
                    self._add(child.path, name, is_link=is_link)
                elif child.name == ".git" and not _is_installed(child.path):
                    # Only the repository of the folder that was named is expected. Any other could hide files.
                    self._unhashed(child.path, name, "a git repository's own data; not read", stray=directory != root)
                else:
                    pending.append((child.path, name + "/"))

    def _add(self, path: str, shown: str, *, is_link: bool) -> None:
        if path in self._seen or self.cancelled.is_set():
            return
        try:
            note = f"a link to {text_of(str(Path(path).readlink()))}" if is_link else None
            if is_link and not Path(path).exists():
                self._unhashed(path, shown, f"{note}, which does not exist", stray=True)
            elif stat.S_ISREG(mode := os.stat(path).st_mode):  # noqa: PTH116 (a Path for each file is slow)
                self._hash(path, shown, note)
            elif not stat.S_ISDIR(mode):
                self._unhashed(path, shown, "not a regular file", stray=True)
            elif not any(Path(path).resolve().is_relative_to(root) for root, _ in self._roots):
                self._found.unread.add(text_of(path) + "/")
                self._unhashed(path, shown, f"{note}, a directory elsewhere; not followed", stray=True)
            else:
                self._seen.add(path)
                self._found.links.append(InputFile(shown, file_entry(text_of(path)), path, note))
        except OSError as error:
            self._failed(path, shown, error)

    def _hash(self, path: str, shown: str, note: str | None) -> None:
        digests = [hashlib.sha256(), *([hashlib.sha1(usedforsecurity=False)] if self._sha1 else [])]
        size = 0
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file is slow)
            while (count := file.readinto(self._buffer)) and not self.cancelled.is_set():
                size += count
                for digest in digests:
                    digest.update(self._buffer[:count])
        sha1 = digests[1].hexdigest() if self._sha1 else None
        entry = file_entry(text_of(path), size=size, sha256=digests[0].hexdigest(), sha1=sha1)
        self._keep(path, InputFile(shown, entry, path, note))

    def _failed(self, path: str, shown: str, error: OSError) -> None:
        reason = error.strerror or str(error)
        self._found.problems.append(f"cannot read {shown}: {reason}")
        self._unhashed(path, shown, f"not read: {reason}")

    def _unhashed(self, path: str, shown: str, note: str, *, stray: bool = False) -> None:
        self._keep(path, InputFile(shown, file_entry(text_of(path)), path if stray else None, note, stray))

    def _keep(self, path: str, file: InputFile) -> None:
        if path not in self._seen:
            self._seen.add(path)
            self._found.files.append(file)
