"""Alerts and their reasons, and the levels that a user gives the rules."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple, get_args

from listwatch.text.times import rfc3339

Level = Literal["high", "low"]
LevelSetting = Literal["high", "low", "off"]
#: In the order in which an alert gives its reasons. docs/release-watch.md says what each means.
RuleName = Literal[
    "denied",
    "registry-changed",
    "lock-mismatch",
    "mutated",
    "withdrawn",
    "late-artefact",
    "ambiguous-archive",
    "hook-added",
    "hook-changed",
    "dependency-source",
    "dependency-added",
    "command-added",
    "native-added",
    "large-file",
    "file-grew",
    "provenance-lost",
    "publisher-new",
    "too-new",
    "unreadable",
]
RULE_NAMES: tuple[RuleName, ...] = get_args(RuleName)


class Finding(NamedTuple):
    """What acknowledging or accepting a reason covers. It is the same whichever artefact or source shows it."""

    rule: RuleName
    #: What the rule speaks of, such as a hook, a dependency or a file.
    subject: str
    #: What was seen there, such as the command, the address or the advisory's id.
    seen: str = ""
    #: Of the contents behind that. Empty if there are none, or if the source does not give it.
    digest: str = ""

    def covers(self, other: "Finding") -> bool:
        """Whether the two are the same, as far as both are known."""
        has_other_contents = self.digest and other.digest and self.digest != other.digest
        return (self.rule, self.subject, self.seen) == (
            other.rule,
            other.subject,
            other.seen,
        ) and not has_other_contents

    @property
    def id(self) -> str:
        return hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Reason:
    """A finding, with its level and its wording."""

    rule: RuleName
    level: Level
    #: A sentence that a person can act on. It quotes crawled text.
    text: str
    #: The file that it is about, if any.
    path: str | None = None
    #: These three are the `Finding`'s.
    subject: str = ""
    seen: str = ""
    digest: str = ""
    #: Something could not be read, so a later judgement takes the place of this one.
    provisional: bool = False
    #: The artefact in which it was seen, and the one that that was compared with.
    listing: str | None = None
    previous: str | None = None
    #: Further files that it is about, beside `path`.
    more_paths: tuple[str, ...] = ()

    @property
    def finding(self) -> Finding:
        return Finding(self.rule, self.subject or self.text, self.seen, self.digest)

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.more_paths) if self.path else ()

    def to_json(self) -> dict[str, Any]:
        return {"rule": self.rule, "level": self.level, "text": self.text, "path": self.path}


class Affected(NamedTuple):
    """A source that lists an alert's package, and the release of it that the source's lock file pins."""

    source: str
    pinned: str | None = None


class Note(NamedTuple):
    at: datetime
    text: str


@dataclass(slots=True)
class Alert:
    """The findings on one release, or on a published file that changed. The purls have no qualifiers."""

    #: The source that is most affected.
    source: str
    package: str | None
    reasons: list[Reason]
    previous: str | None = None
    #: The version that the lock file of `source` has.
    pinned: str | None = None

    # Set by the store.
    id: int = 0
    at: datetime | None = None
    #: Every source that lists the package, the most affected first.
    affects: list[Affected] = field(default_factory=list)
    acknowledged_at: datetime | None = None
    #: When it was declared fit to install, so that a lock file may take the release in silence.
    approved_at: datetime | None = None
    #: Oldest first.
    notes: list[Note] = field(default_factory=list)
    #: When the withdrawal was undone, or the mutation overwritten. Another one is then an alert of its own.
    ended_at: datetime | None = None
    #: Its place in the order of delivery. It moves to the end when the alert is opened again.
    sequence: int = 0

    @property
    def level(self) -> Level:
        return "high" if any(reason.level == "high" for reason in self.reasons) else "low"

    @property
    def acknowledged(self) -> bool:
        return self.acknowledged_at is not None

    @property
    def approved(self) -> bool:
        return self.approved_at is not None

    @property
    def note(self) -> str | None:
        """The latest of the notes."""
        return self.notes[-1].text if self.notes else None

    @property
    def revision(self) -> str:
        """Changes whenever the alert gains something that a person must see before acknowledging it."""
        return f"{self.sequence}-{findings_id(reason for reason in self.reasons if reason.level == 'high')}"

    def reopened(self, at: datetime) -> "Alert":
        """The alert as it is to be stored, so that it is open and is delivered again."""
        return replace(self, at=at, acknowledged_at=None, approved_at=None, sequence=0)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "at": rfc3339(self.at),
            "source": self.source,
            "package": self.package,
            "previous": self.previous,
            "pinned": self.pinned,
            "level": self.level,
            "reasons": [reason.to_json() for reason in self.reasons],
            "acknowledged": self.acknowledged,
            "acknowledged_at": rfc3339(self.acknowledged_at),
            "note": self.note,
            "affects": [affected._asdict() for affected in self.affects],
            "approved": self.approved,
            "notes": [{"at": rfc3339(note.at), "text": note.text} for note in self.notes],
            "ended_at": rfc3339(self.ended_at),
        }


Topic = Literal["release", "late", "mutated", "withdrawn"]


@dataclass(slots=True)
class Verdict:
    """An alert with what tells it from the package's other alerts."""

    alert: Alert
    topic: Topic
    #: The crawl that found it; 0 if no change in the log did.
    crawl: int


class Waiting(NamedTuple):
    """Something that a source has recorded, and that has not been judged whole."""

    source: str
    #: The purl of a release or a project; empty for files that belong to none.
    subject: str
    #: What could not be read; empty if its turn has not come yet.
    problem: str


@dataclass(frozen=True, slots=True)
class RuleLevels:
    """The table [alerts] of listwatch.toml."""

    general: Mapping[str, LevelSetting] = field(default_factory=dict)
    #: By a glob of package names. A later glob overrides an earlier one.
    packages: Mapping[str, Mapping[str, LevelSetting]] = field(default_factory=dict)

    def apply(self, reasons: Iterable[Reason], names: Iterable[str] = ()) -> list[Reason]:
        """The reasons at the levels that are set for a package that goes by any of `names`."""
        levels, spellings = dict(self.general), [name.lower() for name in names]
        for pattern, own in self.packages.items():
            if any(fnmatchcase(name, pattern.lower()) for name in spellings):
                levels.update(own)
        return [replace(it, level=level) for it in reasons if (level := levels.get(it.rule, it.level)) != "off"]


def distinct_reasons(reasons: Iterable[Reason]) -> list[Reason]:
    """One reason for each finding, high ones first. A low one is left out where its subject has a high one."""
    found: dict[Finding, Reason] = {}
    high_subjects = set()
    for reason in sorted(reasons, key=lambda it: (it.level != "high", RULE_NAMES.index(it.rule))):
        finding = reason.finding
        if reason.level == "high":
            high_subjects.add((finding.rule, finding.subject))
        elif (finding.rule, finding.subject) in high_subjects:
            continue
        found.setdefault(finding, reason)
    return list(found.values())


def findings_id(reasons: Iterable[Reason]) -> str:
    """Stands for just these findings, in any order."""
    return hashlib.sha256(" ".join(sorted({reason.finding.id for reason in reasons})).encode()).hexdigest()[:32]
