"""From pairs of files to a patch: which files are read, in which order they are shown, and what is said of the rest."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.alerts.judge import judge_update
from listwatch.diff.hunks import Hunks, hunks_of, is_text, whole_file
from listwatch.diff.rows import Pair, differences, pair_releases
from listwatch.errors import PageError
from listwatch.model.compare import contents_differ, shared_digest
from listwatch.model.entry import Entry
from listwatch.model.names import extension_of, is_binary
from listwatch.model.patch import FileContents, FilePatch, Patch, PatchOptions
from listwatch.registry.artefacts import LARGEST_FILE
from listwatch.text.purl import parse_purl
from listwatch.text.sizes import format_size

#: The most that one patch reads of both sides together, and the most lines of a file that are compared.
MOST_BYTES, _MOST_COMPARED_LINES = 128 * 1024**2, 500_000
#: A larger file that is named like native code is taken to be that, and is not fetched.
_SNIFFED = 256 * 1024

#: Raises PageError.
ReadFiles = Callable[[Sequence[Entry]], Awaitable[FileContents]]


class PatchSide(NamedTuple):
    #: An artefact's listing, or a folder as it was given. Empty for nothing.
    name: str
    entries: Sequence[Entry]
    read: ReadFiles

    @classmethod
    def nothing(cls) -> "PatchSide":
        return cls("", (), _no_files)


async def _no_files(_: Sequence[Entry]) -> FileContents:
    return FileContents()


@dataclass(slots=True)
class Emphasis:
    """The files of the newer side that are shown first, and last."""

    run_at_install: Collection[str] = ()
    named: Collection[str] = ()
    build_records: Collection[str] = ()

    @classmethod
    def of(cls, before: Sequence[Entry], after: Sequence[Entry]) -> "Emphasis":
        """What the alert rules make of two artefacts, given their entries."""
        new = _facts(after)
        if new is None:
            return cls()
        reasons = judge_update(Update(new, _facts(before))).reasons if new.ecosystem.is_judged else []
        return cls(
            set(new.ecosystem.files_run_at_install(after)),
            {path for reason in reasons for path in reason.paths},
            set(filter(new.ecosystem.is_build_record, new.by_path)),
        )

    def holds(self, path: str) -> bool:
        return path in self.run_at_install or path in self.named

    def rank(self, path: str) -> tuple[bool, bool, bool, str]:
        return path not in self.run_at_install, path not in self.named, path in self.build_records, path


def _facts(entries: Sequence[Entry]) -> ReleaseFacts | None:
    listing = next((entry.listing for entry in entries if entry.package), None)
    return ReleaseFacts.from_entries(parse_purl(listing), entries) if listing else None


async def patch_between(old: PatchSide, new: PatchSide, options: PatchOptions) -> Patch:
    """The patch that turns the files of one release or folder into those of another."""
    pairs = await asyncio.to_thread(_file_pairs, old.entries, new.entries)
    emphasis = await asyncio.to_thread(Emphasis.of, old.entries, new.entries)
    return await patch_of(pairs, old, new, options, emphasis)


def _file_pairs(before: Sequence[Entry], after: Sequence[Entry]) -> list[Pair]:
    """Each file with what it was. One that moved is paired with itself, and so needs no reading."""
    pairs = pair_releases(*([entry for entry in side if entry.kind == "file"] for side in (before, after)))
    alone = differences([pair for pair in pairs if not all(pair)])
    return [*filter(all, pairs), *((row.before, row.after) for row in alone)]


async def patch_of(
    pairs: Sequence[Pair], old: PatchSide, new: PatchSide, options: PatchOptions, emphasis: Emphasis
) -> Patch:
    """Reads only the files that differ or may differ. What cannot be read is among the patch's problems."""
    plans = [plan for pair in pairs if (plan := _plan(*pair, options, emphasis))]
    plans.sort(key=lambda plan: emphasis.rank(plan.patch.path))
    _keep_within_limits(plans)
    reading = [plan for plan in plans if plan.is_read]
    result = Patch(old.name, new.name)
    before = await _read(old, [plan.old for plan in reading if plan.old and not plan.is_same], result.problems)
    after = await _read(new, [plan.new for plan in reading if plan.new], result.problems)
    for plan in reading:
        await asyncio.to_thread(_compare, plan, before.files, after.files, options.raw)
    if hidden := [path for path in _changed_under_one_digest(pairs, before, after) if options.takes(path)]:
        result.problems.append(
            f"{new.name}: the bytes of {_first_of(hidden)} changed, but the digest in RECORD did not: "
            "the RECORD of one wheel is false"
        )
    result.files = [plan.patch for plan in plans if plan.has_something_to_show]
    return result


@dataclass(slots=True)
class _Plan:
    old: Entry | None
    new: Entry | None
    patch: FilePatch
    #: Whether the digests agree.
    is_same: bool
    is_read: bool

    @property
    def size(self) -> int:
        return sum(entry.size or 0 for entry in (self.old, self.new) if entry)

    @property
    def has_something_to_show(self) -> bool:
        return bool(self.patch.lines or self.patch.notes or self.patch.old_path != self.patch.new_path)

    def summarise(self, reason: str) -> None:
        """Give the sizes in place of the lines."""
        sizes = [format_size(it.size) if it.size is not None else "unknown size" for it in (self.old, self.new) if it]
        verb = "added" if not self.old else "removed" if not self.new else "unchanged" if self.is_same else "changed"
        self.is_read = self.patch.is_exact = False
        self.patch.notes.append(f"{verb}, {' → '.join(dict.fromkeys(sizes))}; {reason}")


