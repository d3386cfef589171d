"""The result of reviewing a lock file."""

from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.model.alert import Alert

#: Kept in the current directory, and meant to be committed.
REVIEWED_FILE = "listwatch-reviewed.toml"


class Unjudged(NamedTuple):
    """A package, or a part of the file, of which nothing or not all could be checked."""

    #: A name and version; empty where the reason names the place in the file.
    subject: str
    reason: str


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

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.level == "high" and not alert.acknowledged]

    @property
    def passed(self) -> bool:
        return not (self.open_alerts or self.unjudged)
