"""The lock files of a review: as given, from a pipe, or from a git revision. The new one may be a stranger's."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from listwatch.ecosystems.formats import NAMES_NOTHING, format_of, read_file
from listwatch.ecosystems.lock_names import RANGES_ONLY
from listwatch.ecosystems.manifest import Manifest, read_text, text_or_empty
from listwatch.ecosystems.registries import Checkout
from listwatch.errors import UsageError
from listwatch.review.discovery import path_at_base
from listwatch.review.revision import Revision


class LockFile(NamedTuple):
    path: Path
    #: What messages call it.
    label: str
    #: Whether a file that it includes may be read.
    admits: Callable[[Path], bool]
    #: The project whose installer settings go with it.
    project: Checkout
    #: False for a base that the revision does not have.
    exists: bool = True

    def read(self, *, may_be_blank: bool = False) -> Manifest:
        """Raises UsageError if nothing of it can be read."""
        if not self.exists:
            return Manifest()
        text = text_or_empty(self.path)
        if (form := format_of(self.path, text)) and form.name in RANGES_ONLY:
            raise UsageError(f"{self.label} names ranges, not what is installed: give the lock file beside it")
        manifest = read_file(self.path, None, "", Manifest(admits=self.admits))
        manifest.unread = {reason: self._reworded(it) for reason, it in manifest.unread.items()}
        manifest.subjects = {self._reworded(it): name for it, name in manifest.subjects.items()}
        manifest.indexes = {self._reworded(it): address for it, address in manifest.indexes.items()}
        if manifest.wanted or manifest.pins:
            return manifest
        # A blank file is more likely the output of a command that failed than a lock without packages.
        if NAMES_NOTHING in manifest.problems[0] and (text.strip() or may_be_blank):
            return Manifest(presumed_members=manifest.presumed_members)
        if manifest.subjects and (form or len(manifest.subjects) == len(manifest.problems)):
            return manifest
        raise UsageError(self._reworded(manifest.problems[0]))

    def _reworded(self, problem: str) -> str:
        """The readers speak of a source that watches the file."""
        problem = problem.replace(str(self.path), self.label, 1).replace("is not watched: ", "cannot be judged: ", 1)
        return problem.replace("at the source's `url`", "in the indexes that the base or --index-url names")


def given_file(path: Path, scratch: Path, *, is_trusted: bool = False) -> LockFile:
    """`scratch` is an empty folder, for what can be read only once. Raises UsageError."""
    root = _project_root(path)

    def admits(file: Path) -> bool:
        # What a file includes is quoted in the report, and that may be posted in public.
        real = Path(os.path.realpath(file))
        return real.is_relative_to(root) and ".git" not in real.parts[len(root.parts) :]

    if os.path.isfile(path) and not str(path).startswith("/dev/"):  # noqa: PTH113 (Path.is_file raises for a long name)
        if not admits(path):
            raise UsageError(f"{path} is a link to a file outside the project, and is not read")
        return LockFile(path, str(path), admits, Checkout.at(path.parent, is_trusted=is_trusted, lock=path))
    try:
        text = read_text(path)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    scratch.mkdir(parents=True)
    (copy := scratch / path.name).write_text(text, "utf-8", "replace")
    # A pipe belongs to no project, so the current directory's settings go with it.
    return LockFile(copy, str(path), lambda _: False, Checkout.at(Path.cwd(), is_trusted=is_trusted, lock=copy))


def file_at_revision(lock: LockFile, given: Path, revision: Revision, scratch: Path) -> LockFile:
    """The base of the lock at the path `given`, copied below `scratch` with whatever else of the revision is read."""
    own = PurePosixPath(given.absolute().parent.resolve().relative_to(revision.root), given.name)
    earlier = path_at_base(revision, own)

    def fetch(copy: Path) -> bool:
        copy = Path(os.path.normpath(copy))
        if not copy.is_relative_to(scratch):
            return False
        if not os.path.lexists(copy) and (data := revision.read(PurePosixPath(copy.relative_to(scratch)))) is not None:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        return True

    def read_settings(file: Path) -> str:
        if not fetch(file):
            return ""
        path = PurePosixPath(Path(os.path.normpath(file)).relative_to(scratch))
        # A file that git does not track came with no change. A CI job often writes its registry and token to one.
        is_own = file != copy and revision.is_untracked(path)
        return text_or_empty(revision.root / path if is_own else file)

    copy = scratch / earlier
    copy.parent.mkdir(parents=True)
    fetch(copy)
    project = replace(lock.project, folder=copy.parent, is_trusted=True, is_base=True, read=read_settings)
    project = replace(project, lock=copy if copy.exists() else None)
    return LockFile(copy, f"{given if earlier == own else earlier} at {revision}", fetch, project, copy.exists())


def is_in_one_project(base: Path, lock: Path) -> bool:
    """Whether the change that brings `lock` could also have written the settings that go with `base`."""
    folder, changed = (Path(os.path.realpath(it.absolute().parent)) for it in (base, lock))
    return folder.is_relative_to(_repository_of(changed) or changed) or changed.is_relative_to(folder)


def _project_root(path: Path) -> Path:
    """The repository that a file lies in; else the current directory, if it lies there; else its own folder."""
    folder = Path(os.path.realpath(path.absolute().parent))
    return _repository_of(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)


def _repository_of(folder: Path) -> Path | None:
    return next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)
