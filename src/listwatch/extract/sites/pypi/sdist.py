"""Listing a source archive, which is what gets built and installed where a version has no wheel."""

import bz2
import gzip
import hashlib
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, cast

from listwatch.ecosystems.python.building import BUILD_SCRIPTS, READ_FILES
from listwatch.errors import NotRecognised
from listwatch.text.sizes import format_size
from listwatch.text.strings import quote

_MEGABYTE = 1024**2
_LARGEST, _LARGEST_UNPACKED, _LARGEST_TEXT = 512 * _MEGABYTE, 2048 * _MEGABYTE, 16 * _MEGABYTE
_MOST_MEMBERS, _LONGEST_NAMES = 200_000, 32 * _MEGABYTE
_PIECE = 256 * 1024
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class _SdistMember(NamedTuple):
    name: str
    #: None for a link.
    stream: IO[bytes] | None


class Sdist:
    """A `BodyReader`. The archive waits in a temporary file until it is whole, and is then read as pip reads it."""

    def __init__(self) -> None:
        #: Size and SHA-256 by path, below the archive's one folder. A later file replaces an earlier one.
        self.files: dict[str, tuple[int, str]] = {}
        #: The contents of the `READ_FILES` that it has.
        self.bodies: dict[str, bytes] = {}
        #: Why installers might run another build script than the one listed, as the rest of a sentence about it.
        self.ambiguities: list[str] = []
        #: Why `files` is not whole, likewise.
        self.fault: str | None = None
        self.size = 0
        self.sha256 = hashlib.sha256()
        self._file = SpooledTemporaryFile(8 * _MEGABYTE)  # noqa: SIM115 (closed by `finish`)
        self._unpacked = 0

    def feed(self, data: bytes) -> bool:
        self.size += len(data)
        if self.size > _LARGEST:
            self.fault = f"is larger than {format_size(_LARGEST)}"
            return False
        self.sha256.update(data)
        self._file.write(data)
        return True

    def finish(self) -> bytes:
        with self._file:
            try:
                if self.fault is None:
                    self._list()
            except NotRecognised as error:
                self.fault = str(error)
            except _DAMAGE as error:
                self.fault = f"cannot be unpacked ({error or 'it ends too soon'})"
        return self.sha256.digest()

    @property
    def shows_its_end(self) -> bool:
        return self.fault is None or self.size > _LARGEST

    def _list(self) -> None:
        found: list[tuple[str, tuple[int, str] | None]] = []
        bodies, named = {}, 0
        for name, stream in _members(cast(IO[bytes], self._file)):
            path, named = posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/"), named + len(name)
            if len(found) >= _MOST_MEMBERS or named > _LONGEST_NAMES:
                raise NotRecognised(f"holds over {_MOST_MEMBERS:,} files, or {format_size(_LONGEST_NAMES)} of names")
            first_folder = (found[0][0] if found else path).partition("/")[0]
            body = bytearray() if path.removeprefix(f"{first_folder}/") in READ_FILES else None
            found.append((path, self._digest(stream, body) if stream else None))
            if body is not None:
                bodies[path] = bytes(body)
        # pip drops the first folder only if all lies within it.
        tops = {path.partition("/")[0] for path, _ in found}
        top = f"{min(tops)}/" if len(tops) == 1 and all("/" in path for path, _ in found) else ""
        for path, contents in found:
            self._add(path.removeprefix(top), contents, is_below_top=bool(top))
        self.bodies = {path.removeprefix(top): body for path, body in bodies.items()}

    def _add(self, path: str, contents: tuple[int, str] | None, *, is_below_top: bool) -> None:
        # Where the archive has no one folder, some installers would still enter a folder.
        place = path if is_below_top else path.partition("/")[2] or path
        is_build_file = place.casefold() in (*BUILD_SCRIPTS, "pyproject.toml")
        is_plain = contents is not None and path == place.casefold() and self.files.get(path, contents) == contents
        if is_build_file and not is_plain and not self.ambiguities:
            self.ambiguities.append(f"has {quote(path)} twice, as a link, or where only some would take it")
        if contents:
            self.files[path] = contents

    def _digest(self, stream: IO[bytes], body: bytearray | None) -> tuple[int, str]:
        digest, size = hashlib.sha256(), 0
        while piece := stream.read(_PIECE):
            digest.update(piece)
            size, self._unpacked = size + len(piece), self._unpacked + len(piece)
            if self._unpacked > _LARGEST_UNPACKED:
                raise _too_large()
            if body is not None:
                if size > _LARGEST_TEXT:
                    raise NotRecognised(f"has a file of metadata over {format_size(_LARGEST_TEXT)}")
                body += piece
        return size, digest.hexdigest()


class _Bounded(io.BufferedIOBase):
    """An unpacked stream under the limits. `tarfile` would read or skip whatever size a header claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= _MEGABYTE:
            raise NotRecognised("has a header of over a megabyte")
        if self.tell() > _LARGEST_UNPACKED:
            raise _too_large()
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if not self.tell() <= offset <= _LARGEST_UNPACKED:
            raise _too_large()
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()


def _too_large() -> NotRecognised:
    return NotRecognised(f"holds more than {format_size(_LARGEST_UNPACKED)}")


def _members(file: IO[bytes]) -> Iterator[_SdistMember]:
    file.seek(0)
    start = file.read(6)
    file.seek(0)
    if start.startswith(b"PK"):
        return _zip_members(file)
    for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
        if start.startswith(magic):
            return _tar_members(module.open(file))
    return _tar_members(file)


def _zip_members(file: IO[bytes]) -> Iterator[_SdistMember]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            # zipfile can bound what it unpacks for these two methods alone.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotRecognised("is packed by a method other than deflate")
            if not member.is_dir():
                with archive.open(member) as stream:
                    yield _SdistMember(member.filename, stream)


def _tar_members(stream: IO[bytes]) -> Iterator[_SdistMember]:
    with tarfile.open(fileobj=cast(IO[bytes], _Bounded(stream)), mode="r:") as archive:
        for count, member in enumerate(archive):
            if count > 2 * _MOST_MEMBERS:
                raise NotRecognised(f"holds over {_MOST_MEMBERS:,} files")
            if not member.isdir():
                yield _SdistMember(member.name, archive.extractfile(member) if member.isfile() else None)
