"""Listing a package's tarball while it arrives, as npm would unpack it.

`tarfile` is not used, since a hostile archive can show it other files than it shows npm: it stops at a bad header
where npm reads on, and weighs pax and GNU headers differently. It also cannot be fed piece by piece.
"""

import base64
import hashlib
import re
import zlib
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass

from listwatch.ecosystems.npm.package_json import SHRINKWRAP, is_package_json
from listwatch.extract.sites.npm.ambiguity import Ambiguities, strict_pax_fields
from listwatch.text.sizes import format_size
from listwatch.text.strings import quote

_BLOCK = 512
_GZIP = b"\x1f\x8b"
#: The most that is unpacked at a time.
_PIECE = 256 * 1024
#: npm ignores a larger pax or long-name header.
_MAX_EXTENSION = 1024**2
#: All that is kept in memory of the package.json files, and of the paths.
_MAX_MANIFESTS, _MAX_NAMES = 32 * 1024**2, 128 * 1024**2
_LEFT_OUT_NAMED = 20

_FILES, _LINKS, _DIRECTORY = "07", "12", "5"
#: The types of member that a pax header can describe, and the types that describe the next member.
_DESCRIBED, _EXTENSIONS = "01234567D", "xXgLNK"
_USUAL_TYPES = "0125xgLK"
_USTAR = b"ustar\x0000"
_AFTER_NUL = re.compile("\0[^\n\r\u2028\u2029]*")
_OCTAL = re.compile(rb"\s*\+?([0-7]+)")
_PLAIN_PATH = re.compile(r"(?:[\w@-][\w.@-]*+/)*[\w@-][\w.@-]*+", re.ASCII)
_ROOT = re.compile(r"(?:[/\\]|[A-Za-z]:)*")
#: From the weakest. npm checks only the strongest that `integrity` has.
_ALGORITHMS = ("sha1", "sha256", "sha384", "sha512")

#: A step of the parser: it is sent each further piece of the tar stream.
_Parsing = Generator[None, bytes, None]


class _Unreadable(Exception):
    """The rest of the archive is not read. The message continues a sentence about the tarball."""


@dataclass(slots=True)
class _Member:
    path: str
    type: str
    size: int


class Integrity:
    """Checks bytes against a Subresource Integrity string, or else against a SHA-1 in hex."""

    def __init__(self, integrity: str | None, sha1: str | None) -> None:
        given: dict[str, set[bytes]] = {}
        for word in (integrity or "").split():
            algorithm, _, digest = word.partition("?")[0].partition("-")
            if algorithm in _ALGORITHMS:
                given.setdefault(algorithm, set())
                with suppress(ValueError):
                    given[algorithm].add(base64.b64decode(digest + "=="))
        if sha1 and not given:
            given["sha1"] = {bytes.fromhex(sha1)}
        algorithm = max(given, key=_ALGORITHMS.index, default="sha256")
        self._expected = given.get(algorithm)
        self.hash = hashlib.new(algorithm)

    @property
    def holds(self) -> bool | None:
        """None if there was nothing to check against."""
        return None if self._expected is None else self.hash.digest() in self._expected


