"""When each source is next crawled. All daemons that share an index share this."""

from collections.abc import Mapping
from dataclasses import dataclass

from listwatch.store.database import Database, Lease, Row


@dataclass(frozen=True, slots=True)
class ScheduleState:
    """A source's place in the schedule. Times are seconds since 1970, and the defaults are those of a new source."""

    next_run: float | None = None
    period: float | None = None
    crashes: int = 0
    #: Of the source's latest complete crawl. The fingerprint is None if it has had none.
    fingerprint: str | None = None
    finished: float | None = None
    pages: int = 0
    started: float | None = None
    #: Some complete crawl has finished that read anything, so a quick one has something to build on.
    has_baseline: bool = False
    #: When the latest quick crawl began, and whether it is under way or was killed.
    quick_at: float | None = None
    is_quick_unfinished: bool = False

    @property
    def is_unfinished(self) -> bool:
        """A complete crawl is under way, or was interrupted."""
        return self.fingerprint is not None and self.finished is None


async def schedule_states(database: Database, name: str | None = None) -> dict[str, ScheduleState]:
    """The schedule of the named source, or of all sources."""
    has_baseline = "(SELECT id FROM crawl WHERE source = s.id AND is_first = 1 LIMIT 1)"
    quick = ("c.started", has_baseline, "s.quick_at", "s.is_quick_running")
    columns = ("s.name", "s.next_run", "s.period", "s.crashes", "c.fingerprint", "c.finished", "c.pages", *quick)
    rest = "FROM source s LEFT JOIN crawl c ON c.id = (SELECT max(id) FROM crawl WHERE source = s.id AND quick = 0)"
    async with database.read() as view:
        if name is None:
            rows = await view.fetch_many(columns, rest)
        else:
            rows = await view.fetch_many(columns, f"{rest} WHERE s.name = ?", name)
    return {row[0]: _to_state(row[1:]) for row in rows}


def _to_state(row: Row) -> ScheduleState:
    due, period, crashes, fingerprint, finished, pages, started, baseline, quick_at, is_quick_running = row
    return ScheduleState(
        *(_seconds(due), _seconds(period), crashes, fingerprint, _seconds(finished), pages or 0, _seconds(started)),
        *(baseline is not None, _seconds(quick_at), bool(is_quick_running)),
    )


async def activity(database: Database) -> tuple[int, ...]:
    """A cheap value that differs once any process has begun or finished a crawl, or has forgotten a source."""
    async with database.read() as view:
        [row] = await view.fetch(
            "SELECT (SELECT value FROM counter WHERE name = 'crawl'), "
            "(SELECT value FROM counter WHERE name = 'finish'), (SELECT count(*) FROM source)"
        )
    return tuple(row)


async def fruitless_crawls(database: Database, name: str, most: int) -> int:
    """How many of the source's last complete crawls in a row failed to read anything, up to `most`."""
    async with database.read() as view:
        rows = await view.fetch(
            "SELECT pages, failed FROM crawl WHERE source = (SELECT id FROM source WHERE name = ?) "
            "AND finish IS NOT NULL AND quick = 0 ORDER BY id DESC LIMIT ?",
            *(name, most),
        )
    return next((count for count, (pages, failed) in enumerate(rows) if pages or not failed), len(rows))


async def save_schedule_state(database: Database, lease: Lease, name: str, state: ScheduleState) -> None:
    """Store the source's next run, period and crashes."""
    async with database.write(lease) as transaction:
        transaction.execute(
            "UPDATE source SET next_run = ?, period = ?, crashes = ? WHERE name = ?",
            *(_millis(state.next_run), _millis(state.period), state.crashes, name),
        )


async def clear_crashes(database: Database, name: str) -> None:
    async with database.write() as transaction:
        transaction.execute("UPDATE source SET crashes = 0 WHERE name = ?", name)


async def bring_forward(database: Database, moves: Mapping[str, tuple[float, float]]) -> None:
    """Move each source's next run from one time to another, unless a crawl has moved it meanwhile."""
    async with database.write() as transaction:
        for name, (old, new) in moves.items():
            transaction.execute(
                "UPDATE source SET next_run = ? WHERE name = ? AND next_run = ?", _millis(new), name, _millis(old)
            )


def _seconds(millis: int | None) -> float | None:
    return None if millis is None else millis / 1000


def _millis(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
