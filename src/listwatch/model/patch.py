"""The changed lines of files, and their form as a unified diff."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from listwatch.text.strings import printable

PATCH_KEYS = ("path", "old_path", "new_path", "runs_at_install", "is_named", "is_exact", "notes", "text")
#: Stands before each line that is no part of the diff that `git apply` reads.
ASIDE = "| "


@dataclass(frozen=True, slots=True)
class PatchOptions:
    #: Files, folders or globs. If there are any, only the files that they match are read.
    paths: Sequence[str] = ()
    #: Every line as it is, with nothing cut or spelled out.
    raw: bool = False
    #: `paths` are whole paths, and no patterns.
    is_literal: bool = False
    #: Only the files that run at installation, and those that an alert names.
    only_emphasised: bool = False

    @classmethod
    def of(cls, asked: bool | str | Sequence[str], *, raw: bool = False) -> "PatchOptions | None":
        """From an argument that is True for all files, or one or several paths."""
        if isinstance(asked, bool):
            return cls(raw=raw) if asked or raw else None
        return cls([asked] if isinstance(asked, str) else list(asked), raw)

    def takes(self, path: str) -> bool:
        """A pattern matches the whole path, or a part of it from one slash to another."""
        if self.is_literal:
            return path in self.paths
        patterns = [pattern.strip().removeprefix("./").strip("/") for pattern in self.paths]
        return not patterns or any(f"/{it}/" in f"/{path}/" or fnmatchcase(f"/{path}/", f"*/{it}/*") for it in patterns)


@dataclass(frozen=True, slots=True)
class FileContents:
    """What was read of one side of a patch."""

    #: The bytes of the files that were asked for, by path, less those that the side lacks.
    files: dict[str, bytes] = field(default_factory=dict)
    #: The CRC-32 of every file by path, where the archive's directory gives it, as a zip's does.
    checksums: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class FilePatch:
    #: None on the side that lacks the file.
    old_path: str | None
    new_path: str | None
    #: The hunks: lines without their ends that start with "@@", " ", "-", "+" or a backslash.
    lines: list[str] = field(default_factory=list)
    #: Whether applying `lines` gives the new file. If not, they are cut, have characters spelled out, or are absent.
    is_exact: bool = True
    #: Why they are not exact, and what else the reader should know.
    notes: list[str] = field(default_factory=list)
    #: Whether `lines` were cut or have characters spelled out, as they would not with `PatchOptions.raw`.
    is_altered: bool = False
    runs_at_install: bool = False
    #: Whether an alert names the file.
    is_named: bool = False

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def remark(self) -> str:
        roles = {"runs at installation": self.runs_at_install, "named in an alert": self.is_named}
        return "; ".join([*(role for role, has_it in roles.items() if has_it), *self.notes])

    @property
    def text(self) -> str:
        """As `git diff` writes it. Lines that are not exact are set aside, so that the other files still apply."""
        lines = [printable(f"# {self.path}: {self.remark}")] if self.remark else []
        if self.is_exact:
            lines += [*self._header(), *self.lines]
        else:
            lines += [ASIDE + line for line in self.lines]
        return "".join(f"{line}\n" for line in lines)

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in PATCH_KEYS}

    def _header(self) -> list[str]:
        old, new = _quoted(f"a/{self.old_path or self.path}"), _quoted(f"b/{self.path}")
        header = [f"diff --git {old} {new}"]
        if self.old_path is None:
            header.append("new file mode 100644")
            old = "/dev/null"
        elif self.new_path is None:
            header.append("deleted file mode 100644")
            new = "/dev/null"
        elif self.old_path != self.new_path:
            header += [f"rename from {_quoted(self.old_path)}", f"rename to {_quoted(self.new_path)}"]
        if self.lines:
            # A tab ends a name that has spaces.
            header += [f"{mark} {name}" + ("\t" if " " in name else "") for mark, name in (("---", old), ("+++", new))]
        return header


@dataclass(slots=True)
class Patch:
    #: What was compared. `a` is empty where a release is compared with nothing.
    a: str
    b: str
    #: What runs at installation comes first, then what an alert names.
    files: list[FilePatch] = field(default_factory=list)
    #: Artefacts that are gone or could not be read, and bytes that are not those indexed.
    problems: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return printable(f"# {self.a or 'nothing'} → {self.b}")

    @property
    def text(self) -> str:
        problems = "".join(f"# error: {printable(problem)}\n" for problem in self.problems)
        return problems + "".join(file.text for file in self.files)

    def to_json(self) -> dict[str, Any]:
        return {"a": self.a, "b": self.b, "files": [file.to_json() for file in self.files], "problems": self.problems}


def _quoted(path: str) -> str:
    """A path as git spells it in a header: in quotes, with bytes in octal, unless it is plain."""
    if path.isprintable() and not {'"', "\\"}.intersection(path):
        return path
    is_plain = {byte for byte in range(32, 127) if chr(byte) not in '"\\'}.__contains__
    data = path.encode("utf-8", "backslashreplace")
    return '"' + "".join(chr(byte) if is_plain(byte) else f"\\{byte:03o}" for byte in data) + '"'
