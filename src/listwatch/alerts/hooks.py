"""The rules about hooks: the code that runs when a release is installed, or unasked from then on."""

from collections.abc import Iterator, Sequence

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.model.alert import Reason, RuleName
from listwatch.model.compare import contents_differ, shared_digest
from listwatch.model.entry import Entry
from listwatch.present.wording import contents
from listwatch.text.strings import quote


def hook_added(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is None and not _was_there(update, hook):
            yield _reason("hook-added", f"it gained {update.new.ecosystem.describe_hook(hook)}", update.new, hook)


def hook_changed(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is not None and (text := _other_command(update, old, hook) or _other_contents(update, old, hook)):
            yield _reason("hook-changed", text, update.new, hook)


def command_of(hook: Entry) -> str:
    """Empty for a hook that is a file."""
    return str(hook.attrs.get("script", ""))


def _other_command(update: Update, old: Entry, hook: Entry) -> str | None:
    before, after = command_of(old), command_of(hook)
    if not before or not after or before == after:
        return None
    return f"{update.new.ecosystem.name_hook(hook)} changed from {quote(before)} to {quote(after)}"


def _other_contents(update: Update, old: Entry, hook: Entry) -> str | None:
    """Says how the files that a hook runs differ from those that it ran."""
    if not (update.old and update.old.files):
        return None
    ecosystem, files = update.new.ecosystem, update.new.run_by(hook)
    if not command_of(hook) and len(files) == len(ran := update.old.run_by(old)) == 1:
        # A hook that is a file may have moved.
        pairs: list[tuple[Entry | None, Entry]] = [(ran[0], files[0])]
    else:
        pairs = [(update.earlier_files.get(file.key), file) for file in files]
    changes = [
        (file.key, f"changed from {contents(before)} to {contents(file)}" if before else f"is new: {contents(file)}")
        for before, file in pairs
        if before is None or _may_differ(before, file)
    ]
    if not changes:
        return None
    if command_of(hook):
        start = f"{ecosystem.name_hook(hook)} still runs {quote(command_of(hook))}, but "
        return start + ", and ".join(f"{path} {change}" for path, change in changes)
    return f"it keeps {ecosystem.describe_hook(hook)}, but " + ", and ".join(" ".join(it) for it in changes)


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