def _plan(old: Entry | None, new: Entry | None, options: PatchOptions, emphasis: Emphasis) -> _Plan | None:
    """None for a file of which nothing is shown."""
    if options.only_emphasised and not (new and emphasis.holds(new.key)):
        return None
    if not any(entry and options.takes(entry.key) for entry in (old, new)):
        return None
    patch = FilePatch(old.key if old else None, new.key if new else None)
    if new:
        patch.runs_at_install, patch.is_named = new.key in emphasis.run_at_install, new.key in emphasis.named
    is_same = bool(old and new and _is_same(old, new))
    # A new install command may run a script that was there before.
    is_read = not is_same or patch.is_named or patch.path in options.paths
    return _Plan(old, new, patch, is_same, is_read) if is_read or patch.old_path != patch.new_path else None


def _keep_within_limits(plans: Sequence[_Plan]) -> None:
    room = MOST_BYTES
    for plan in plans:
        if not plan.is_read:
            continue
        is_native = is_binary(plan.patch.path) and extension_of(plan.patch.path.rpartition("/")[2])
        if is_native and plan.size > _SNIFFED and not plan.patch.runs_at_install:
            plan.summarise("binary")
        elif any(entry and (entry.size or 0) > LARGEST_FILE for entry in (plan.old, plan.new)):
            plan.summarise(f"over {format_size(LARGEST_FILE)}, so not read")
        elif plan.size > room:
            plan.summarise(f"not read, since the patch has reached {format_size(MOST_BYTES)}: ask for it by its path")
        else:
            room -= plan.size


async def _read(side: PatchSide, files: Sequence[Entry], problems: list[str]) -> FileContents:
    """The contents of those of the files that are as they were indexed."""
    try:
        found = await side.read(files) if files else FileContents()
    except PageError as error:
        problems.append(f"{side.name}: {error}")
        return FileContents()
    wrong = await asyncio.to_thread(
        lambda: [file.key for file in files if not _is_as_listed(file, found.files.get(file.key))]
    )
    if wrong:
        problems.append(f"{side.name}: the bytes of {_first_of(wrong)} are not those that were indexed")
    return FileContents({path: found.files[path] for path in found.files.keys() - wrong}, found.checksums)


def _first_of(paths: Sequence[str]) -> str:
    return paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"


def _changed_under_one_digest(pairs: Sequence[Pair], before: FileContents, after: FileContents) -> list[str]:
    """A wheel's digests are only its RECORD's word, which the checksums of its zip directory may contradict."""
    changed = []
    for old, new in pairs:
        if old and new and _is_same(old, new):
            checksums = before.checksums.get(old.key), after.checksums.get(new.key)
            if None not in checksums and checksums[0] != checksums[1]:
                changed.append(new.key)
    return changed


def _is_same(old: Entry, new: Entry) -> bool:
    return bool(shared_digest(old, new)) and not contents_differ(old, new)


def _is_as_listed(file: Entry, data: bytes | None) -> bool:
    if data is None:
        return False
    if file.sha256:
        return hashlib.sha256(data).hexdigest() == file.sha256
    if file.sha1:
        return hashlib.sha1(data, usedforsecurity=False).hexdigest() == file.sha1
    return not file.size_exact or len(data) == file.size


def _compare(plan: _Plan, before: dict[str, bytes], after: dict[str, bytes], raw: bool) -> None:
    patch = plan.patch
    new = after.get(plan.new.key) if plan.new else b""
    old = new if plan.is_same else before.get(plan.old.key) if plan.old else b""
    if old == new and old is not None and plan.old and plan.new and not plan.is_same:
        return
    if new is None or (old is None and not (patch.runs_at_install or patch.is_named)):
        plan.summarise("it could not be read")
    elif not (is_text(patch.path, new) and is_text(patch.path, old or b"")):
        plan.summarise("binary")
    elif max(new.count(b"\n"), (old or b"").count(b"\n")) > _MOST_COMPARED_LINES:
        plan.summarise(f"over {_MOST_COMPARED_LINES:,} lines, so not compared")
    elif old is None:
        _show(patch, whole_file(new), "shown whole, since its earlier form could not be read")
    elif plan.is_same:
        _show_unchanged(patch, whole_file(new))
    else:
        _show(patch, hunks_of(old, new, raw=raw))


def _show_unchanged(patch: FilePatch, hunks: Hunks) -> None:
    moved = f" but for its name, which was {patch.old_path}" if patch.old_path != patch.new_path else ""
    _show(patch, hunks, f"unchanged{moved}, and shown whole")


def _show(patch: FilePatch, hunks: Hunks, *notes: str) -> None:
    patch.lines = hunks.lines
    patch.notes += [*notes, *hunks.alterations]
    patch.is_exact = not patch.notes
    patch.is_altered = bool(hunks.alterations) and not notes