class Tarball:
    """A `BodyReader` that keeps each file's size and digest, and the text of each package.json and of a shrinkwrap."""

    def __init__(self, integrity: Integrity, max_size: int, max_files: int) -> None:
        #: Size and SHA-256 by path. As on disk, a later file replaces an earlier one.
        self.files: dict[str, tuple[int, str]] = {}
        self.manifests: dict[str, bytes] = {}
        #: The first of the members that npm does not unpack: links, devices, and paths that lead outside.
        self.left_out: list[str] = []
        self.members = 0
        self.ambiguities = Ambiguities()
        #: Why `files` is not whole, as the rest of a sentence about the tarball.
        self.fault: str | None = None
        #: A cap was passed, so the rest was not even downloaded.
        self.is_abandoned = False
        self.integrity = integrity
        self._max_size, self._max_files = max_size, max_files
        self._received = self._unpacked = self._kept = self._named = 0
        self._pending = b""
        self._gzip: zlib._Decompress | None = None
        self._is_plain = self._has_ended = self._is_within_member = False
        self._data, self._at = b"", 0
        self._parser = self._parse()
        next(self._parser)

    def feed(self, data: bytes) -> bool:
        self.integrity.hash.update(data)
        self._received += len(data)
        try:
            if self._received > self._max_size:
                raise self._too_large()
            if self.fault is None:
                self._decompress(data)
        except zlib.error:
            self.fault = "is damaged: it cannot be decompressed"
        except _Unreadable as error:
            self.fault, self.is_abandoned = str(error), True
        return not self.is_abandoned

    def finish(self) -> bytes:
        if self.fault is None and (self._is_within_member or (self._gzip and not self._gzip.eof)):
            self.fault = "is cut short"
        self._parser.close()
        return self.integrity.hash.digest()

    @property
    def shows_its_end(self) -> bool:
        return self.is_abandoned or (self._gzip.eof if self._gzip else self._has_ended)

    def _decompress(self, data: bytes) -> None:
        data, self._pending = self._pending + data, b""
        while data and not self._is_plain:
            if self._gzip is None or self._gzip.eof:
                if len(data) < len(_GZIP):
                    self._pending = data
                    return
                if data.startswith(_GZIP):
                    self._gzip = zlib.decompressobj(16 + zlib.MAX_WBITS)
                elif self._gzip:
                    # Whatever else follows a gzip stream is ignored, with all after it.
                    self._pending = b"\0\0"
                    return
                else:
                    self._is_plain = True
                    break
            self._unpack(piece := self._gzip.decompress(data, _PIECE))
            while len(piece) == _PIECE and not self._gzip.eof:
                self._unpack(piece := self._gzip.decompress(self._gzip.unconsumed_tail, _PIECE))
            data = self._gzip.unused_data
        self._unpack(data)

    def _unpack(self, piece: bytes) -> None:
        self._unpacked += len(piece)
        if self._unpacked > self._max_size:
            raise self._too_large()
        if piece:
            self._parser.send(piece)

    def _too_large(self) -> _Unreadable:
        return _Unreadable(f"holds more than max_unpacked_size ({format_size(self._max_size)})")

    def _parse(self) -> _Parsing:
        extended: dict[str, str] = {}
        everywhere: dict[str, str] = {}
        empty_blocks = headers = 0
        while True:
            while len(self._data) - self._at < _BLOCK:
                self._data, self._at = self._data[self._at :] + (yield), 0
            block = self._data[self._at : self._at + _BLOCK]
            self._at += _BLOCK
            if _is_empty(block):
                empty_blocks += 1
                self._has_ended = self._has_ended or empty_blocks >= 2
                continue
            if empty_blocks and _has_checksum(block):
                self.ambiguities.note("has members after an empty block, at which some stop")
            if self._has_ended:
                continue
            empty_blocks, headers = 0, headers + 1
            # A file may have a pax header, a long name and a directory to itself. Bad headers count, as they take time.
            if headers > 4 * self._max_files + 100:
                raise self._too_many()
            if (member := self._read_header(block, extended, everywhere)) is None:
                continue
            self._is_within_member = True
            if member.type in _EXTENSIONS:
                yield from self._read_extension(member, extended, everywhere)
            else:
                extended = {}
                yield from self._read_member(member)
            self._is_within_member = False

    def _read_header(self, block: bytes, extended: dict[str, str], everywhere: dict[str, str]) -> _Member | None:
        member = _parse_header(block, extended, everywhere)
        if member is None:
            self.ambiguities.note("has a malformed header, which npm passes over")
        elif member.size != (_number(block[124:136]) or 0) or (member.size and member.type in _LINKS):
            self.ambiguities.note(f"gives {quote(member.path)} two sizes")
        elif member.type not in _USUAL_TYPES or (block[345] >= ord("A") and block[257:265] != _USTAR):
            self.ambiguities.note(f"has an unusual header for {quote(member.path)}")
        return member

    def _read_extension(self, member: _Member, extended: dict[str, str], everywhere: dict[str, str]) -> _Parsing:
        # npm goes by an earlier pax header's size to decide what to do with this one, and by its own to do it.
        size = int(everywhere.get("size") or extended.get("size") or member.size)
        if (extended and member.type != "K") or size > _MAX_EXTENSION:
            self.ambiguities.note("has two extended headers for one member, or a huge one")
        if size > _MAX_EXTENSION:
            yield from self._read_body(member.size)
        elif size:
            self._count_names(member.size)
            yield from self._read_body(member.size, keep=(body := bytearray()))
            text = body.decode(errors="replace")
            if member.type in "LN":
                extended["path"] = _AFTER_NUL.sub("", text, 1)
            elif member.type != "K":
                fields = _pax_fields(text)
                (everywhere if member.type == "g" else extended).update(fields)
                is_usual = fields == strict_pax_fields(bytes(body)) and not (fields and member.type == "g")
                if not is_usual and (b"path" in body or b"size" in body):
                    self.ambiguities.note("has a pax header that can be read in two ways")

    def _read_member(self, member: _Member) -> _Parsing:
        self.members += 1
        path = _unpacked_path(member.path) if member.type in _FILES else None
        self._count_names(len(member.path))
        is_kept = path is not None and (path == SHRINKWRAP or is_package_json(path))
        digest, body = hashlib.sha256(), bytearray() if is_kept else None
        if is_kept:
            self._kept += member.size
            if self._kept > _MAX_MANIFESTS:
                raise _Unreadable(f"has more than {format_size(_MAX_MANIFESTS)} of package.json files")
        yield from self._read_body(member.size, digest, body)
        if member.type == _DIRECTORY:
            return
        sha256 = digest.hexdigest()
        if not (path and member.path == f"package/{path}" and _PLAIN_PATH.fullmatch(path)):
            self.ambiguities.add_irregular(member.path, sha256 if member.type in _FILES else None)
        if path is None:
            if len(self.left_out) < _LEFT_OUT_NAMED:
                self.left_out.append(member.path[:200])
            return
        self.files[path] = member.size, sha256
        self.ambiguities.add_file(path, sha256)
        if body is not None:
            self.manifests[path] = bytes(body)
        if len(self.files) > self._max_files:
            raise self._too_many()

    def _read_body(self, size: int, digest: "hashlib._Hash | None" = None, keep: bytearray | None = None) -> _Parsing:
        padding = -size % _BLOCK
        while size or padding:
            if self._at == len(self._data):
                self._data, self._at = (yield), 0
            available = len(self._data) - self._at
            taken = min(size, available)
            piece = self._data[self._at : self._at + taken]
            if digest:
                digest.update(piece)
            if keep is not None:
                keep += piece
            skipped = min(padding, available - taken)
            size, padding, self._at = size - taken, padding - skipped, self._at + taken + skipped

    def _count_names(self, size: int) -> None:
        self._named += size
        if self._named > _MAX_NAMES:
            raise _Unreadable(f"has more than {format_size(_MAX_NAMES)} of file names")

    def _too_many(self) -> _Unreadable:
        return _Unreadable(f"holds more than max_files ({self._max_files:,})")


