"""Entries and changes in words. The text holds crawled names as they are: escape it for wherever it is shown."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from listwatch.model.entry import STALE, Change, Entry, is_package_status
from listwatch.text.purl import REPOSITORY_TYPES, parse_purl
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted

_NOUNS = {
    "dir": ("directory", "directories"),
    "dependency": ("dependency", "dependencies"),
    "entry_point": ("entry point", "entry points"),
    "binary": ("binary", "binaries"),
}
#: The purls whose vendor is left out, since all of a source's packages have the same.
_IN_REPOSITORY = tuple(f"pkg:{purl_type}/" for purl_type in REPOSITORY_TYPES)
_DIGEST_SHOWN = 12
_VALUE_SHOWN = 80
_ITEMS_SHOWN = 5


def release_parts(listing: str) -> tuple[str, str, str]:
    """The project, version and file name in a release's purl; the last two may be empty."""
    if listing.startswith(_IN_REPOSITORY):
        purl = parse_purl(listing)
        return purl.name.rpartition("/")[2], purl.full_version, ""
    package, _, file_name = listing.partition("?file_name=")
    project, _, version = package.partition("/")[2].partition("@")
    return unquote(project), unquote(version), unquote(file_name)


def listing_label(entry: Entry) -> str:
    """Where an entry is within its source: "requests 2.32.4", a followed link, or nothing."""
    return " ".join(release_parts(entry.listing)[:2]).strip() if entry.package else entry.listing


def build_label(entry: Entry) -> str:
    """What tells a repository's builds of one version apart, such as "amd64, testing"; empty for any other entry."""
    if not entry.listing.startswith(_IN_REPOSITORY):
        return ""
    purl = parse_purl(entry.listing)
    return ", ".join(filter(None, (purl.arch, purl.distro)))


def entry_label(entry: Entry) -> str:
    """What tells an entry apart within its listing."""
    if entry.kind == "release":
        return entry.name
    if entry.kind == "dir":
        return f"{entry.key}/"
    if is_package_status(entry):
        return f"{' '.join(release_parts(entry.key)[:2]).strip()} ({entry.name})"
    if entry.kind == "symbol":
        signature = entry.attrs.get("signature")
        if isinstance(signature, str) and entry.name in signature:
            return signature
        short_name = entry.name.rpartition("::")[2]
        if isinstance(signature, str) and f"{short_name}(" in (tight := signature.replace(" (", "(")):
            return entry.name + tight[tight.index(f"{short_name}(") + len(short_name) :]
        return entry.name
    if entry.kind in ("dependency", "entry_point") or entry.path:
        return entry.key
    return entry.name


def size_label(entry: Entry) -> str:
    """A size for people, with ~ where the page rounds it."""
    return "" if entry.size is None else ("~" if entry.size_slack else "") + format_size(entry.size)


def wheel_tags(listing: str) -> str:
    """The tags that tell the wheels of one version apart; empty for any other listing."""
    file_name = release_parts(listing)[2]
    return file_name.removesuffix(".whl").split("-", 2)[-1] if file_name.endswith(".whl") else ""


def kinds_label(kinds: Counter[str]) -> str:
    """Counts by kind, most first: "12 files, 1 dependency"."""
    ordered = sorted(kinds.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(counted(number, *_NOUNS.get(kind, (kind,))) for kind, number in ordered)


def what_changed(change: Change) -> str:
    """Old values beside new: "size 1.2 KB → 1.3 KB, sha256 0a1b2c3d4e5f → 9f8e7d6c5b4a"."""
    before = dict(change.before or {})
    old_attrs, now = before.pop("attrs", None) or {}, change.entry.to_json()
    phrases = [_phrase(name, old, now.get(name)) for name, old in before.items() if name != "size_exact"]
    phrases += [_phrase(name, old, change.entry.attrs.get(name), is_attr=True) for name, old in old_attrs.items()]
    if phrases and STALE in change.entry.attrs:
        phrases.append("but its listed checksum did not change")
    return ", ".join(phrases)


def growth(before: Entry | None, after: Entry | None, about: str = "~") -> str:
    """How much larger a file became; empty where that is nothing or unknown."""
    sides = [side for side in (before, after) if side]
    if any(side.kind != "file" or side.size is None for side in sides):
        return ""
    old, new = ((side.size or 0) if side else 0 for side in (before, after))
    return signed_size(new - old, all(side.size_exact for side in sides), about)


def signed_size(size: int, is_exact: bool, about: str = "~") -> str:
    """A difference in size with its sign, after `about` if it rests on rounded sizes. Zero is empty."""
    return f"{'' if is_exact else about}{'+' if size > 0 else ''}{format_size(size)}" if size else ""


def list_difference(old: list[Any], new: list[Any], spell: Callable[[Any], str]) -> tuple[list[str], list[str]]:
    """The items that a list lost and those that it gained, each spelled once and in the list's order."""
    had, has = dict.fromkeys(map(spell, old)), dict.fromkeys(map(spell, new))
    return [it for it in had if it not in has], [it for it in has if it not in had]


def _phrase(name: str, old: Any, new: Any, *, is_attr: bool = False) -> str:
    if isinstance(old, list) and isinstance(new, list):
        lost, gained = list_difference(old, new, value_text)
        items = [f"+{_cut(it)}" for it in gained] + [f"-{_cut(it)}" for it in lost]
        more = f" and {len(items) - _ITEMS_SHOWN:,} more" if len(items) > _ITEMS_SHOWN else ""
        if items:
            return f"{name} {' '.join(items[:_ITEMS_SHOWN])}{more}"
    was, now = value_text(old), value_text(new)
    if name == "size" and not is_attr:
        was, now = (value_text(None) if it is None else format_size(it) for it in (old, new))
        if was == now and old is not None:
            was, now = f"{old:,} B", f"{new:,} B"
    elif name in ("sha256", "sha1", "md5") and was[:_DIGEST_SHOWN] != now[:_DIGEST_SHOWN]:
        was, now = was[:_DIGEST_SHOWN], now[:_DIGEST_SHOWN]
    elif max(len(was), len(now)) > _VALUE_SHOWN:
        # Cut where they still agree, or both sides could read the same.
        same = next((n for n, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), min(len(was), len(now)))
        if (start := same - _VALUE_SHOWN // 4) > 0:
            was, now = "…" + was[start:], "…" + now[start:]
    return f"{name} {_cut(was)} → {_cut(now)}"


def value_text(value: Any) -> str:
    if value is None:
        return "unknown"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    return text if len(text) <= _VALUE_SHOWN else text[: _VALUE_SHOWN - 1] + "…"


def contents(entry: Entry) -> str:
    """A file's size and the start of its digest, as far as they are known."""
    size = None if entry.size is None else format_size(entry.size)
    digest = f"sha256 {entry.sha256[:12]}" if entry.sha256 else f"sha1 {entry.sha1[:12]}" if entry.sha1 else None
    return f"{size} ({digest})" if size and digest else size or digest or "unknown contents"
