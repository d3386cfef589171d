"""A git repository at the revision that a change is reviewed against."""

import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path, PurePosixPath

from listwatch.errors import UsageError
from listwatch.text.strings import decode_file

#: The revision that stands for "whatever this change started from".
AUTOMATIC = "auto"
_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_EMPTY_TREE = ("hash-object", "-t", "tree", "--stdin")
_LINK_MODE = b"120000"


class Revision:
    """Paths are relative to `root`, the top of the working tree."""

    def __init__(self, folder: Path, name: str) -> None:
        """The revision `name` of the repository that holds `folder`. Raises UsageError."""
        if not shutil.which("git"):
            raise UsageError("--base needs git, which is not installed: give the two lock files instead")
        top = _git(folder, "rev-parse", "--show-toplevel")
        if top.returncode:
            raise UsageError(f"--base needs a git repository, and git says: {decode_file(top.stderr).strip()}")
        self.root = Path(os.fsdecode(top.stdout.removesuffix(b"\n"))).resolve()
        #: None before the first commit, when the base holds nothing.
        self.name = self._start_of_change() if name == AUTOMATIC else name
        if self.name == "HEAD" and not self._resolve("HEAD"):
            self.name = None
        tree = self._ask(*_EMPTY_TREE) if self.name is None else self._resolve(f"{self.name}^{{tree}}")
        if not tree:
            raise UsageError(f"git has no revision {name!r} here: in a shallow clone, fetch it first")
        self._tree = tree

    def __str__(self) -> str:
        return self.name or "the empty repository"

    def read(self, path: PurePosixPath) -> bytes | None:
        """A file's contents at the revision; None if it had none."""
        if path not in self.files and self.links.isdisjoint(path.parents):
            return None
        # Only in a batch does git follow links, and then no further than the revision's own tree.
        asked = os.fsencode(f"{self._tree}:{path}\n")
        answer = _git(self.root, "cat-file", "--batch=%(objecttype)", "--follow-symlinks", given=asked).stdout
        return answer.removeprefix(b"blob\n").removesuffix(b"\n") if answer.startswith(b"blob\n") else None

    def is_untracked(self, path: PurePosixPath) -> bool:
        """Whether a file of the working tree came with no commit, in any letter case and by no link."""
        file = self.root / path
        return os.path.realpath(file) == str(file) and file.is_file() and str(path).lower() not in self._tracked

    @cached_property
    def files(self) -> dict[PurePosixPath, bytes]:
        """The revision's files, each with its mode."""
        rows = (row.partition(b"\t") for row in self._list("ls-tree", "-r", "-z", "--full-tree", self._tree))
        return {PurePosixPath(os.fsdecode(path)): about.split()[0] for about, _, path in rows}

    @cached_property
    def working_files(self) -> list[PurePosixPath]:
        """The files of the working tree that git tracks, or does not ignore."""
        rows = self._list("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted({PurePosixPath(os.fsdecode(row)) for row in rows})

    @cached_property
    def changed(self) -> set[PurePosixPath]:
        """The tracked files that are not in the working tree as they were at the revision."""
        rows = self._list("diff", "--no-ext-diff", "--no-renames", "--name-only", "-z", self._tree, "--")
        return {PurePosixPath(os.fsdecode(row)) for row in rows}

    @cached_property
    def moves(self) -> dict[PurePosixPath, PurePosixPath]:
        """By its present path, where each file that git sees as moved was at the revision."""
        options = ("--no-ext-diff", "--find-renames", "--diff-filter=R", "--name-status", "-z")
        fields = [PurePosixPath(os.fsdecode(it)) for it in self._list("diff", *options, self._tree, "--")]
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    @cached_property
    def links(self) -> set[PurePosixPath]:
        """The revision's symbolic links."""
        return {path for path, mode in self.files.items() if mode == _LINK_MODE}

    @cached_property
    def _tracked(self) -> set[str]:
        return {os.fsdecode(row).lower() for row in self._list("ls-files", "-z", "--cached")}

    def _start_of_change(self) -> str | None:
        """What a commit hook, or a CI job that runs the same hooks, should compare with."""
        if pushed := os.environ.get("PRE_COMMIT_FROM_REF"):
            return self._ask("merge-base", "--end-of-options", pushed, "HEAD") or pushed
        head = self._resolve("HEAD")
        is_committing = _git(self.root, "diff", "--cached", "--quiet", "--no-ext-diff").returncode != 0
        if not head or is_committing:
            return "HEAD"
        fork = next(filter(None, (self._ask("merge-base", it, "HEAD") for it in _MAIN_BRANCHES)), None)
        if fork and fork != head:
            return fork
        if self._ask("rev-parse", "--is-shallow-repository") == "true" and not self._is_merge_with_parent():
            raise UsageError("--base auto cannot tell where this change began in a shallow clone: fetch all history")
        return "HEAD^" if self._resolve("HEAD^") else None

    def _is_merge_with_parent(self) -> bool:
        return bool(self._resolve("HEAD^2"))

    def _resolve(self, name: str) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def _ask(self, *arguments: str) -> str:
        """Empty if git has no answer."""
        done = _git(self.root, *arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def _list(self, *arguments: str) -> list[bytes]:
        done = _git(self.root, *arguments)
        if done.returncode:
            raise UsageError(f"git {arguments[0]} failed: {decode_file(done.stderr).strip()}")
        return done.stdout.split(b"\0")[:-1]


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # A commit hook is given these for the top of the repository, where they would mislead a git run elsewhere.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, input=given, env=environment, check=False)
