"""Alerts and their reasons, and the levels that a user gives the rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from listwatch.text.times import rfc3339

Level = Literal["high", "low"]
LevelSetting = Literal["high", "low", "off"]
#: In the order in which an alert gives its reasons. alerts/rules.py says what each means.
RuleName = Literal[
    "denied",
    "lock-mismatch",
    "mutated",
    "withdrawn",
    "late-artefact",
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
]
RULE_NAMES: tuple[RuleName, ...] = get_args(RuleName)


@dataclass(frozen=True, slots=True)
class Reason:
    rule: RuleName
    level: Level
    #: A sentence that a person can act on. It quotes crawled text.
    text: str
    #: The file that it is about, if any.
    path: str | None = None
    #: What it is about, the same whichever artefact or source shows it. A rule gives one reason for each subject.
    subject: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"rule": self.rule, "level": self.level, "text": self.text, "path": self.path}


@dataclass(slots=True)
class Alert:
    """The verdict on one release, or on a published file that changed. The purls have no qualifiers."""

    source: str
    package: str | None
    reasons: list[Reason]
    previous: str | None = None
    #: The version that the user's lock file has.
    pinned: str | None = None

    # Set by the store.
    id: int = 0
    at: datetime | None = None
    acknowledged_at: datetime | None = None
    note: str | None = None
    #: Its place in the order of delivery. It moves to the end when the alert gains a high reason.
    sequence: int = 0

    @property
    def level(self) -> Level:
        return "high" if any(reason.level == "high" for reason in self.reasons) else "low"

    @property
    def acknowledged(self) -> bool:
        return self.acknowledged_at is not None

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
        }


Topic = Literal["release", "late", "mutated", "withdrawn"]


@dataclass(slots=True)
class Verdict:
    """An alert with what tells it from the package's other alerts."""

    alert: Alert
    topic: Topic
    #: The crawl that found it.
    crawl: int
    #: It can happen again, as a yank can: what its source reported in another crawl is then no repeat of it.
    recurs: bool = False
    #: Each takes the place of a recent alert's reason with the same rule and subject, which has ceased to hold.
    corrections: tuple[Reason, ...] = ()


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
    """One reason for each rule and subject, the higher if there are two. High ones come first."""
    found = dict[tuple[str, str], Reason]()
    for reason in sorted(reasons, key=lambda it: (it.level != "high", RULE_NAMES.index(it.rule))):
        found.setdefault((reason.rule, reason.subject or reason.text), reason)
    return list(found.values())
