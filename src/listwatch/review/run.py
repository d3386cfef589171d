"""One run of `review`, from the files that the user names to the result."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from listwatch.alerts.judge import at_set_levels
from listwatch.ecosystems.manifest import text_or_empty
from listwatch.errors import UsageError
from listwatch.model.alert import Reason
from listwatch.model.patch import PatchOptions
from listwatch.model.review import REVIEWED_FILE, Review
from listwatch.registry.pool import RegistryPool
from listwatch.review import pairing
from listwatch.review.accepted import Acceptances
from listwatch.review.conclusion import conclude
from listwatch.review.denials import deny_list_notes
from listwatch.review.discovery import removed_locks
from listwatch.review.lock_review import LockReview, ReviewRules
from listwatch.review.patches import patches_of
from listwatch.review.reviewer import ReleaseFindings
from listwatch.review.revision import Revision
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.strings import counted, decode_file

#: Opens the cache of what published files hold. It may add a note to the result.
OpenCache = Callable[[Review], AbstractAsyncContextManager[ArtefactCache]]
#: Is told how many packages have been read, and of how many.
Progress = Callable[[int, int], None]


@dataclass(frozen=True, slots=True)
class ReviewedFiles:
    """What is reviewed: `lock` against the file `base`, or against a git `revision`, or alone."""

    #: None, with a revision, is every lock of the repository that changed.
    lock: Path | None
    base: Path | None = None
    revision: str | None = None
    #: Globs of the paths that are left out of those.
    skip_locks: Sequence[str] = ()
    trust_project: bool = False


async def run_review(
    subject: ReviewedFiles,
    rules: ReviewRules,
    open_cache: OpenCache,
    progress: Progress,
    *,
    accept: bool,
    patch: PatchOptions | None = None,
) -> Review:
    """Raises UsageError."""
    if subject.base and subject.revision is not None:
        raise UsageError("give either two lock files, or one and --base")
    result, acceptances, revision = Review(), Acceptances(Path(REVIEWED_FILE)), None
    if subject.revision is not None:
        revision = Revision(subject.lock.absolute().parent if subject.lock else Path.cwd(), subject.revision)
        result.revision = revision.name
    levels = rules.config.settings.alerts

    def is_open(found: ReleaseFindings, reason: Reason) -> bool:
        package = str(found.change.purl)
        is_high = any(it.level == "high" for it in at_set_levels([reason], levels, package))
        return is_high and not accept and not acceptances.covering(package, found.digests, reason)

    with TemporaryDirectory() as scratch:
        locks = _read_locks(subject, rules, revision, Path(scratch), result)
        for lock in locks:
            await lock.check_extra_indexes()
            lock.hold_back_private_names(is_open)
        if total := sum(found.needs_registry for lock in locks for found in lock.findings):
            async with open_cache(result) as cache, AsyncExitStack() as pools:
                await _ask(locks, cache, pools, lambda done: progress(done, total))
                if patch:
                    result.patches = await patches_of([found for lock in locks for found in lock.findings], patch)
    if rules.deny_lists:
        result.notes += deny_list_notes(rules.deny, {purl_type for lock in locks for purl_type in lock.types})
    conclude(result, locks, levels, acceptances, accept=accept)
    if added := acceptances.save():
        result.notes.append(f"{counted(added, 'release')} added to {REVIEWED_FILE}: commit that file")
    elif revision and any(alert.acknowledged for alert in result.alerts) and _alters_acceptances(revision):
        result.notes.append(f"this change also alters {REVIEWED_FILE}: see that you agree with what it accepts")
    return result


def _read_locks(
    subject: ReviewedFiles, rules: ReviewRules, revision: Revision | None, scratch: Path, result: Review
) -> list[LockReview]:
    is_trusted = subject.trust_project
    if subject.lock and revision:
        return [pairing.lock_at_revision(rules, subject.lock, revision, scratch, is_trusted=is_trusted)]
    if subject.lock:
        return [pairing.given_lock(rules, subject.lock, subject.base, scratch, is_trusted=is_trusted)]
    if revision is None:
        raise UsageError("give a lock file, or --base REF to review every lock file that has changed since then")
    locks = list(pairing.changed_locks(rules, revision, subject.skip_locks, scratch, result, is_trusted=is_trusted))
    if not (locks or result.unjudged or removed_locks(revision)):
        result.notes.append(f"no lock file has changed since {revision}")
    return locks


async def _ask(
    locks: Sequence[LockReview], cache: ArtefactCache, pools: AsyncExitStack, on_count: Callable[[int], None]
) -> None:
    done = 0

    def count_one() -> None:
        nonlocal done
        done += 1
        on_count(done)

    on_count(0)
    for lock in locks:
        await lock.ask(await pools.enter_async_context(RegistryPool(lock.registries, cache)), count_one)


def _alters_acceptances(revision: Revision) -> bool:
    file = Path(REVIEWED_FILE).resolve()
    is_in_repository = file.is_relative_to(revision.root)
    earlier = revision.read(PurePosixPath(file.relative_to(revision.root))) if is_in_repository else None
    return is_in_repository and decode_file(earlier or b"").splitlines() != text_or_empty(file).splitlines()
