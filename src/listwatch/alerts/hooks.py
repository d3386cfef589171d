"""The rules about hooks: the code that runs when a release is installed, or unasked from then on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.model.alert import Reason, RuleName
from listwatch.model.compare import contents_differ, shared_digest
from listwatch.model.entry import Entry
from listwatch.present.wording import contents
from listwatch.text.strings import quote

#: How many times a script may hold its package's version.
_MOST_STAMPS = 3

#: A file, after what it was in the release before.
_FileChange = tuple[Entry | None, Entry]


def hook_added(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is None and not _was_there(update, hook):
            yield _reason("hook-added", f"it gained {update.new.ecosystem.describe_hook(hook)}", update.new, hook)


def hook_changed(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is None:
            continue
        if text := _other_command(update, old, hook):
            yield _reason("hook-changed", text, update.new, hook)
        elif changed := _changed_files(update, old, hook):
            reason = _reason("hook-changed", _other_contents(update, hook, changed), update.new, hook)
            if command_of(hook) and all(_is_stamped(update, before, file) for before, file in changed):
                reason = replace(reason, level="low", text=f"{reason.text}, as it did in the release before")
            yield reason


def command_of(hook: Entry) -> str:
    """Empty for a hook that is a file."""
    return str(hook.attrs.get("script", ""))


def _other_command(update: Update, old: Entry, hook: Entry) -> str | None:
    before, after = command_of(old), command_of(hook)
    if not before or not after or before == after:
        return None
    return f"{update.new.ecosystem.name_hook(hook)} changed from {quote(before)} to {quote(after)}"


def _changed_files(update: Update, old: Entry, hook: Entry) -> list[_FileChange]:
    """The files that a hook runs and that differ from those that it ran."""
    if not (update.old and update.old.files):
        return []
    files, ran = update.new.run_by(hook), update.old.run_by(old)
    if not command_of(hook) and len(files) == len(ran) == 1:
        # A hook that is a file may have moved.
        pairs: list[_FileChange] = [(ran[0], files[0])]
    else:
        pairs = [(update.earlier_files.get(file.key), file) for file in files]
    return [(before, file) for before, file in pairs if before is None or _may_differ(before, file)]


def _other_contents(update: Update, hook: Entry, changed: Sequence[_FileChange]) -> str:
    ecosystem, clauses = update.new.ecosystem, []
    for before, file in changed:
        if before:
            clauses.append(f"{file.key} changed from {contents(before)} to {contents(file)}")
        else:
            clauses.append(f"{file.key} is new: {contents(file)}")
    if command_of(hook):
        return f"{ecosystem.name_hook(hook)} still runs {quote(command_of(hook))}, but {', and '.join(clauses)}"
    return f"it keeps {ecosystem.describe_hook(hook)}, but {', and '.join(clauses)}"


def _is_stamped(update: Update, before: Entry | None, file: Entry) -> bool:
    """Whether a script has changed, in this release and the one before, as if only its version had been rewritten."""
    new, old, older = update.new, update.old, update.older
    if not (before and old and older and (first := older.by_path.get(before.key))):
        return False
    return _fits_a_stamp(older, first, old, before) and _fits_a_stamp(old, before, new, file)


def _fits_a_stamp(old: ReleaseFacts, before: Entry, new: ReleaseFacts, file: Entry) -> bool:
    """Whether a file has other contents, and its size has moved by just what the version's length explains."""
    if before.size is None or file.size is None or not contents_differ(before, file):
        return False
    longer_by = len(new.purl.version or "") - len(old.purl.version or "")
    return any(file.size - before.size == stamps * longer_by for stamps in range(1, _MOST_STAMPS + 1))


def _may_differ(before: Entry, file: Entry) -> bool:
    """A release that changes its kind of digest must not thereby hide other contents of the same size."""
    lost_its_digest = bool(before.sha256 or before.sha1) and not shared_digest(before, file)
    return lost_its_digest or contents_differ(before, file)


def _was_there(update: Update, hook: Entry) -> bool:
    """Whether the old release had the hook's very file."""
    earlier = [update.earlier_files.get(file.key) for file in update.new.run_by(hook)]
    return hook.sha256 is not None and any(file and file.sha256 == hook.sha256 for file in earlier)


def _reason(rule: RuleName, text: str, release: ReleaseFacts, hook: Entry) -> Reason:
    path, *more_paths = release.ecosystem.hook_files(hook, release.by_path) or [""]
    digest = _digest(release.run_by(hook))
    return Reason(rule, "high", text, path or None, hook.key, command_of(hook), digest, more_paths=tuple(more_paths))


def _digest(files: Sequence[Entry]) -> str:
    digests = [file.sha256 or file.sha1 or "" for file in files]
    return " ".join(digests) if all(digests) else ""
