"""The JSON Schemas of the API's records."""

from typing import Any, get_args

from listwatch.diff.rows import DifferenceType
from listwatch.identify.findings import VERDICTS
from listwatch.model.alert import RULE_NAMES, Level
from listwatch.model.entry import ChangeType, Delta

Schema = dict[str, Any]


def of(types: str, description: str = "", **more: Any) -> Schema:
    """`types` is one JSON type, or several with spaces between."""
    names = types.split()
    return {"type": names if names[1:] else names[0], **({"description": description} if description else {}), **more}


def record(**properties: Schema) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


def named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def array(items: Schema, description: str = "") -> Schema:
    return of("array", description, items=items)


def _time(description: str) -> Schema:
    return of("string null", description, format="date-time")


def _side(description: str) -> Schema:
    return {"description": description, "oneOf": [named("Entry"), of("null")]}


SCHEMAS = {
    "Entry": record(
        source=of("string", "The source's name"),
        listing=of("string", "A release's purl, a followed link, or empty"),
        kind=of("string", "file, dir, release, dependency, entry_point, hook, symbol, or a custom source's own"),
        key=of("string", "Unique within the source, listing and kind"),
        name=of("string", "A file's name, a symbol's qualified name, a dependency's project"),
        path=of("string null", "Below the listing's root"),
        size=of("integer null", "Bytes"),
        size_exact=of("boolean null", "False where the page rounds"),
        sha256=of("string null", "Lower-case hex", pattern="^[0-9a-f]{64}$"),
        sha1=of("string null", "Lower-case hex", pattern="^[0-9a-f]{40}$"),
        modified=_time("As the page gives it"),
        first_seen=_time("When it was first recorded"),
        last_changed=_time("When its latest change was recorded"),
        url=of("string null", "Where it is"),
        host=of("string null", "The host that holds it"),
        package=of("string null", "The purl of its release"),
        attrs=of("object", "Whatever else the page says"),
    ),
    "Change": record(
        id=of("integer", "Its place in the log; ids rise and are never reused"),
        at=_time("When it was recorded"),
        crawl=of("integer", "The crawl that recorded it"),
        type=of("string", enum=list(get_args(ChangeType))),
        entry=named("Entry") | {"description": "After the change; for a removal, as it last was"},
        before=of("object null", "The old values of the fields that changed"),
        baseline=of("boolean", "Recorded on a first look, so not news"),
        mutated=of("boolean", "A published release was altered"),
        delta=of("string null", "In a new release, against the version before", enum=[*get_args(Delta), None]),
    ),
    "Alert": record(
        id=of("integer", "What `listwatch ack` takes"),
        at=_time("When it was raised, or last opened again"),
        source=of("string", "The source that is most affected"),
        package=of("string null", "The purl of the release or the project; null for a file that belongs to none"),
        previous=of("string null", "The release that it was compared with"),
        pinned=of("string null", "The release that that source's lock file pins"),
        level=of("string", "The highest of its reasons", enum=list(get_args(Level))),
        reasons=array(named("Reason"), "The high ones first"),
        acknowledged=of("boolean", "Someone has dealt with it"),
        acknowledged_at=_time("When"),
        note=of("string null", "The latest of the notes"),
        affects=array(
            record(source=of("string"), pinned=of("string null", "The release of the package that it pins")),
            "Every source that lists the package, the most affected first",
        ),
        approved=of("boolean", "Someone has declared the release fit to install"),
        notes=array(record(at=_time("When it was written"), text=of("string")), "Oldest first"),
        ended_at=_time("When the withdrawal was undone, or the mutation overwritten"),
    ),
    "Reason": record(
        rule=of("string", enum=list(RULE_NAMES)),
        level=of("string", enum=list(get_args(Level))),
        text=of("string", "A sentence for a person, which may quote crawled text"),
        path=of("string null", "The file that it is about"),
    ),
    "Difference": record(
        type=of("string", enum=list(get_args(DifferenceType))),
        kind=of("string", "The entry's kind"),
        path=of("string null", "Its path on the later side"),
        name=of("string", "Its name on the later side"),
        before=_side("In a"),
        after=_side("In b"),
        fields=array(of("string"), "The fields and attrs that differ"),
    ),
    "PackageMatches": record(
        project=of("string", "The package's purl, without a version"),
        releases=array(of("string"), "The purls of its releases that hold matches, newest first"),
        count=of("integer", "The matches in all of them"),
    ),
    "Hash": record(
        hash=of("string", "The digest, in lower case"),
        entries=array(named("Entry"), "The first entries that have it"),
        more=of("boolean", "There are others: ask for this digest alone"),
    ),
    "Finding": record(
        path=of("string null", "As given; null for a bare digest"),
        sha256=of("string null", "As given"),
        sha1=of("string null", "As given"),
        verdict=of("string", enum=list(VERDICTS)),
        package=of("string null", "The release that explains the file best"),
        candidates=array(of("string"), "Every release that explains it as well"),
        release_path=of("string null", "Its path inside that release"),
        hint=of("string null", "A command that would index the release that it seems to be from"),
        note=of("string null", "What else is known"),
        host=of("string null", "The host that holds it"),
    ),
    "Source": record(
        source=of("string", "Its name"),
        type=of("string", "Its type of site"),
        url=of("string null", "Where it starts"),
        state=of(
            "string", "new, crawling, interrupted, ok, held, partial, failing, overdue, disabled, broken or unwatched"
        ),
        entries=of("integer", "Current entries"),
        last_crawl=_time("When a complete crawl last finished"),
        last_success=_time("When one last succeeded"),
        next_run=_time("When a daemon will crawl it"),
        failures=of("integer", "Crawls in a row in which something could not be read"),
        pending=of("integer", "Pages that wait to be fetched"),
        **{name: of("integer", "In the last crawl") for name in ("pages", "failed", "added", "changed", "removed")},
        held=of("integer", "Removals that wait for another crawl to confirm them"),
        problems=array(record(url=of("string null"), reason=of("string")), "Failing pages, each a url and a reason"),
        gaps=array(of("string"), "What its source file knowingly leaves unwatched"),
        last_quick_crawl=_time("When a quick crawl last finished"),
        quick_every=of("number null", "The seconds between a daemon's quick crawls; null if it makes none"),
        pages_done=of("integer null", "Of the complete crawl that is under way or was interrupted"),
        pages_left=of("integer null", "An estimate; in a first crawl, more may turn up"),
        seconds_left=of("integer null", "At the crawl's pace so far"),
        rate=of("number null", "The requests a second that are in force; 0 is no limit"),
        rate_set_by=of("string null", "The source whose `rate` that is, [defaults], or default"),
    ),
    "Target": record(
        target=of("string", "Its name"),
        state=of("string", "ok, behind, failing, refused, disabled or removed"),
        backlog=of("integer", "The sum of changes and events"),
        changes=of("integer", "Changes that it has yet to be sent"),
        events=of("integer", "Messages of other events that it has yet to be sent"),
        set_aside=of("integer", "Messages that it refused"),
        last_error=of("string null", "It is kept after the target has recovered"),
        last_error_at=_time("When that was"),
    ),
    "SetAside": record(
        id=of("integer", "For listwatch set-aside"),
        target=of("string", "The target that refused it"),
        at=_time("When it was set aside"),
        reason=of("string", "The target's answer"),
        message=of("object", "The body that a webhook is sent"),
    ),
    "Problem": record(
        type=of("string", "Always about:blank"),
        title=of("string", "The status in words"),
        status=of("integer", "The HTTP status"),
        detail=of("string", "What went wrong, and what to do"),
    ),
}
