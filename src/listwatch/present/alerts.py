"""The words and links for an alert, shared by the terminal, the pages and messages."""

from urllib.parse import urlencode

from listwatch.model.alert import Alert, Reason
from listwatch.text.purl import parse_purl, project_of
from listwatch.text.strings import quote

#: These may fire though nothing in the log is news, as when only a lock file has changed.
_RULES_WITHOUT_CHANGE = ("withdrawn", "lock-mismatch", "registry-changed", "denied", "too-new", "unreadable")


def subject(alert: Alert) -> str:
    """What it is about: "tide 1.4.1", a project's name, or the path of a file that belongs to no release."""
    if alert.package is None:
        return next((reason.path for reason in alert.reasons if reason.path), alert.source)
    purl = parse_purl(alert.package)
    return f"{purl.name} {purl.version}" if purl.version else purl.name


def headline(alert: Alert) -> str:
    """The subject with the versions around it: "tide 1.4.2 (after 1.4.1; you pin 1.4.0)"."""
    notes = [f"after {parse_purl(alert.previous).version}"] if alert.previous else []
    if alert.pinned:
        notes.append("you pin it" if alert.pinned == alert.package else f"you pin {parse_purl(alert.pinned).version}")
    return subject(alert) + (f" ({'; '.join(notes)})" if notes else "")


def affected_sources(alert: Alert) -> str:
    """Whom it concerns: "shop (pins it), blog (pins 1.4.0), mirror"."""
    names = []
    for source, pinned in alert.affects:
        if pinned is None:
            names.append(source)
        else:
            names.append(f"{source} (pins {'it' if pinned == alert.package else parse_purl(pinned).version})")
    return ", ".join(names)


def summary(alert: Alert) -> str:
    """One line, with the first reason."""
    more = f" (and {len(alert.reasons) - 1} more)" if len(alert.reasons) > 1 else ""
    return f"{alert.level} alert {alert.id} on {headline(alert)}: {alert.reasons[0].text}{more}"


def whole_command(reason: Reason) -> str | None:
    """The install command that a reason is about, unless its text already quotes all of it."""
    is_command = reason.rule in ("hook-added", "hook-changed") and reason.seen
    return reason.seen if is_command and f"`{reason.seen}`" not in reason.text else None


def text_above_command(reason: Reason) -> str:
    """The reason's text for a place where `whole_command` follows it."""
    return reason.text.replace(quote(reason.seen), "the command below") if whole_command(reason) else reason.text


def compared_by(reason: Reason) -> tuple[str, str] | None:
    """The two artefacts whose comparison gave a reason. The first is empty if there was no earlier one."""
    if reason.listing is None or reason.rule in ("mutated", "withdrawn"):
        return None
    return reason.previous or "", reason.listing


def compared_releases(alert: Alert) -> tuple[str, str] | None:
    """The two sides of the diff that shows its first reason, if it has one."""
    if pair := next(filter(None, map(compared_by, alert.reasons)), None):
        return pair
    # An alert from an index of format 2 names no artefacts, and that format lists no files of an sdist.
    if not (alert.package and alert.previous) or any(reason.subject == "no-wheel" for reason in alert.reasons):
        return None
    return alert.previous, alert.package


def diff_path(pair: tuple[str, str], alert: Alert) -> str:
    """The diff page, with the alert at its top."""
    return "/diff?" + urlencode({"a": pair[0], "b": pair[1], "alert": alert.id})


def evidence_path(alert: Alert) -> str:
    """The page that shows what the alert is about: the diff against the release before, or else the changes."""
    if _is_outside_registry(alert):
        return "/source?" + urlencode({"name": alert.source})
    if pair := compared_releases(alert):
        return diff_path(pair, alert)
    return "/changes?" + urlencode({"q": _changes_query(alert)})


def evidence_command(alert: Alert) -> list[str]:
    """The arguments of the command that shows the same."""
    if _is_outside_registry(alert):
        return ["listwatch", "status", alert.source]
    if pair := compared_releases(alert):
        return ["listwatch", "diff", *filter(None, pair), "--patch"]
    return ["listwatch", "changes", _changes_query(alert)]


def _is_outside_registry(alert: Alert) -> bool:
    """Whether the lock takes the package from git, a URL or a folder, so that only its source's problems show it."""
    return alert.pinned is None and all(reason.rule == "lock-mismatch" for reason in alert.reasons)


def _changes_query(alert: Alert) -> str:
    if alert.package is None:
        return f'+source:"{alert.source}" +mutated:true'
    if any(reason.rule not in _RULES_WITHOUT_CHANGE for reason in alert.reasons):
        return f'+package:"{alert.package}" +baseline:false'
    if any(reason.rule != "withdrawn" for reason in alert.reasons):
        # The lock may name a release that the registry lacks, so this shows the whole project.
        return f'+package:"{project_of(alert.package)}" +(kind:release OR kind:pin)'
    # A status belongs to no release's listing, and may be the whole project's.
    keys = " OR ".join(f'key:="{key}"' for key in dict.fromkeys((alert.package, project_of(alert.package))))
    return f'(+package:"{alert.package}" +(kind:release OR kind:pin)) OR (+kind:status +({keys}))'
