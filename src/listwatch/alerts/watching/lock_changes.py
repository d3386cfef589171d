"""A watched lock file that changes: what is kept of it, and having each change reviewed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.source import LockedRelease, WatchedSource
from listwatch.alerts.watching.tasks import Attempt
from listwatch.alerts.withdrawals import GONE
from listwatch.ecosystems.manifest import BundledIn, LockedFile, Manifest, Pin, without_secrets
from listwatch.ecosystems.releases import is_pinned_by
from listwatch.model.alert import Reason
from listwatch.store.alerts.pending import Pending, new_pending
from listwatch.store.alerts.pins import StoredPin
from listwatch.text.purl import parse_purl, project_of

#: By project, the JSON form of each of its pins. This is part of the storage format.
Lock = dict[str, list[dict[str, Any]]]


def lock_of(manifest: Manifest, earlier: Lock | None) -> Lock:
    """The file as it is stored. While part of it cannot be read, what it no longer shows may still be in it."""
    pins = defaultdict(list)
    for pin in manifest.pins:
        pins[str(pin.purl.project)].append(_to_text(_without_secrets(pin)))
    lock = {project: [json.loads(text) for text in sorted(set(texts))] for project, texts in pins.items()}
    return {**earlier, **lock} if earlier and manifest.unread else lock


def changes_between(earlier: Lock, lock: Lock) -> list[Pending]:
    """A task for each project whose pins differ."""
    return [
        new_pending(project, json.dumps({"lock": [earlier.get(project, []), lock.get(project, [])]}))
        for project in sorted(earlier.keys() | lock.keys())
        if earlier.get(project) != lock.get(project)
    ]


def changes_since_upgrade(
    inherited: Mapping[str, Sequence[StoredPin]], pins: Collection[str], lock: Lock
) -> list[Pending]:
    """As `changes_between`, where all that is known of the earlier lock is the pins `inherited` from format 2.

    That kept only the pins that the registry listed. So a pin that replaces none may be old, and its task says so.
    """
    tasks = []
    for project in sorted(lock.keys() & set(map(project_of, pins))):
        had = [pin.package for pin in inherited.get(project, ())]
        now = [_to_pin(fields) for fields in lock[project]]
        new = [pin for pin in now if not pin.origin and not any(is_pinned_by(it, str(pin.purl)) for it in had)]
        if all(pin.bundled_in for pin in new):
            continue
        kept = [pin for pin in now if pin not in new]
        left = [release for release in had if not any(is_pinned_by(release, str(pin.purl)) for pin in kept)]
        # Where a release came from is not known, so it is taken to be where its successor comes from.
        places = tuple(LockedFile(url=file.url) for file in new[0].files)
        replaced = [replace(new[0], version=parse_purl(it).version or "", files=places) for it in left]
        task = {"lock": [list(map(_to_json, kept + replaced)), lock[project]], "may_be_old": not replaced}
        tasks.append(new_pending(project, json.dumps(task)))
    return tasks


def for_another_source(task: Pending) -> tuple[Pending, list[str]]:
    """A change to a lock as one of versions alone, which any registry can judge; and the releases that it brings in."""
    fields = json.loads(task.task)
    base, new = (
        [Pin(pin.type, pin.name, pin.version) for pin in map(_to_pin, side) if not pin.origin]
        for side in fields["lock"]
    )
    text = json.dumps(fields | {"lock": [list(map(_to_json, base)), list(map(_to_json, new))]})
    return replace(task, task=text), [str(pin.purl) for pin in new if pin not in base]


async def review_changes(source: WatchedSource, lock: Lock, tasks: Iterable[Pending]) -> list[Attempt]:
    """Try those of the tasks that are changes to the lock. The rest of `lock` is their background."""
    rounds: list[dict[str, Pending]] = []
    for task in tasks:
        if "lock" in json.loads(task.task):
            # A project that changed again before it could be judged has several tasks, and a review takes one.
            if all(task.subject in taken for taken in rounds):
                rounds.append({})
            next(taken for taken in rounds if task.subject not in taken)[task.subject] = task
    return [attempt for taken in rounds for attempt in await _review(source, lock, taken)]


async def _review(source: WatchedSource, lock: Lock, tasks: Mapping[str, Pending]) -> list[Attempt]:
    base, new = dict(lock), dict(lock)
    for project, task in tasks.items():
        base[project], new[project] = json.loads(task.task)["lock"]
    attempts = {project: Attempt(task) for project, task in sorted(tasks.items())}
    for release in await source.review(_pins(base, source), _pins(new, source)):
        if attempt := attempts.get(project_of(release.package)):
            is_gone = any((reason.rule, reason.subject) == ("withdrawn", GONE) for reason in release.reasons)
            if (is_gone or release.is_absent) and json.loads(attempt.task.task).get("may_be_old"):
                continue
            attempt.observations += _observations(release, source.name)
            if is_gone:
                attempt.abandoned.add(release.package)
            problems = [*release.problems, *(reason.text for reason in release.reasons if reason.provisional)]
            if problems:
                attempt.problems[release.package] = without_secrets(problems[0])
    return list(attempts.values())


def _observations(release: LockedRelease, source: str) -> list[Observation]:
    withdrawals = [reason for reason in release.reasons if reason.rule == "withdrawn"]
    others = [_naming_lock(reason, source) for reason in release.reasons if reason.rule != "withdrawn"]
    if release.problems:
        others = [replace(reason, provisional=True) for reason in others]
    return [
        Observation(release.package, "release", 0, others, release.previous),
        Observation(release.package, "withdrawn", 0, withdrawals),
    ]


def _naming_lock(reason: Reason, source: str) -> Reason:
    """An alert affects every source that lists the package, but a fault in a lock is in that one lock."""
    if reason.rule not in ("lock-mismatch", "registry-changed"):
        return reason
    return replace(reason, text=f"{reason.text} (in the lock of {source})")


def _pins(lock: Lock, source: WatchedSource) -> Sequence[Pin]:
    pins = (_to_pin(fields) for own in lock.values() for fields in own)
    return [pin for pin in pins if not source.skips(pin.name)]


def _to_text(pin: Pin) -> str:
    return json.dumps(asdict(pin), default=sorted, sort_keys=True)


def _to_json(pin: Pin) -> Any:
    return json.loads(_to_text(pin))


def _to_pin(fields: Mapping[str, Any]) -> Pin:
    pin = Pin(**fields)
    files = tuple(LockedFile(frozenset(digests), *rest) for digests, *rest in fields["files"])
    return replace(pin, files=files, bundled_in=fields["bundled_in"] and BundledIn(*fields["bundled_in"]))


def _without_secrets(pin: Pin) -> Pin:
    files = tuple(file._replace(url=_safe(file.url)) for file in pin.files)
    return replace(pin, files=files, index=_safe(pin.index), origin=_safe(pin.origin))


def _safe(address: str | None) -> str | None:
    """An address that may be stored. Its query may be a token, or may choose the file, so a digest stands for it."""
    if not address:
        return address
    rest, mark, fragment = address.partition("#") if "@" not in address.partition("#")[2] else (address, "", "")
    query = rest.partition("?")[2]
    place = without_secrets(rest).partition("?")[0]
    return place + (f"?{hashlib.sha256(ascii(query).encode()).hexdigest()[:16]}" if query else "") + mark + fragment
