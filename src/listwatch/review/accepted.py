"""listwatch-reviewed.toml: the findings that a person has looked at, each bound to a release and its digest."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from listwatch.ecosystems.manifest import list_at, read_text, text_at
from listwatch.errors import UsageError
from listwatch.model.alert import Reason
from listwatch.review.mismatch import fingerprint
from listwatch.text.strings import printable
from listwatch.text.toml import parse_toml

_HEADER = """\
# What `listwatch review --accept` found, and somebody has looked at. Commit this file, and read changes to it as you
# would read code. An entry holds for one release with one digest, and only for the findings that it lists.
"""
_LONGEST_SUBJECT = 120


@dataclass(frozen=True, slots=True)
class Acceptance:
    package: str
    digest: str
    findings: frozenset[str]
    on: datetime
    note: str | None = None

    @classmethod
    def of(cls, package: str, digests: frozenset[str], reasons: Iterable[Reason], on: datetime) -> "Acceptance":
        """The acceptance that a release's high reasons need."""
        strongest = max((it.partition(":")[0] for it in digests), key=lambda it: (len(it), it), default="")
        kept = [it for it in digests if it.startswith(f"{strongest}:")]
        # A release of many wheels has one digest of all theirs.
        digest = kept[0] if len(kept) == 1 else f"files:{fingerprint(kept)}" if kept else "none"
        findings = frozenset(_finding(reason) for reason in reasons if reason.level == "high")
        return cls(printable(package), printable(digest), findings, on)

    def covers(self, other: "Acceptance") -> bool:
        return (self.package, self.digest) == (other.package, other.digest) and self.findings >= other.findings


def read_acceptances(path: Path) -> list[Acceptance]:
    """Raises UsageError."""
    try:
        tables = parse_toml(read_text(path)) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path} cannot be used: {error}") from None
    entries = list_at(tables, "reviewed")
    is_whole = all(text_at(it, "package") and text_at(it, "digest") for it in entries)
    if tables and not (tables.keys() == {"reviewed"} and entries and is_whole):
        raise UsageError(f"{path} cannot be used: it must hold [[reviewed]] tables, each with `package` and `digest`")
    found = []
    for entry in entries:
        day = entry["date"] if isinstance(entry.get("date"), date) else date(1970, 1, 1)
        findings = frozenset(it for it in list_at(entry, "findings") if isinstance(it, str))
        on = datetime(day.year, day.month, day.day, tzinfo=UTC)
        found.append(Acceptance(entry["package"], entry["digest"], findings, on, text_at(entry, "note") or None))
    return found


def add_acceptances(path: Path, acceptances: Sequence[Acceptance]) -> None:
    """Append to the file, which keeps what people wrote in it. Raises UsageError."""
    tables = [
        f"\n[[reviewed]]\npackage = {_toml(it.package)}\ndigest = {_toml(it.digest)}\n"
        f"findings = {_toml(sorted(it.findings))}\ndate = {it.on.date()}\n"
        for it in acceptances
    ]
    partial = path.with_name(f".{path.name}.new")
    try:
        text = read_text(path).rstrip("\n") + "\n" if path.exists() else _HEADER
        partial.unlink(missing_ok=True)
        partial.write_text(text + "".join(tables), "utf-8")
        partial.replace(path)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be written: {error}") from None


def _finding(reason: Reason) -> str:
    subject = printable(reason.subject)
    return f"{reason.rule} {subject if len(subject) <= _LONGEST_SUBJECT else fingerprint([subject])}"


def _toml(value: str | list[str]) -> str:
    # JSON spells printable text as TOML does.
    return json.dumps(value, ensure_ascii=False)
