"""Which alerts are shown, and settled, together: the many that one event raises."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from listwatch.model.alert import Alert
from listwatch.text.purl import parse_purl, project_of
from listwatch.text.strings import counted

#: Fewer alerts of one event are each shown by themselves.
_SMALLEST_GROUP = 4
#: The most alerts that one form settles.
LARGEST_GROUP = 5_000
#: What these rules say of one file or version is no different for the next. A release's new code always is.
_GROUPED_RULES = ("mutated", "withdrawn")


@dataclass(frozen=True, slots=True)
class AlertGroup:
    """One alert, or several. Newest first."""

    alerts: Sequence[Alert]

    @property
    def first(self) -> Alert:
        return self.alerts[0]

    @property
    def is_single(self) -> bool:
        return len(self.alerts) == 1

    @property
    def title(self) -> str:
        """For several: "60 files changed after publication", "tide: 12 versions withdrawn"."""
        what = "withdrawn" if self.first.reasons[0].rule == "withdrawn" else "changed after publication"
        if self.first.package is None:
            return f"{counted(len(self.alerts), 'file')} {what}"
        return f"{parse_purl(self.first.package).name}: {counted(len(self.alerts), 'version')} {what}"

    @property
    def ids(self) -> str:
        """As a form carries them: "3-62,70"."""
        numbered = enumerate(sorted(alert.id for alert in self.alerts))
        runs = ([number for _, number in run] for _, run in groupby(numbered, lambda pair: pair[1] - pair[0]))
        return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)

    @property
    def revision(self) -> str:
        """Changes when the `revision` of any of the alerts does."""
        if self.is_single:
            return self.first.revision
        return hashlib.sha256(" ".join(alert.revision for alert in self.alerts).encode()).hexdigest()[:32]


def parse_ids(text: str) -> list[int]:
    """The reverse of `AlertGroup.ids`. Raises ValueError."""
    ids: list[int] = []
    for run in text.split(","):
        first, _, last = run.partition("-")
        if not all(it.isascii() and it.isdigit() and len(it) <= 18 for it in (first, last or first)):
            raise ValueError(f"{run[:40]!r} is not an id")
        if not 0 <= int(last or first) - int(first) < LARGEST_GROUP - len(ids):
            raise ValueError(f"these are not 1 to {LARGEST_GROUP:,} ids")
        ids += range(int(first), int(last or first) + 1)
    return ids


class AlertPage:
    """Gathers alerts, newest first, until they make up `most` groups."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._events: dict[object, list[Alert]] = {}
        self._last = 0
        #: If alerts are left over: the id below which the next page starts.
        self.older: int | None = None

    def add(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            event = _event_of(alert)
            is_full = event not in self._events and len(self._events) >= self._most
            if is_full or len(self._events.get(event, ())) >= LARGEST_GROUP:
                self.older = self._last
                return
            self._events.setdefault(event, []).append(alert)
            self._last = alert.id

    @property
    def groups(self) -> list[AlertGroup]:
        return sorted(self._groups(), key=lambda group: -group.first.id)

    def _groups(self) -> Iterator[AlertGroup]:
        for alerts in self._events.values():
            if len(alerts) >= _SMALLEST_GROUP:
                yield AlertGroup(alerts)
            else:
                yield from (AlertGroup([alert]) for alert in alerts)


def _event_of(alert: Alert) -> object:
    """The same for alerts that belong together. One on a version that is pinned stands alone."""
    rules = {reason.rule for reason in alert.reasons}
    is_pinned = alert.package is not None and any(it.pinned == alert.package for it in alert.affects)
    if len(rules) > 1 or rules.isdisjoint(_GROUPED_RULES) or is_pinned:
        return alert.id
    return alert.source, alert.package and project_of(alert.package), *rules, alert.level, alert.acknowledged
