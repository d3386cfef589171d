"""A wheel's zip directory and .dist-info, read without fetching its other files."""

import csv
import io
import re
import struct
import zipfile
import zlib
from email.parser import HeaderParser
from email.policy import compat32

from listwatch.errors import NotRecognised
from listwatch.extract.pypi.ranges import SparseFile
from listwatch.extract.wheel.contents import Contents, File, member_path, record_row
from listwatch.model.purl import normalise_project
from listwatch.model.sizes import MAX_SIZE, format_size

_MEGABYTE = 1024**2
#: The files of .dist-info that are read, and the most that each may unpack to.
_LIMITS = {
    "RECORD": 64 * _MEGABYTE,
    "METADATA": 16 * _MEGABYTE,
    "WHEEL": _MEGABYTE,
    "entry_points.txt": 4 * _MEGABYTE,
    "top_level.txt": 4 * _MEGABYTE,
    "namespace_packages.txt": _MEGABYTE,
}
#: Room for a member's local header, whose exact length only the header itself tells.
_HEADER_ROOM = 1024
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, csv.Error, EOFError, OSError, RuntimeError, ValueError)


def read_archive(file: SparseFile, project: str) -> Contents:
    """Raises PartNeeded until `file` holds all that is needed."""
    file.fetch_end()
    try:
        with zipfile.ZipFile(file) as archive:
            members = {path: it for it in archive.infolist() if not (path := _path_of(it)).endswith("/")}
            folder = _dist_info(members, project)
            wanted = {name: members[f"{folder}/{name}"] for name in _LIMITS if f"{folder}/{name}" in members}
            for name, member in wanted.items():
                _check(member, _LIMITS[name])
            file.fetch_spans(
                (it.header_offset, it.header_offset + _HEADER_ROOM + it.compress_size) for it in wanted.values()
            )
            texts = {name: _text(archive, member) for name, member in wanted.items()}
        record = _record(texts.get("RECORD", ""))
    except _DAMAGE as error:
        raise NotRecognised(f"the file cannot be read as a wheel: {error or 'it ends too soon'}") from None
    return Contents(
        fields=_fields(texts.get("METADATA", "")) + _fields(texts.get("WHEEL", "")),
        files=[_file(path, it, record.get(path), path == f"{folder}/RECORD") for path, it in members.items()],
        entry_points=texts.get("entry_points.txt", "").splitlines(),
        top_level=texts.get("top_level.txt", "").split() or None,
        namespace_packages=texts.get("namespace_packages.txt", "").split() or None,
    )


def _path_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not name.isascii() and not member.flag_bits & _UTF8_FLAG:
        # Some tools write UTF-8 without saying so, and zipfile then reads it as code page 437.
        try:
            return member_path(name.encode("cp437").decode())
        except UnicodeError:
            pass
    return member_path(name)


def _dist_info(members: dict[str, zipfile.ZipInfo], project: str) -> str:
    folders = sorted(path.partition("/")[0] for path in members if re.fullmatch(r"[^/]+\.dist-info/METADATA", path))
    if len(folders) > 1:
        folders = [it for it in folders if normalise_project(re.split(r"-[0-9]", it)[0]) == project] or folders
    if len(folders) != 1:
        raise NotRecognised(f"the archive has {len(folders)} .dist-info folders with METADATA, and a wheel has one")
    return folders[0]


def _check(member: zipfile.ZipInfo, limit: int) -> None:
    if max(member.file_size, member.compress_size) > limit:
        raise NotRecognised(f"{member.filename} is larger than {format_size(limit)}, the most that is unpacked")
    # zipfile can bound what it unpacks for these two methods alone.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotRecognised(f"{member.filename} is packed by a method other than deflate")


def _text(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1).decode("utf-8-sig", "replace")


def _fields(text: str) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in HeaderParser(policy=compat32).parsestr(text).items()]


def _record(text: str) -> dict[str, File]:
    files = {}
    for row in csv.reader(io.StringIO(text, newline="")):
        if len(row) >= 3:
            # Some tools leave a path with commas unquoted.
            *path, digest, size = row
            file = record_row(",".join(path), [digest], int(size) if re.fullmatch(r" ?[0-9]{1,18} ?", size) else None)
            files[file.path] = file
    return files


def _file(path: str, member: zipfile.ZipInfo, row: File | None, is_record: bool) -> File:
    """The archive decides what is installed. RECORD adds the digest, unless its size shows it to be out of date."""
    if member.file_size > MAX_SIZE:
        raise NotRecognised(f"the archive gives an impossible size for {path[:200]!r}")
    if is_record:
        # RECORD's own row is blank by definition, and stays so in order that all sources agree on it.
        return File(path)
    if row is None or row.size not in (None, member.file_size):
        return File(path, size=member.file_size)
    return row._replace(size=member.file_size)
