"""The judgements that a crawl calls for, in the form in which they are kept until they have been made whole."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta

from listwatch.alerts.watching.merging import Observation
from listwatch.model.alert import Reason, Topic
from listwatch.model.entry import package_of
from listwatch.store.alerts.pending import Pending

#: How long something may be unreadable before that is an alert. Until then the release counts as not judged yet.
PATIENCE = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class ArtefactTask:
    """An artefact, and what it is to be judged against. Its JSON form is part of the storage format."""

    listing: str
    topic: Topic
    #: The artefact before it; or, for a late build, those that its version had.
    earlier: tuple[str, ...] = ()
    #: If there are any, nothing is left to judge but these dependencies, which were added to the published release.
    dependencies: tuple[str, ...] = ()

    @property
    def release(self) -> str:
        return package_of(self.listing) or self.listing

    def to_text(self) -> str:
        return json.dumps({"compare": asdict(self)})

    @classmethod
    def from_text(cls, text: str) -> "ArtefactTask | None":
        """None for another kind of task."""
        if (fields := json.loads(text).get("compare")) is None:
            return None
        return cls(fields["listing"], fields["topic"], tuple(fields["earlier"]), tuple(fields["dependencies"]))


@dataclass(slots=True)
class Attempt:
    """What came of one try at a task."""

    task: Pending
    observations: list[Observation] = field(default_factory=list)
    #: By release, why it could not be judged whole. With none, the task is done.
    problems: dict[str, str] = field(default_factory=dict)
    #: The releases that have gone before they could be read. What was said of them stands.
    abandoned: set[str] = field(default_factory=set)


def is_overdue(task: Pending, at: datetime) -> bool:
    return at - task.since >= PATIENCE


def unreadable(task: Pending, problem: str) -> Reason:
    text = f"it has not been judged whole, for an hour or more: {problem}"
    return Reason("unreadable", "high", text, None, task.key, provisional=True)
