"""Which locks a review is about, the base of each, and whose settings choose its registries."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from listwatch.ecosystems.lock_names import lock_type
from listwatch.errors import UsageError
from listwatch.model.review import Review, Unjudged
from listwatch.review.discovery import is_changed, lock_files, may_have_changed, removed_locks
from listwatch.review.inputs import file_at_revision, given_file, is_in_one_project
from listwatch.review.lock_review import LockReview, ReviewRules
from listwatch.review.revision import Revision


def given_lock(rules: ReviewRules, lock: Path, base: Path | None, scratch: Path, *, is_trusted: bool) -> LockReview:
    """One lock, against another file or alone."""
    new = given_file(lock, scratch / "new", is_trusted=is_trusted)
    old = given_file(base, scratch / "base", is_trusted=is_trusted) if base else None
    if old:
        old = old._replace(project=replace(old.project, is_base=True))
    is_changes_own = old is None or base is None or old.path != base or is_in_one_project(base, lock)
    # Who gives the registry does so to keep a stranger's settings from choosing it.
    is_set_aside = is_changes_own and not is_trusted
    return LockReview(rules, new, old, (old or new).project, unless_given=is_set_aside)


def lock_at_revision(
    rules: ReviewRules, lock: Path, revision: Revision, scratch: Path, *, is_trusted: bool
) -> LockReview:
    """One lock against its own past. The change's own settings count only if the user vouches for them."""
    new = given_file(lock, scratch / "new", is_trusted=is_trusted)
    old = file_at_revision(new, lock, revision, scratch / "base")
    return LockReview(rules, new, old, new.project if is_trusted else old.project)


def changed_locks(
    rules: ReviewRules, revision: Revision, skip: Sequence[str], scratch: Path, result: Review, *, is_trusted: bool
) -> Iterator[LockReview]:
    """Each lock of the repository that has changed, or whose settings or included files have.

    What cannot be read goes into `result`. A deny list holds for the unchanged locks too.
    """
    for path in removed_locks(revision):
        result.notes.append(f"{path} was removed, so it no longer fixes what is installed")
    for number, path in enumerate(lock_files(revision, skip)):
        shown, has_changed = Path(os.path.relpath(revision.root / path)), is_changed(revision, path)
        if not lock_type(path):
            if has_changed:
                result.notes.append(f"{shown} changed, and is not reviewed: its ecosystem is not read")
            continue
        if not (rules.deny or may_have_changed(revision, path)):
            continue
        try:
            review = lock_at_revision(rules, shown, revision, scratch / str(number), is_trusted=is_trusted)
        except UsageError as error:
            if has_changed or rules.deny or _was_readable(rules, shown, revision, scratch / f"{number}-again"):
                result.unjudged.append(Unjudged("", f"{error} (--skip-lock leaves a file out)"))
            continue
        if has_changed or review.has_news or rules.deny:
            yield review


def _was_readable(rules: ReviewRules, lock: Path, revision: Revision, scratch: Path) -> bool:
    """Whether a lock and its settings could be read at the revision. If so, the change has broken them."""
    try:
        old = file_at_revision(given_file(lock, scratch / "new"), lock, revision, scratch / "base")
        LockReview(rules, old, old, old.project)
    except UsageError:
        return False
    return True
