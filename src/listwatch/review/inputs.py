"""The lock files of a review: as given, from a pipe, or from a git revision. The new one may be a stranger's."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from listwatch.ecosystems.formats import NAMES_NOTHING, format_of, read_file
from listwatch.ecosystems.manifest import Manifest, read_text, text_or_empty
from listwatch.errors import UsageError
from listwatch.text.strings import decode_file

_RANGES_ONLY = ("package.json", "pyproject.toml")
#: What says where a project's packages come from. npm looks for them in each folder above the lock file.
_SETTINGS = (".npmrc", "package.json")


class LockFile(NamedTuple):
    path: Path
    #: What messages call it.
    label: str
    #: Whether a file that it includes may be read.
    admits: Callable[[Path], bool]
    #: False for a base that the revision does not have.
    exists: bool = True

    def read(self, index: str, *, may_be_blank: bool = False) -> Manifest:
        """Raises UsageError if nothing of it can be read."""
        if not self.exists:
            return Manifest()
        text = text_or_empty(self.path)
        if (form := format_of(self.path, text)) and form.name in _RANGES_ONLY:
            raise UsageError(f"{self.label} names ranges, not what is installed: give the lock file beside it")
        manifest = read_file(self.path, None, index, Manifest(admits=self.admits))
        manifest.unread = {reason: self._reworded(it) for reason, it in manifest.unread.items()}
        manifest.subjects = {self._reworded(it): name for it, name in manifest.subjects.items()}
        if manifest.wanted or manifest.pins:
            return manifest
        # A blank file is more likely the output of a command that failed than a lock without packages.
        if NAMES_NOTHING in manifest.problems[0] and (text.strip() or may_be_blank):
            return Manifest()
        if manifest.subjects and (form or len(manifest.subjects) == len(manifest.problems)):
            return manifest
        raise UsageError(self._reworded(manifest.problems[0]))

    def _reworded(self, problem: str) -> str:
        """The readers speak of a source that watches the file."""
        problem = problem.replace(str(self.path), self.label, 1).replace("is not watched: ", "cannot be judged: ", 1)
        return problem.replace("at the source's `url`", "in one index, which review's own --index-url names")


def given_file(path: Path, scratch: Path) -> LockFile:
    """`scratch` is an empty folder, for what can be read only once. Raises UsageError."""
    root = _project_root(path)

    def admits(file: Path) -> bool:
        # What a file includes is quoted in the report, and that may be posted in public.
        real = Path(os.path.realpath(file))
        return real.is_relative_to(root) and ".git" not in real.parts[len(root.parts) :]

    if os.path.isfile(path) and not str(path).startswith("/dev/"):  # noqa: PTH113 (Path.is_file raises for a long name)
        if not admits(path):
            raise UsageError(f"{path} is a link to a file outside the project, and is not read")
        return LockFile(path, str(path), admits)
    try:
        text = read_text(path)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    scratch.mkdir(parents=True)
    (scratch / path.name).write_text(text, "utf-8", "replace")
    return LockFile(scratch / path.name, str(path), lambda _: False)


def file_at_revision(path: Path, revision: str, scratch: Path) -> LockFile:
    """The file as git has it at a revision, copied below `scratch` with what it includes. Raises UsageError."""
    if not shutil.which("git"):
        raise UsageError("--base needs git, which is not installed: give the two lock files instead")
    folder = path.absolute().parent
    top = _git(folder, "rev-parse", "--show-toplevel")
    if top.returncode:
        raise UsageError(f"--base needs a git repository, and git says: {decode_file(top.stderr).strip()}")
    root = Path(os.fsdecode(top.stdout.removesuffix(b"\n")))
    tree = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    if tree.returncode:
        raise UsageError(f"git has no revision {revision!r} here: in a shallow clone, fetch it first")

    def fetch(copy: Path) -> bool:
        copy = Path(os.path.normpath(copy))
        if not copy.is_relative_to(scratch):
            return False
        # Only in a batch does git follow links, and then no further than the revision's own tree.
        asked = tree.stdout.strip() + b":" + os.fsencode(copy.relative_to(scratch).as_posix()) + b"\n"
        answer = _git(root, "cat-file", "--batch=%(objecttype)", "--follow-symlinks", given=asked).stdout
        if answer.startswith(b"blob\n"):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(answer.removeprefix(b"blob\n").removesuffix(b"\n"))
        return True

    copy = scratch / folder.resolve().relative_to(root.resolve()) / path.name
    copy.parent.mkdir(parents=True)
    for file in (copy, *(parent / name for parent in copy.parents for name in _SETTINGS)):
        fetch(file)
    for parent in (it for it in copy.parents if it.is_relative_to(scratch)):
        # A file that git does not track came with no change. A CI job often writes its registry and token to one.
        own = parent.relative_to(scratch) / ".npmrc"
        text = text_or_empty(root / own)
        if text and _git(root, "ls-files", "--error-unmatch", f":(icase,literal){own.as_posix()}").returncode == 1:
            (scratch / own).write_text(text, "utf-8", "replace")
    return LockFile(copy, f"{path} at {revision}", fetch, copy.exists())


def differs_from_revision(path: Path, revision: str) -> bool:
    """Whether a file in the current directory has other lines than git has for it at a revision."""
    blob = _git(Path.cwd(), "cat-file", "blob", "--end-of-options", f"{revision}:./{path}")
    return decode_file(blob.stdout).splitlines() != text_or_empty(path).splitlines()


def _project_root(path: Path) -> Path:
    """The repository that a file lies in; else the current directory, if it lies there; else its own folder."""
    folder = Path(os.path.realpath(path.absolute().parent))
    repository = next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)
    return repository or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # A commit hook is given these for the top of the repository, where they would mislead a git run elsewhere.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, input=given, env=environment, check=False)
