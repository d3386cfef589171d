"""Which alerts belong to which line of the timeline."""

from collections import defaultdict
from collections.abc import Iterable

from listwatch.model.alert import Alert, Verdict
from listwatch.model.entry import Change, is_package_status
from listwatch.present.timeline import Line, warning
from listwatch.text.purl import project_of


def purl_of(change: Change) -> str | None:
    """The release or project that a change is about."""
    return change.entry.key if is_package_status(change.entry) else change.entry.package


def alerts_by_line(lines: Iterable[Line], verdicts: Iterable[Verdict]) -> dict[int, list[Alert]]:
    """Each line's alerts, by the id of its change. Of a crawl's lines, the first that fits an alert has it."""
    by_project: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_project[project_of(verdict.alert.package or "")].append(verdict)
    found: dict[int, list[Alert]] = {}
    placed = set[tuple[int, int]]()
    for line in lines:
        change = line.change
        for verdict in by_project.get(project_of(purl_of(change) or ""), ()):
            if (place := (change.crawl, verdict.alert.id)) not in placed and _is_about(verdict, line):
                placed.add(place)
                found.setdefault(change.id, []).append(verdict.alert)
    return found


def _is_about(verdict: Verdict, line: Line) -> bool:
    change, alert = line.change, verdict.alert
    purl, word, is_own = purl_of(change), warning(change), verdict.crawl == change.crawl
    if purl is None:
        paths = (reason.path or "" for reason in alert.reasons)
        fits = any(path.startswith(line.folder) if line.fold else path == change.entry.path for path in paths)
        return change.mutated and is_own and fits
    if "@" in purl and purl != alert.package:
        return False
    if word:
        return is_own and verdict.topic == ("mutated" if change.mutated else "withdrawn")
    if change.type != "added" or change.baseline or purl != alert.package:
        return False
    # A release has one alert, whichever source showed it first.
    return (
        verdict.topic in ("release", "late")
        if is_own
        else verdict.topic == "release" and alert.source != change.entry.source
    )
