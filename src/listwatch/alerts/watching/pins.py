"""How each pinned release stands at the end of a crawl, whether or not a change in the log says so."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.project import Project
from listwatch.alerts.withdrawals import GONE
from listwatch.model.alert import Reason
from listwatch.store.alerts.evidence import TroubledPage
from listwatch.store.alerts.pins import StoredPin

#: More packages than this do not vanish together but for a fault, such as a token that has lapsed.
_MOST_VANISHING = 3
#: One answer of "not found" may be a cache's mistake.
_CRAWLS_TO_CONFIRM = 2


@dataclass(frozen=True, slots=True)
class PackagePages:
    """What the last crawl learnt from the pages of packages, by project."""

    #: The page was read, and lacks something that the source asks for.
    lacking: Collection[str]
    #: The page could not be read, so nothing is known that was not known before.
    failed: Collection[str]
    #: The registry had the package once, and now says that it has none.
    vanished: Collection[str]

    @classmethod
    def of(
        cls, pages: Mapping[str, TroubledPage], pins: Mapping[str, Sequence[StoredPin]], package_count: int
    ) -> "PackagePages":
        """`pages` are those that had a problem."""
        absent = {project for project, page in pages.items() if page.is_absent and page.has_contents}
        told = {project for project in absent if any(GONE in (pin.withdrawn or ()) for pin in pins.get(project, ()))}
        untold = len(absent - told)
        is_failure = untold > _MOST_VANISHING or (untold > 1 and 2 * untold >= package_count)
        confirmed = {project for project in absent if pages[project].streak >= _CRAWLS_TO_CONFIRM}
        vanished = set() if is_failure else confirmed
        failed = {project for project, page in pages.items() if page.has_failed}
        return cls(pages.keys() - failed, failed - vanished, vanished)


def look_at_pin(project: Project, pin: StoredPin, pages: PackagePages) -> tuple[list[Observation], frozenset[str]]:
    """What is news about a pin, and the subjects of the high `withdrawn` findings that now hold for it."""
    withdrawals = {release: _withdrawals(project, release, pages) for release in project.releases_for(pin.package)}
    subjects = frozenset(reason.subject for reasons in withdrawals.values() for reason in reasons)
    if pin.withdrawn is None:
        return [], subjects
    if project.purl in pages.failed:
        subjects |= pin.withdrawn
    observations = []
    for release, reasons in withdrawals.items():
        news = [reason for reason in reasons if reason.subject not in pin.withdrawn]
        observations.append(Observation(release, "withdrawn", 0, news, undone=pin.withdrawn - subjects))
    return observations, subjects


def _withdrawals(project: Project, release: str, pages: PackagePages) -> list[Reason]:
    reasons = [reason for reason in project.withdrawals(release) if reason.level == "high"]
    if any(reason.subject == GONE for reason in reasons):
        return reasons
    if project.purl in pages.vanished:
        return [*reasons, Reason("withdrawn", "high", "the registry no longer has the package at all", None, GONE)]
    if project.purl in pages.lacking and not project.of_release(release):
        return [Reason("withdrawn", "high", "the registry does not list this version", None, GONE)]
    return reasons
