"""What a crawl's changes to one release call for. These rules do no I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from listwatch.alerts.mutations import mutated
from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.project import Project
from listwatch.alerts.watching.tasks import ArtefactTask
from listwatch.alerts.withdrawals import GONE
from listwatch.model.alert import Reason
from listwatch.model.entry import Change, package_of

#: The attrs of a `release` entry that a rule reads.
_JUDGED_ATTRS = frozenset({"verified", "provenance", "publisher"})
_MARKS = ("yanked", "deprecated")


@dataclass(slots=True)
class Work:
    #: What the changes show by themselves.
    observations: list[Observation] = field(default_factory=list)
    comparisons: list[ArtefactTask] = field(default_factory=list)
    #: By listing, the changes that altered an artefact after it was first read.
    amendments: dict[str, list[Change]] = field(default_factory=dict)


def plan_work(
    project: Project, subject: str, changes: Sequence[Change], unfinished: Collection[str], *, metadata_may_change: bool
) -> Work:
    """`subject` is a release, or the project. `unfinished` are the listings whose first judgement is still pending."""
    crawl, work = max((change.crawl for change in changes), default=0), Work()
    by_listing: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        if change.entry.kind != "status":
            by_listing[change.entry.listing].append(change)
    if reasons := [mutated(change) for own in by_listing.values() for change in own if change.mutated]:
        work.observations.append(Observation(subject, "mutated", crawl, reasons))
    work.observations += _withdrawals(project, subject, changes, crawl)
    if not project.ecosystem.is_judged:
        return work
    for listing, own in sorted(by_listing.items()):
        artefact = project.artefacts.get(listing)
        if artefact is None:
            continue
        is_new = any(change.id == artefact.first_change for change in own)
        if (is_new or _shows_first_reading(own)) and not artefact.is_baseline:
            if listing not in unfinished:
                work.comparisons.append(comparison_of(project, listing))
        elif any(change.mutated for change in own):
            work.amendments[listing] = [it for it in own if it.entry.kind != "release" or it.type == "changed"]
        elif listing not in unfinished and (edits := [it for it in own if _is_edit(it, metadata_may_change)]):
            work.amendments[listing] = edits
    work.comparisons += _successors(project, subject, changes)
    if corrections := _corrections(project, changes):
        work.observations.append(Observation(subject, "release", crawl, corrections=corrections))
    return work


def comparison_of(project: Project, listing: str) -> ArtefactTask:
    if siblings := project.there_before(listing):
        return ArtefactTask(listing, "late", tuple(siblings))
    before = project.before(listing)
    return ArtefactTask(listing, "release", (before,) if before else ())


def _shows_first_reading(changes: Sequence[Change]) -> bool:
    """Files that are added without being a mutation are those of an artefact that could not be read before."""
    has_new_files = any(change.type == "added" and change.entry.kind == "file" for change in changes)
    return has_new_files and not any(change.mutated for change in changes)


def _is_edit(change: Change, metadata_may_change: bool) -> bool:
    """Whether a change can alter what is installed, or who vouches for it, while the artefact stays as it is."""
    entry = change.entry
    if entry.kind == "release":
        return not _JUDGED_ATTRS.isdisjoint(_old_attrs(change))
    if entry.kind not in ("hook", "dependency", "entry_point") or change.type == "removed":
        return False
    # Where the metadata is one of the artefact's files, an addition only shows that the file can now be read.
    return metadata_may_change or change.type == "changed"


def _successors(project: Project, release: str, changes: Sequence[Change]) -> Iterator[ArtefactTask]:
    """Whoever would have updated to a release that is withdrawn gets the next, with all that the two brought in."""
    if {GONE, "yanked"}.isdisjoint(subject for change in changes for subject in _withdrawn_by(change)):
        return
    if not project.of_release(release):
        return
    for artefact in project.after(release):
        if not artefact.is_baseline:
            comparison = comparison_of(project, artefact.entry.listing)
            if comparison.topic == "release" and release not in map(package_of, comparison.earlier):
                yield comparison


def _corrections(project: Project, changes: Sequence[Change]) -> tuple[Reason, ...]:
    """What to say in place of a source archive's hook, if these changes show that it was only the first upload."""
    source, build = project.ecosystem.source_noun, project.ecosystem.build_noun
    text = f"its {source} was uploaded before its {build}s: until they came, installing it ran its build script"
    return tuple(
        Reason("hook-added", "low", text, None, change.entry.key)
        for change in changes
        if change.type == "removed" and change.entry.kind == "hook" and change.entry.attrs.get("type") == "build"
        if (archive := project.artefacts.get(change.entry.listing)) and archive.is_listed
    )


def _withdrawals(project: Project, subject: str, changes: Sequence[Change], crawl: int) -> Iterator[Observation]:
    """The withdrawals that these changes brought about, and those that they undid."""
    changes = [it for it in changes if not (it.entry.kind == "status" and project.predates_index(it.entry))]
    caused = {it for change in changes for it in _withdrawn_by(change)}
    undone = frozenset(it for change in changes for it in _undone_by(change, project))
    if not caused and not undone:
        return
    releases = [subject]
    if subject == project.purl:
        releases = [release for pin in project.pins for release in project.releases_for(pin)] or releases
    elif not project.is_pinned(subject):
        # The project's own alert stands for all the releases that go with it.
        caused -= {reason.subject for reason in project.withdrawals(project.purl)}
    for release in releases:
        reasons = [reason for reason in project.withdrawals(release) if reason.subject in caused]
        yield Observation(release, "withdrawn", crawl, reasons, undone=undone)


def _withdrawn_by(change: Change) -> list[str]:
    """The subjects of the `withdrawn` reasons that a change may have caused."""
    entry = change.entry
    if entry.kind == "status" and change.type != "removed":
        return [GONE, f"project {entry.name}"]
    if entry.kind != "release":
        return []
    if change.type == "removed":
        return [GONE, entry.name]
    before = _old_attrs(change)
    return [mark for mark in _MARKS if entry.attrs.get(mark) and (change.type == "added" or not before.get(mark, True))]


def _undone_by(change: Change, project: Project) -> list[str]:
    entry = change.entry
    if entry.kind == "status" and change.type == "removed":
        # A release that a status stood beside may still be delisted, and its return is a change of its own.
        return [f"project {entry.name}", GONE] if entry.key == project.purl else []
    if entry.kind != "release":
        return []
    if change.type == "added":
        # A registry that lists a release for the first time undoes no other registry's withdrawal.
        artefact = project.artefacts.get(entry.listing)
        return [GONE, entry.name] if artefact and artefact.first_change != change.id else []
    return [mark for mark in _MARKS if _old_attrs(change).get(mark) and not entry.attrs.get(mark)]


def _old_attrs(change: Change) -> dict[str, object]:
    return dict((change.before or {}).get("attrs", {}))
