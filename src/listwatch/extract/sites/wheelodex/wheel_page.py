"""A wheel's details as all forms of its page give them, and the two saved forms: copied text and the old JSON."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, record_row, wheel_extraction
from listwatch.errors import NotRecognised
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction
from listwatch.text.digests import parse_digest
from listwatch.text.times import parse_iso
from listwatch.text.urls import resolve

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


def release_from(details: Mapping[str, str]) -> Entry:
    """The release that the rows describe, by their labels in lower case."""
    if missing := [label for label in ("project", "filename", "size") if not details.get(label)]:
        raise NotRecognised(f"the wheel's details have no {missing[0].title()} row")
    purl = artefact_purl(details["filename"], details["project"]) or artefact_purl(details["filename"])
    if purl is None:
        raise NotRecognised(f"{details['filename'][:200]!r} is not the name of a wheel")
    md5, sha256, uploaded = (_given(details.get(label)) for label in ("md5", "sha256", "uploaded"))
    try:
        return release_entry(
            purl,
            size=parse_bytes(details["size"]),
            sha256=parse_digest(sha256, "sha256") if sha256 else None,
            modified=_upload_time(uploaded) if uploaded else None,
            url=resolve("", details.get("download", "")),
            attrs={"md5": parse_digest(md5, "md5")} if md5 else {},
        )
    except ValueError as error:
        raise NotRecognised(f"the wheel's details cannot be read: {error}") from None


def parse_bytes(text: str) -> int | None:
    """A size cell's value; None for the dash that stands for none."""
    if text == "—":
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise NotRecognised(f"{text[:80]!r} stands where a size in bytes should")
    return int(text)


def _given(text: str | None) -> str | None:
    return None if text in ("", "—", "None") else text


def _upload_time(text: str) -> datetime:
    """Wheelodex puts a space before the zone. Raises ValueError."""
    if moment := parse_iso(re.sub(r" (?=[+-])", "", text), whole_seconds=True):
        return moment
    raise ValueError(f"{text[:80]!r} is not a time")


def read_copied_text(text: str) -> Extraction:
    """A wheel's page as a browser copies it: no tags, and cells apart by spaces, tabs or line ends."""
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
    return wheel_extraction(release_from(details), contents).with_entries()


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


def read_legacy_json(document: Any) -> Extraction:
    """The JSON that Wheelodex served until v2026.4.23."""
    if not isinstance(document, dict) or not document:
        raise NotRecognised("the JSON is not Wheelodex's")
    try:
        return _wheel(document) if {"pypi", "data"} <= document.keys() else _project(document)
    except (AttributeError, KeyError, TypeError):
        raise NotRecognised("the JSON is not Wheelodex's description of a wheel or of a project") from None


def _project(versions: dict[str, Any]) -> Extraction:
    rows = [row for wheels in versions.values() for row in wheels]
    purls = [purl for row in rows if "has_data" in row and (purl := artefact_purl(_text(row["filename"])))]
    if not rows or len(purls) != len(rows):
        raise NotRecognised("the JSON is not Wheelodex's list of a project's wheels")
    return Extraction([release_entry(purl) for purl in dict.fromkeys(purls)], complete=False)


def _wheel(document: dict[str, Any]) -> Extraction:
    details = {label: str(value) for label, value in document["pypi"].items() if value is not None}
    release = release_from(details | {"download": details.get("url", "")})
    info = (document["data"] or {}).get("dist_info") or {}
    files = [
        record_row(
            _text(row["path"]),
            [f"{algorithm}={digest}" for algorithm, digest in row["digests"].items()],
            None if row["size"] is None else parse_bytes(str(row["size"])),
        )
        for row in info.get("record") or ()
    ]
    top_level, namespaces = (
        [_text(line) for line in info[name]] if info.get(name) else None for name in ("top_level", "namespace_packages")
    )
    fields = [*_json_fields(info.get("metadata") or {}), *_json_fields(info.get("wheel") or {})]
    entry_points = list(_entry_points(info.get("entry_points") or {}))
    contents = WheelContents(fields, files or None, entry_points, top_level, namespaces)
    return wheel_extraction(release, contents).with_entries()


def _json_fields(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if value is None or name in ("description", "BODY"):
                continue
            if name == "requires_dist":
                yield name, _requirement(value)
            elif name == "project_url":
                yield name, ", ".join(filter(None, (value["label"], value["url"])))
            else:
                yield name, str(value)


def _requirement(parts: dict[str, Any]) -> str:
    where = f"@ {parts['url']}" if parts["url"] else _text(parts["specifier"])
    return f"{_text(parts['name'])}[{','.join(parts['extras'])}] {where} ; {parts['marker'] or ''}"


def _entry_points(groups: dict[str, Any]) -> Iterator[str]:
    for group, points in groups.items():
        yield f"[{group}]"
        for name, point in points.items():
            target = ":".join(filter(None, (point["module"], point["attr"])))
            yield f"{name} = {target} [{','.join(point['extras'])}]"


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
