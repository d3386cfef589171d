"""listwatch-reviewed.toml: the findings that a person has looked at, each bound to a release and its digest."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from listwatch.ecosystems.manifest import list_at, read_text, text_at, without_secrets
from listwatch.errors import UsageError
from listwatch.model.alert import Reason
from listwatch.review.mismatch import fingerprint
from listwatch.text.strings import printable
from listwatch.text.times import now
from listwatch.text.toml import parse_toml

_HEADER = """\
# What `listwatch review --accept` found, and somebody has looked at. Commit this file, and read changes to it as you
# would read code. An entry holds for one release with one digest, and only for the findings that it lists.
"""
_LONGEST_SHOWN = 120
_DIGEST_SHOWN = 32
#: These are about a release by its name, and are also found where its digest is not known.
_RULES_WITHOUT_DIGEST = ("denied", "registry-changed")


@dataclass(frozen=True, slots=True)
class Acceptance:
    package: str
    digest: str
    findings: frozenset[str]
    on: datetime
    note: str | None = None


class Acceptances:
    """The entries of the file. Reading and saving raise UsageError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: dict[str, list[Acceptance]] = {}
        self._added: list[Acceptance] = []
        for entry in _read(path):
            self._entries.setdefault(entry.package, []).append(entry)

    def covering(self, package: str, digests: frozenset[str], reason: Reason) -> Acceptance | None:
        """The entry that accepts one finding on a release whose artefacts have these digests."""
        digest, spellings = _one_digest(digests), {_spelled(reason)}
        if reason.listing and digests:
            # What a release's own archive brings is fixed by its digest, so the rule and subject are enough to name it.
            spellings.add(_rule_and_subject(reason))
        for entry in self._entries.get(printable(package), ()):
            if (entry.digest == digest or reason.rule in _RULES_WITHOUT_DIGEST) and spellings & entry.findings:
                return entry
        return None

    def add(self, package: str, digests: frozenset[str], reasons: Iterable[Reason]) -> None:
        """Accept those of the findings that no entry covers yet."""
        if findings := frozenset(_spelled(it) for it in reasons if not self.covering(package, digests, it)):
            today = now().replace(hour=0, minute=0, second=0, microsecond=0)
            entry = Acceptance(printable(package), _one_digest(digests), findings, today)
            self._entries.setdefault(entry.package, []).append(entry)
            self._added.append(entry)

    def save(self) -> int:
        """Append what was added, and say how many entries that is. What people wrote in the file stays."""
        if not self._added:
            return 0
        tables = [
            f"\n[[reviewed]]\npackage = {_toml(it.package)}\ndigest = {_toml(it.digest)}\n"
            f"findings = {_toml(sorted(it.findings))}\ndate = {it.on.date()}\n"
            for it in self._added
        ]
        partial = self._path.with_name(f".{self._path.name}.new")
        try:
            text = read_text(self._path).rstrip("\n") + "\n" if self._path.exists() else _HEADER
            partial.unlink(missing_ok=True)
            partial.write_text(text + "".join(tables), "utf-8")
            partial.replace(self._path)
        except (OSError, ValueError) as error:
            raise UsageError(f"{self._path} cannot be written: {error}") from None
        return len(tables)


def _read(path: Path) -> list[Acceptance]:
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


def _one_digest(digests: frozenset[str]) -> str:
    """The strongest digest of a release. One of many artefacts has one digest of all theirs."""
    strongest = max((it.partition(":")[0] for it in digests), key=lambda it: (len(it), it), default="")
    kept = [it for it in digests if it.startswith(f"{strongest}:")]
    if len(kept) > 1:
        return f"files:{fingerprint(kept)}"
    return printable(kept[0]) if kept else "none"


def _spelled(reason: Reason) -> str:
    """A finding as the file has it: "hook-added postinstall: node setup.js (9f2c…)"."""
    text = _rule_and_subject(reason)
    if reason.seen:
        text += f": {_shown(reason.seen)}"
    if reason.digest:
        text += f" ({printable(reason.digest[-_DIGEST_SHOWN:])})"
    return text


def _rule_and_subject(reason: Reason) -> str:
    return f"{reason.rule} {_shown(reason.subject)}"


def _shown(text: str) -> str:
    """The text itself if it can be committed and read, and else a digest of it."""
    is_plain = len(text) <= _LONGEST_SHOWN and text == without_secrets(printable(text))
    return text if is_plain else fingerprint([text])


def _toml(value: str | list[str]) -> str:
    # JSON spells printable text as TOML does.
    return json.dumps(value, ensure_ascii=False)
