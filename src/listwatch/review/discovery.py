"""Finding a repository's lock files, and what each was at the base."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from listwatch.ecosystems.lock_names import lock_type, may_bear_on
from listwatch.review.revision import Revision


def lock_files(revision: Revision, skip: Sequence[str]) -> Iterator[PurePosixPath]:
    """Each lock file of the working tree that no glob of `skip` fits."""
    for path in revision.working_files:
        is_skipped = any(fnmatchcase(str(path), glob) for glob in skip)
        if lock_type(path) is not None and not is_skipped and os.path.lexists(revision.root / path):
            yield path


def removed_locks(revision: Revision) -> list[PurePosixPath]:
    """The revision's lock files that are gone, and that no other takes the place of."""
    bases = {path_at_base(revision, path) for path in lock_files(revision, ()) if is_changed(revision, path)}
    gone = (path for path in revision.changed - bases if not os.path.lexists(revision.root / path))
    return sorted(filter(lock_type, gone))


def is_changed(revision: Revision, path: PurePosixPath) -> bool:
    return path in revision.changed or path not in revision.files


def may_have_changed(revision: Revision, lock: PurePosixPath) -> bool:
    """Whether what a lock installs may have changed, by another file or by whatever a link leads to."""
    return is_changed(revision, lock) or any(may_bear_on(it, lock) for it in (*revision.changed, *revision.links))


def path_at_base(revision: Revision, path: PurePosixPath) -> PurePosixPath:
    """Where a lock file was at the revision: in its place, where it was moved from, or as the lock that it replaces."""
    if revision.read(path) is not None:
        return path
    if path in revision.moves:
        return revision.moves[path]
    # git sees no move where the file is untracked, was much changed, or was written anew by another installer.
    kind = lock_type(path)
    alike = [it for it in revision.files if kind and lock_type(it) == kind and it not in revision.moves.values()]
    gone = [it for it in alike if not os.path.lexists(revision.root / it)]
    for candidates in ([it for it in gone if it.parent == path.parent], [it for it in gone if it.name == path.name]):
        if len(candidates) == 1:
            return candidates[0]
    return path
