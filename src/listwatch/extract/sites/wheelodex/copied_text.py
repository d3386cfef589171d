"""A wheel's page as a browser copies it: no tags, and cells apart by spaces, tabs or line ends."""

import re

from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, record_row, wheel_extraction
from listwatch.errors import NotRecognised
from listwatch.extract.sites.wheelodex.details import parse_bytes, release_from
from listwatch.model.page import Extraction

_HEADINGS = frozenset(
    {"Wheel Details", "dist-info", "METADATA", "WHEEL", "RECORD", "top_level.txt", "entry_points.txt"}
    | {"namespace_packages.txt", "dependency_links.txt", "zip-safe", "not-zip-safe"}
)
_FOOTER = re.compile(r"Wheelodex v[0-9]\S*")
_NOTE = re.compile(r"\[(?:empty|No description|Description omitted;.*)\]")
_FIELD = re.compile(r"([A-Z][A-Za-z0-9-]*):(?:\s+(.*))?")
_DIGEST = re.compile(r"(?:md5|sha[0-9_]{1,5}|blake2[bs])=\S+|—")
_SIZE = re.compile(r"[0-9]+|—")
#: A row's path, digests and size may each have a line of their own.
_MOST_LINES_A_ROW = 4


def read_copied_text(text: str) -> Extraction:
    sections = _sections(text)
    if "Wheel Details" not in sections:
        raise NotRecognised('the text has no "Wheel Details"')
    details = {label.lower(): value.partition("\n")[0] for label, value in _fields(sections["Wheel Details"])}
    fields = _fields(sections.get("METADATA", [])) + _fields(sections.get("WHEEL", []))
    contents = WheelContents(
        fields=[(key, value.replace("[at]", "@") if key.endswith("Email") else value) for key, value in fields],
        files=_files(sections.get("RECORD", [])) or None,
        entry_points=sections.get("entry_points.txt", []),
        top_level=sections.get("top_level.txt") or None,
        namespace_packages=sections.get("namespace_packages.txt") or None,
    )
    return wheel_extraction(release_from(details), contents)


def _sections(text: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in (line.replace("\xa0", " ").strip() for line in text.splitlines()):
        if line in _HEADINGS and line not in sections:
            lines = sections[line] = []
        elif _FOOTER.fullmatch(line):
            lines = []
        elif line and not _NOTE.fullmatch(line):
            lines.append(line)
    return sections


def _fields(lines: list[str]) -> list[tuple[str, str]]:
    fields: list[tuple[str, list[str]]] = []
    for line in lines:
        if match := _FIELD.fullmatch(line):
            fields.append((match[1], [match[2]] if match[2] else []))
        elif fields:
            fields[-1][1].append(line)
    return [(key, "\n".join(parts)) for key, parts in fields]


def _files(lines: list[str]) -> list[WheelFile]:
    files: list[WheelFile] = []
    pending: list[str] = []
    for line in lines:
        pending.append(line)
        row = " ".join(pending)
        if row.split() == ["Path", "Digest", "Size"]:
            pending = []
        elif file := _file(row):
            files.append(file)
            pending = []
        elif len(pending) >= _MOST_LINES_A_ROW:
            break
    if pending:
        raise NotRecognised(f"a row of RECORD is not a path, a digest and a size: {pending[0][:120]!r}")
    return files


def _file(row: str) -> WheelFile | None:
    cells = row.rsplit(None, 2)
    if len(cells) != 3 or not _DIGEST.fullmatch(cells[1]) or not _SIZE.fullmatch(cells[2]):
        return None
    # A digest inside the path means that a row before this one lost a cell.
    if any(word != "—" and _DIGEST.fullmatch(word) for word in cells[0].split()):
        return None
    return record_row(cells[0], [cells[1]], parse_bytes(cells[2]))
