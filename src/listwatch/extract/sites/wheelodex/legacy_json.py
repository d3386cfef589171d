"""The JSON that Wheelodex served until v2026.4.23."""

from collections.abc import Iterator
from typing import Any

from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.ecosystems.python.wheel import WheelContents, record_row, wheel_extraction
from listwatch.errors import NotRecognised
from listwatch.extract.sites.wheelodex.details import parse_bytes, release_from
from listwatch.model.page import Extraction


def read_legacy_json(document: Any) -> Extraction:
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
    fields = [*_fields(info.get("metadata") or {}), *_fields(info.get("wheel") or {})]
    entry_points = list(_entry_points(info.get("entry_points") or {}))
    return wheel_extraction(release, WheelContents(fields, files or None, entry_points, top_level, namespaces))


def _fields(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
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
