"""Results in the JSON answer. Public clients show `url`, `ip`, `host`, `filename` and `last-modified`; the other
keys are likely spellings, read when present."""

from contextlib import suppress
from typing import Any

from listwatch.errors import NotRecognised
from listwatch.extract.filesearch.hit import hit_entry
from listwatch.extract.shown_times import find_time
from listwatch.model.digests import parse_digest
from listwatch.model.entry import Entry
from listwatch.model.sizes import parse_size
from listwatch.model.urls import decode_path, host_of, resolve

_ATTRS = {
    "country": ("country", "country-name"),
    "network": ("network", "organization-name", "organization"),
    "mime": ("mime", "mime-type", "mimetype", "content-type"),
}


def read_answer(answer: Any) -> list[Entry]:
    if not isinstance(answer, dict) or "status" not in answer:
        raise NotRecognised("the JSON is not a search answer: it has no `status`")
    if answer["status"] != "success" or answer.get("error"):
        reason = next((answer[key] for key in ("error", "message", "reason") if answer.get(key)), answer["status"])
        raise NotRecognised(f"the search did not succeed: {ascii(reason)[:120]}")
    items = answer.get("data")
    if items is None and any(value and isinstance(value, list | dict) for value in answer.values()):
        raise NotRecognised("the answer has content, but no `data`")
    if not isinstance(items, list | None):
        raise NotRecognised("the answer's `data` is not a list")
    return [_entry(item) for item in items or []]


def _entry(item: Any) -> Entry:
    fields = {
        key.lower().replace("_", "-"): text
        for key, value in (item.items() if isinstance(item, dict) else ())
        if type(value) in (str, int, float) and (text := str(value).encode(errors="replace").decode().strip())
    }
    url = resolve("", fields.get("url", ""))
    host = fields.get("host") or (url and host_of(url)) or fields.get("ip")
    directory, name = _location(fields, url)
    if not host or not name or not fields.keys() & {"filename", "last-modified"}:
        raise NotRecognised(f"a result has no host and file name: {ascii(item)[:80]}")
    entry = hit_entry(host_of(host) or host, directory, name)
    entry.url = url
    with suppress(ValueError):
        entry.size, entry.size_slack = parse_size(fields.get("size", ""))
    with suppress(ValueError):
        entry.sha1 = parse_digest(fields.get("sha1", ""), "sha1")
    with suppress(ValueError):
        entry.sha256 = parse_digest(fields.get("sha256", ""), "sha256")
    # Not `last-updated`: by its name it moves whenever the engine looks again.
    if time := find_time(fields.get("last-modified", "")):
        entry.modified, entry.modified_slack = time.moment, time.slack
    for attr, keys in _ATTRS.items():
        if value := next((fields[key] for key in keys if key in fields), None):
            entry.attrs[attr] = value
    return entry


def _location(fields: dict[str, str], url: str | None) -> tuple[str, str]:
    """The directory and the name. A URL or a path may be the file's own, or its directory's."""
    folder, _, name = fields.get("filename", "").rpartition("/")
    written = "/" + fields["url"].partition("//")[2].partition("/")[2] if url else ""
    if name and written.endswith(f"/{name}"):
        # The name may hold a "#" or "?" that was never escaped.
        return decode_path(written.removesuffix(name)), name
    path = decode_path(written.partition("?")[0].partition("#")[0])
    path = path if path.strip("/") else fields.get("path") or fields.get("directory") or f"{folder}/"
    directory, _, last = path.rpartition("/")
    if not name or last == name or (url and last and path == decode_path(written) and "." in last):
        return directory, name or last
    return path, name
