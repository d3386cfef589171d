"""The rule for a build that is added to a version after its publication."""

from collections.abc import Sequence
from datetime import timedelta

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.ecosystems import ecosystem_of
from listwatch.model.alert import Level, Reason
from listwatch.model.compare import contents_differ
from listwatch.text.purl import parse_purl

#: A release's builds may take this long to be made and uploaded.
UPLOAD_TIME = timedelta(days=1)
_NAMED = 3


def displaces(listing: str, other: str) -> bool:
    """Whether an installer may take the first artefact of a version on a machine where it took the other."""
    own = parse_purl(listing)
    return ecosystem_of(own.type).displaces(own.file_name or "", parse_purl(other).file_name or "")


def late_artefact(late: ReleaseFacts, siblings: Sequence[ReleaseFacts]) -> Reason:
    """The reason against a build, given the artefacts that its version had before."""
    name, ecosystem = late.purl.file_name or "", late.ecosystem

    def reason(level: Level, ending: str) -> Reason:
        text = f"{name} was added to the published version, {ending}"
        return Reason("late-artefact", level, text, name, name, digest=late.entry.sha256 or "")

    displaced = [sibling for sibling in siblings if displaces(str(late.purl), str(sibling.purl))]
    for sibling in displaced:
        in_place = f"would be installed in place of {sibling.purl.file_name}"
        if ecosystem.is_source_archive(sibling.purl):
            return reason("high", f"and {in_place}")
        if differing := _differences(late, sibling):
            more = f" and {len(differing) - _NAMED:,} more" if len(differing) > _NAMED else ""
            return reason("high", f"{in_place}, and differs in {', '.join(differing[:_NAMED])}{more}")
    if displaced:
        return reason("low", f"with the same contents as a {ecosystem.build_noun} there")
    return reason("low", "for a platform or interpreter that it lacked")


def _differences(late: ReleaseFacts, sibling: ReleaseFacts) -> list[str]:
    """What installing the one build gives that the other does not."""
    earlier = Update(late, sibling).earlier_files
    kept = {old.key for old in earlier.values()}
    paths = [file.key for file in late.files if file.key not in earlier or contents_differ(earlier[file.key], file)]
    paths += [file.key for file in sibling.files if file.key not in kept]
    found = [path for path in paths if not late.ecosystem.is_build_record(path)]
    if set(late.dependencies) != set(sibling.dependencies):
        found.append("its dependencies")
    if late.commands != sibling.commands:
        found.append("its commands")
    return found
