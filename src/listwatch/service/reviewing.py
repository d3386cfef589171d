"""Reviewing a lock file, or a change to one, against the registries of its packages."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path

from listwatch.ecosystems.denylist import read_deny_lists
from listwatch.ecosystems.manifest import without_secrets
from listwatch.errors import NoIndex, StoreError, UsageError
from listwatch.model.patch import PatchOptions
from listwatch.model.review import Review
from listwatch.review.lock_review import ReviewRules
from listwatch.review.run import Progress, ReviewedFiles, run_review
from listwatch.service.workspace import Locations, Workspace, usable
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.times import parse_duration


async def review(
    where: Locations | Workspace,
    lock: Path | None,
    base: Path | None = None,
    *,
    revision: str | None = None,
    registry: str | None = None,
    index_url: str | None = None,
    trust_project: bool = False,
    deny: Sequence[Path] = (),
    skip: Sequence[str] = (),
    skip_locks: Sequence[str] = (),
    min_age: str | None = None,
    accept: bool = False,
    patch: PatchOptions | None = None,
    progress: Progress = lambda done, total: None,
) -> Review:
    """Judge `lock` against the file `base`, against itself at a git `revision`, or alone. Raises UsageError.

    Without `lock`, judge every lock file that has changed since `revision`. The index is only a cache of what
    published files hold, so the answer does not depend on it.
    """
    config = usable(where.config() if isinstance(where, Workspace) else where.read_config())
    given = {"registry": registry, "index_url": index_url}
    rules = ReviewRules(config, given, read_deny_lists(deny), bool(deny), skip, _duration(min_age))
    subject = ReviewedFiles(lock, base, revision, skip_locks, trust_project)
    return await run_review(subject, rules, partial(_open_cache, where), progress, accept=accept, patch=patch)


def _duration(text: str | None) -> timedelta | None:
    try:
        return None if text is None else timedelta(seconds=0 if text.strip() == "0" else parse_duration(text))
    except (ValueError, OverflowError) as error:
        raise UsageError(f"--min-age: {error}") from None


@asynccontextmanager
async def _open_cache(where: Locations | Workspace, result: Review) -> AsyncIterator[ArtefactCache]:
    """It is kept in the index, if there is one. A fault of it costs time and nothing else."""
    database = fault = None
    async with AsyncExitStack() as stack:
        try:
            if isinstance(where, Locations):
                where = await stack.enter_async_context(where.open(create=where.names_index))
            database = where.database
        except NoIndex:
            pass
        except StoreError as error:
            fault = str(error)
        cache = ArtefactCache(database)
        yield cache
        await cache.save()
    if fault := fault or cache.fault:
        result.notes.append(f"the index could not be used as a cache: {without_secrets(fault)}")
