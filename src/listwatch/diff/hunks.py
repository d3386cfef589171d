"""The hunks of one file: exact where they can be read as they are, and otherwise cut and spelled out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from listwatch.text.line_diff import Replacement, replacements
from listwatch.text.strings import counted

CONTEXT = 3
#: A longer line is cut around what changed in it.
LONGEST_LINE = 2_000
#: The most lines that are shown of one file.
MOST_LINES = 20_000

_NO_NEWLINE = "\\ No newline at end of file"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
#: Minified code is compared in pieces that end like statements, and long words in pieces of a fixed length.
_PIECE = re.compile(r"[^;,{}\n]{0,200}[;,{}\n]?")
_AROUND, _LONGEST_CHANGE, _MOST_CHANGES = 80, 1_200, 30
_PADDING = re.compile(r"[ \t]{60,}")
#: What a terminal acts on, what reorders text or takes no room, and bytes that are not UTF-8.
_HIDDEN = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164"
    "\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
#: Uses of those that hide nothing: a CRLF ending, a page break, a byte order mark, and the marks within an emoji.
_HARMLESS = re.compile(
    "\r$|(?<=^.)(?:\f\r?$|\ufeff)|(?<=[\u203c-\u2bff\U0001f000-\U0001faff])(?:\ufe0f\u200d?|\u200d)",
)
#: A NUL in a comment does not stop these from running, so it must not make them pass for binary.
_SCRIPT = re.compile(r"\.(?:[cm]?[jt]sx?|py|pyw|pth|sh|bash|bat|cmd|ps1|gypi?|json|rb|pl|php|html?)$", re.IGNORECASE)


class Hunks(NamedTuple):
    lines: list[str]
    #: In which ways they differ from the exact lines. Empty if they do not.
    alterations: list[str]


def is_text(path: str, data: bytes) -> bool:
    return b"\0" not in data or data.startswith(b"#!") or _SCRIPT.search(path) is not None


def hunks_of(before: bytes, after: bytes, *, raw: bool = False) -> Hunks:
    """With `raw` nothing is cut or spelled out, and bytes that are not UTF-8 are kept as surrogates."""
    old, new = (_LINE.findall(data.decode("utf-8", "surrogateescape")) for data in (before, after))
    writer = _HunkWriter(old, new, raw)
    for group in _groups(replacements(old, new)):
        writer.add(group)
    return writer.finish()


def whole_file(data: bytes) -> Hunks:
    """All lines of a file that did not change, as context."""
    lines = _LINE.findall(data.decode("utf-8", "surrogateescape"))
    writer = _HunkWriter(lines, lines, raw=False)
    writer.add_whole()
    return writer.finish()


def _groups(changes: Sequence[Replacement]) -> Iterator[list[Replacement]]:
    """The changes of each hunk: those whose contexts would touch."""
    group: list[Replacement] = []
    for change in changes:
        if group and change.old_start - group[-1].old_end > 2 * CONTEXT:
            yield group
            group = []
        group.append(change)
    if group:
        yield group


class _HunkWriter:
    def __init__(self, old: list[str], new: list[str], raw: bool) -> None:
        self._old, self._new, self._raw = old, new, raw
        self._lines: list[str] = []
        self._has_cut = False

    def add(self, group: list[Replacement]) -> None:
        first, last = group[0], group[-1]
        lead, trail = min(CONTEXT, first.old_start), min(CONTEXT, len(self._old) - last.old_end)
        old_range = _range(first.old_start - lead, last.old_end + trail)
        self._lines.append(f"@@ -{old_range} +{_range(first.new_start - lead, last.new_end + trail)} @@")
        position = first.old_start - lead
        for change in group:
            self._add_lines(" ", self._old[position : change.old_start], 2 * _AROUND)
            self._add_change(self._old[change.old_start : change.old_end], self._new[change.new_start : change.new_end])
            position = change.old_end
        self._add_lines(" ", self._old[position : position + trail], 2 * _AROUND)

    def add_whole(self) -> None:
        whole = _range(0, len(self._old))
        self._lines.append(f"@@ -{whole} +{whole} @@")
        self._add_lines(" ", self._old, _LONGEST_CHANGE)

    def finish(self) -> Hunks:
        if self._raw:
            return Hunks(self._lines, [])
        alterations = ["long lines are cut"] if self._has_cut else []
        kept = self._lines[:MOST_LINES]
        lines = [_spelled_out(line) for line in kept]
        if lines != kept:
            alterations.append("hidden characters are spelled out")
        if left_out := len(self._lines) - len(kept):
            alterations.append(f"{counted(left_out, 'more line')} not shown")
        return Hunks(lines, alterations)

    def _add_change(self, removed: list[str], added: list[str]) -> None:
        long_removed, long_added = ([line for line in side if self._is_long(line)] for side in (removed, added))
        if not (long_removed and long_added):
            self._add_lines("-", removed, _LONGEST_CHANGE)
            self._add_lines("+", added, _LONGEST_CHANGE)
            return
        self._has_cut = True
        self._add_lines("-", [line for line in removed if not self._is_long(line)], _LONGEST_CHANGE)
        self._add_lines("+", [line for line in added if not self._is_long(line)], _LONGEST_CHANGE)
        self._lines += _changes_within("".join(long_removed), "".join(long_added))

    def _add_lines(self, mark: str, lines: list[str], room: int) -> None:
        """`room` is what a line that is too long is cut to."""
        for line in lines:
            text = line.removesuffix("\n")
            if self._is_long(line):
                text, self._has_cut = _shortened(text, room), True
            self._lines.append(mark + text)
        if lines and not lines[-1].endswith("\n"):
            self._lines.append(_NO_NEWLINE)

    def _is_long(self, line: str) -> bool:
        return len(line) > LONGEST_LINE and not self._raw


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"


def _changes_within(before: str, after: str) -> list[str]:
    """A removed and an added excerpt for each place at which two minified texts differ, if few; else the largest."""
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    changes = replacements(old, new)
    by_size = sorted(changes, key=lambda change: -sum(map(len, new[change.new_start : change.new_end])))
    lines = []
    for change in sorted(by_size[:_MOST_CHANGES]):
        lines.append("-" + _excerpt(old, change.old_start, change.old_end))
        lines.append("+" + _excerpt(new, change.new_start, change.new_end))
    if len(changes) > _MOST_CHANGES:
        lines.append(f"\\ {counted(len(changes) - _MOST_CHANGES, 'smaller change')} in these lines not shown")
    return lines


def _excerpt(pieces: list[str], start: int, end: int) -> str:
    before, after = "".join(pieces[max(0, start - _AROUND) : start]), "".join(pieces[end : end + _AROUND])
    lead = "…" + before[-_AROUND:] if len(before) > _AROUND else before
    trail = after[:_AROUND] + "…" if len(after) > _AROUND else after
    return (lead + _shortened("".join(pieces[start:end]), _LONGEST_CHANGE) + trail).removesuffix("\n")


def _shortened(text: str, room: int) -> str:
    """Both ends are kept, and padding goes first: code is often appended, or pushed out of sight by spaces."""
    text = _PADDING.sub(lambda padding: f"[… {counted(len(padding[0]), 'space')} …]", text)
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}[… {counted(len(text) - room, 'character')} …]{text[-(room // 2) :]}"


def _spelled_out(line: str) -> str:
    if not _HIDDEN.search(line):
        return line
    harmless = {place for found in _HARMLESS.finditer(line) for place in range(*found.span())}
    return _HIDDEN.sub(lambda found: found[0] if found.start() in harmless else _escape(found[0]), line)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()
