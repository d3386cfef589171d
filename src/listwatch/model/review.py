"""The result of reviewing a lock file."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from listwatch.model.alert import Alert
from listwatch.model.patch import Patch

#: Kept in the current directory, and meant to be committed.
REVIEWED_FILE = "listwatch-reviewed.toml"


class Unjudged(NamedTuple):
    """A package, or a part of the file, of which nothing or not all could be checked."""

    #: A name and version; empty where the reason names the place in the file.
    subject: str
    reason: str


class ChangedRelease(NamedTuple):
    """A release that a change brings in, alters or removes."""

    #: The lock file, as messages call it.
    lock: str
    #: One of the words of `Review.counts`.
    sort: str
    #: Its purl, and that of the base's release which it replaces.
    package: str
    previous: str | None
    #: None if the registry does not say, or was not asked.
    published: datetime | None


@dataclass(slots=True)
class Review:
    #: High ones first, and among them those that are not accepted. `acknowledged` says that one is accepted.
    alerts: list[Alert] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)
    #: How many releases were "bumped", "downgraded", "new", "altered" under one version, "removed", "unchanged" and
    #: "skipped"; without a base, "checked" and "skipped".
    counts: dict[str, int] = field(default_factory=dict)
    #: What a person should know about how the answer came about.
    notes: list[str] = field(default_factory=list)
    #: Empty without a base.
    changes: list[ChangedRelease] = field(default_factory=list)
    #: The lock files that were reviewed, and by an alert's id the one that it is about.
    locks: list[str] = field(default_factory=list)
    lock_of: dict[int, str] = field(default_factory=dict)
    #: The git revision that was the base, if one was.
    revision: str | None = None
    #: The changed lines, if they were asked for.
    patches: list[Patch] = field(default_factory=list)

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.level == "high" and not alert.acknowledged]

    @property
    def passed(self) -> bool:
        return not (self.open_alerts or self.unjudged)
