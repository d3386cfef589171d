"""A search result as an entry, the same from HTML and from JSON."""

import re

from listwatch.model.entry import Entry

_WITH_PORT = re.compile(r"\[(.*)\](?::[0-9]+)?|([^:]*):[0-9]+")


def hit_entry(host: str, directory: str, name: str) -> Entry:
    # Result pages show no port, so it can be no part of a file's identity.
    if match := _WITH_PORT.fullmatch(host):
        host = match[1] or match[2] or host
    host = host.lower()
    path = "/".join([*filter(None, directory.split("/")), name])
    return Entry("file", f"{host}/{path}", name, path, host=host)


def without_duplicates(entries: list[Entry]) -> list[Entry]:
    """One entry a key. Of rows that disagree the newest is kept, so that their order is no change."""
    kept: dict[str, Entry] = {}
    for entry in entries:
        known = kept.setdefault(entry.key, entry)
        if known is not entry and _age(entry) > _age(known):
            kept[entry.key] = entry
    return list(kept.values())


def _age(entry: Entry) -> tuple[float, str]:
    return entry.modified.timestamp() if entry.modified else float("-inf"), repr(entry)
