"""The rule for a release that its registry no longer stands behind."""

from collections.abc import Iterable, Sequence

from listwatch.model.alert import Reason
from listwatch.model.entry import REPLACED_BY, Entry
from listwatch.text.strings import quote

#: The subject of a reason that says that nothing can be installed, however the registry shows it.
GONE = "gone"
_REMOVED = ("unpublished", "quarantined")


def withdrawn(
    listed: Sequence[Entry], delisted: Sequence[Entry], statuses: Iterable[Entry], *, pinned: bool
) -> list[Reason]:
    """How a release stands, given its `release` entries and the `status` entries of it and of its project."""
    delisted = [entry for entry in delisted if REPLACED_BY not in entry.attrs]
    # Each finding has its subject, its sentence, and whether it is grave for someone who has pinned the release.
    findings = [_status(status, was_seen=bool(listed or delisted)) for status in statuses]
    if delisted and not listed:
        findings.append((GONE, "it was unpublished: the registry no longer lists it", True))
    elif delisted:
        findings += [(it.name, f"{it.name} was deleted from it", False) for it in delisted]
    if yanked := [it for it in listed if it.attrs.get("yanked")]:
        why = _because(next(filter(None, (it.attrs.get("yanked_reason") for it in yanked)), None))
        is_whole = len(yanked) == len(listed)
        what = "it" if is_whole else ", ".join(it.name for it in yanked)
        findings.append(("yanked", f"{what} was yanked{why}", is_whole))
    if message := next(filter(None, (it.attrs.get("deprecated") for it in listed)), None):
        findings.append(("deprecated", f"it was deprecated{_because(message)}", False))
    return [
        Reason("withdrawn", "high" if pinned and is_grave else "low", text, None, subject)
        for subject, text, is_grave in findings
    ]


def _status(status: Entry, *, was_seen: bool) -> tuple[str, str, bool]:
    if "@" not in status.key:
        text = f"the project was {status.name}"
    else:
        text = f"it was {status.name}" if was_seen else f"it was published and {status.name} before it could be read"
    is_removed = status.name in _REMOVED
    return GONE if is_removed else f"project {status.name}", text + _because(status.attrs.get("reason")), is_removed


def _because(reason: object) -> str:
    return f": {quote(reason)}" if reason and isinstance(reason, str) else ""