def _is_empty(block: bytes) -> bool:
    return not block[0] and not any(block[:148]) and not any(block[156:]) and _number(block[148:156]) is None


def _has_checksum(block: bytes) -> bool:
    return _number(block[148:156]) == _byte_sum(block[:148] + b" " * 8 + block[156:256]) + _byte_sum(block[256:])


def _parse_header(block: bytes, extended: dict[str, str], everywhere: dict[str, str]) -> _Member | None:
    """None for a header that npm passes over, to read the next block as one."""
    if not _has_checksum(block):
        return None
    kind, path, size = chr(block[156] or ord("0")), _text(block[:100]), _number(block[124:136]) or 0
    if kind in _DESCRIBED:
        path = extended.get("path", path)
        size = int(extended.get("size") or everywhere.get("size") or size)
    if kind == _DIRECTORY or (kind == "0" and path.endswith("/")):
        kind, size = _DIRECTORY, 0
    if block[257:265] == _USTAR and (block[345] or block[475]):
        path = f"{_text(block[345:500] if block[475] else block[345:475])}/{path}"
    has_target = bool(block[157])
    if not path or (kind not in "xg" and has_target != (kind in _LINKS)):
        return None
    return _Member(path if kind in _EXTENSIONS else extended.get("path", path), kind, size)


def _byte_sum(data: bytes) -> int:
    """`sum` of up to 256 bytes, at a fifth of its cost: the lower half of an Adler-32 is their sum, modulo 65,521."""
    return zlib.adler32(data, 0) & 0xFFFF


def _text(field: bytes) -> str:
    if 0 not in (text := field.rstrip(b"\0")):
        return text.decode(errors="replace")
    return _AFTER_NUL.sub("", field.decode(errors="replace"), 1)


def _number(field: bytes) -> int | None:
    if field[0] == 0x80:
        return int.from_bytes(field[1:])
    match = _OCTAL.match(field)
    return int(match[1], 8) if match else None


def _pax_fields(text: str) -> dict[str, str]:
    """`path` and `size`. npm splits at line ends, and takes a line only if it gives its own length."""
    fields = {}
    for line in text.split("\n"):
        length, _, record = line.partition(" ")
        name, _, value = record.partition("=")
        is_usable = name == "path" or (name == "size" and re.fullmatch("[0-9]{1,18}", value))
        if is_usable and length == str(len(line.encode()) + 1):
            fields[name] = _AFTER_NUL.sub("", value, 1)
    return fields


def _unpacked_path(name: str) -> str | None:
    """Where a file lands in the package's folder. The first part is dropped, whatever it is called."""
    path = name.partition("/")[2]
    if _PLAIN_PATH.fullmatch(path):
        return path
    if root := _ROOT.match(path):
        path = path[root.end() :]
    if ".." in path and ".." in path.replace("\\", "/").split("/"):
        return None
    return "/".join([part for part in path.split("/") if part not in ("", ".")]) or None
