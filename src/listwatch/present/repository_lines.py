"""The lines for what one crawl found of one package in an apt or RPM repository: an update is one line."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from listwatch.model.entry import REPLACED_BY, Change
from listwatch.present.timeline import Bundle, Line, Previous, total_of
from listwatch.present.wording import kinds_label, release_parts


def repository_lines(group: list[Bundle], previous: Previous) -> list[Line]:
    """A line for each version that came, with those that it replaced, and one for each other version that went."""
    releases = [change for change, _ in group if change.entry.kind == "release"]
    added = [_version(change) for change in releases if change.type == "added"]
    successors = {it.entry.listing: new for it in releases if (new := it.entry.attrs.get(REPLACED_BY)) in added}
    # apt lists files by package, and not by version.
    versionless = ("added", added[-1]) if added else ("removed", _version(releases[0])) if releases else ("", "")
    parts = defaultdict[tuple[str, str], list[Bundle]](list)
    for change, count in group:
        key = (change.type, _version(change))
        if change.entry.listing in successors:
            key = ("added", successors[change.entry.listing])
        parts[key if key[1] else versionless].append((change, count))
    return [_line(part, previous) for part in parts.values()]


def _line(part: list[Bundle], previous: Previous) -> Line:
    releases = [change for change, _ in part if change.entry.kind == "release"]
    came = [change for change in releases if change.type == "added"]
    went = [change for change in releases if change.type == "removed"]
    first = (came or went or [part[0][0]])[0]
    name, version, _ = release_parts(first.entry.listing)
    phrases = [_joined(change.entry.attrs.get("arch", "") for change in came or went)]
    if came:
        compared = (previous.get((change.entry.source, change.entry.listing)) for change in came)
        earlier = _joined(map(_version, went)) or _joined(release_parts(it)[1] for it in compared if it)
        version = f"{earlier} → {version}" if earlier else version
    elif successor := _joined(change.entry.attrs.get(REPLACED_BY, "") for change in went):
        phrases.append(f"replaced by {successor}")
    if came or not went:
        phrases += _contents(part, has_release=bool(came))
    return Line(first, f"{name} {version}".strip(), "; ".join(filter(None, phrases)), total_of(part), "update")


def _contents(part: list[Bundle], *, has_release: bool) -> list[str]:
    """What is new in a build, against the version before if there is one, and which of apt's paths came or went."""
    new, counts = Counter[str](), {"added": Counter[str](), "removed": Counter[str]()}
    for change, count in part:
        kind = change.entry.kind
        if kind == "release":
            continue
        if not (has_release and _version(change)):
            counts[change.type][kind] += count
        elif change.type == "added" and change.delta in ("new", None):
            new[kind] += count
    phrases = [f"{kinds_label(kinds)} {verb}" for verb, kinds in counts.items() if kinds]
    return [f"{kinds_label(new)} new", *phrases] if new else phrases


def _version(change: Change) -> str:
    return release_parts(change.entry.listing)[1]


def _joined(texts: Iterable[str]) -> str:
    return ", ".join(sorted(set(filter(None, texts))))
