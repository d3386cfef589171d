"""The rules that compare a release with the one before it. Each is a pure function, named in one table."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta

from listwatch.alerts.facts import Lookup, Update
from listwatch.alerts.hooks import command_of, hook_added, hook_changed
from listwatch.ecosystems.contents import COMMON_COMMANDS, Dependency
from listwatch.ecosystems.difference import stable_path
from listwatch.model.alert import Level, Reason, RuleName, distinct_reasons
from listwatch.model.entry import Entry
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted, quote

# docs/release-watch.md says how often these thresholds fire on real updates, and `make replay` measures it.
LARGE_FILE, LARGE_FACTOR = 480 * 1024, 2
GROWTH, GROWTH_FACTOR, REWORK_FACTOR = 29 * 1024, 3, 4
#: The share of a growth that must show in the size of all scripts together.
NEW_SHARE = 0.5
YOUNG = timedelta(days=14)


def native_added(update: Update) -> Iterator[Reason]:
    old = update.old
    if old and not old.files:
        return
    had, digests = bool(old and old.binaries), {file.sha256 for file in old.binaries if file.sha256} if old else set()
    for file in update.new.binaries:
        if not had or (file.key not in update.earlier_files and file.sha256 not in digests):
            size = "" if file.size is None else f" ({format_size(file.size)})"
            text = f"{file.key}{size} is " + ("a further binary" if had else "a binary, and the package had none")
            yield _about_file("native-added", "low" if had else "high", text, update, file)


def large_file(update: Update) -> Iterator[Reason]:
    if not (update.old and update.old.files):
        return
    largest = max((file.size or 0 for file in update.old.scripts), default=0)
    before = f"the largest before had {format_size(largest)}" if largest else "the package had no script before"
    least = max(LARGE_FILE, LARGE_FACTOR * largest)
    large = [file for file in update.new.scripts if (file.size or 0) >= least and file.key not in update.earlier_files]
    level, remark = _growth_level(update, sum(file.size or 0 for file in large))
    for file in large:
        text = f"{file.key} is a new script of {format_size(file.size or 0)}; {before}{remark}"
        yield _about_file("large-file", level, text, update, file)


def file_grew(update: Update) -> Iterator[Reason]:
    if update.old is None:
        return
    # A launcher that grows past the size of a script still counts.
    scripts = {file.key for file in update.old.scripts}
    grown = [
        (file, old.size, file.size)
        for file in update.new.files
        if (old := update.earlier_files.get(file.key)) and old.key in scripts
        if old.size is not None and file.size is not None
        if file.size >= max(GROWTH_FACTOR * old.size, old.size + GROWTH)
    ]
    growth = sum(after - before for _, before, after in grown)
    # Where much code came or went elsewhere, the package was reworked, and files do grow.
    if abs(_script_growth(update) - growth) < REWORK_FACTOR * growth:
        level, remark = _growth_level(update, growth)
        for file, before, after in grown:
            text = f"{file.key} grew from {format_size(before)} to {format_size(after)}{remark}"
            yield _about_file("file-grew", level, text, update, file)


def dependency_added(
    update: Update, lookups: Mapping[tuple[str, str], Lookup], published: datetime
) -> Iterator[Reason]:
    """`lookups` has each of the update's `added_dependencies`, by name and spec."""
    for dependency in update.added_dependencies:
        lookup, text = lookups[dependency.name, dependency.spec], f"it newly depends on {_named(dependency)}"
        if suspicions := _suspicions(lookup, published):
            text += f", {', and '.join(suspicions.values())}"
        elif lookup.release is None:
            text += f", of which nothing is known: {lookup.problem}"
        level: Level = "high" if suspicions else "low"
        seen = "; ".join(suspicions)
        yield Reason("dependency-added", level, text, None, dependency.name, seen, provisional=lookup.may_pass)


def dependency_source(update: Update) -> Iterator[Reason]:
    before = update.old.dependencies if update.old else []
    for new in update.new.dependencies:
        namesakes = [old for old in before if old.alias == new.alias]
        if new.address and not any(old.address == new.address and old.required >= new.required for old in namesakes):
            was = next((f", and came from {quote(old.address)}" for old in namesakes if old.address), "")
            text = f"the dependency {new.alias} comes from {quote(new.address)}, outside the registry{was}"
            yield Reason("dependency-source", "high", text, None, new.alias, new.address)
        elif namesakes and new.name != new.alias and all(old.name != new.name for old in namesakes):
            text = f"the dependency {new.alias} installs {_named(new)} in place of {namesakes[0].name}"
            yield Reason("dependency-source", "high", text, None, new.alias, new.name)


def command_added(update: Update) -> Iterator[Reason]:
    for name in sorted(update.new.commands - (update.old.commands if update.old else frozenset())):
        text, plain = f"it installs a new command {quote(name)}", name.lower().removesuffix(".exe").removesuffix(".cmd")
        # A package that is named for the command is the very thing that the user asked for.
        if plain in COMMON_COMMANDS and plain != update.new.purl.name:
            yield Reason("command-added", "high", f"{text}, which shadows the usual one", None, name)
        else:
            yield Reason("command-added", "low", text, None, name)


def provenance_lost(update: Update) -> Iterator[Reason]:
    old = update.old
    if old and old.entry.attrs.get("provenance") is True and update.new.entry.attrs.get("provenance") is False:
        had = old.entry.name if old.purl.version == update.new.purl.version else old.purl.version
        text = f"it was published without provenance, which {had} had"
        yield Reason("provenance-lost", "high", text, None, "provenance")


def publisher_new(update: Update) -> Iterator[Reason]:
    attrs, before = update.new.entry.attrs, update.old and update.old.entry.attrs.get("publisher")
    publisher = attrs.get("publisher")
    is_new = publisher and publisher not in {before, *update.publishers}
    if update.old and before and is_new and not attrs.get("trusted_publisher"):
        text = f"it was published by {quote(publisher)}, and {update.old.purl.version} by {quote(before)}"
        yield Reason("publisher-new", "low", text, None, str(publisher))


def fails_integrity(update: Update) -> Iterator[Reason]:
    # A download that was cut short fails too, but lists no files.
    if update.new.entry.attrs.get("verified") is False and update.new.files:
        text = "its archive does not have the `integrity` that the registry gives for it"
        yield Reason("mutated", "high", text, None, "integrity", str(update.new.entry.attrs.get("integrity", "")))


def ambiguous_archive(update: Update) -> Iterator[Reason]:
    entry = update.new.entry
    digest = entry.sha256 or entry.sha1 or ""
    for doubt in entry.attrs.get("ambiguous", ()):
        text = f"installers may unpack it differently: its archive {doubt}"
        yield Reason("ambiguous-archive", "high", text, None, "archive", doubt, digest)


#: The rules that need nothing but the two artefacts. docs/release-watch.md describes them.
_RULES: tuple[Callable[[Update], Iterator[Reason]], ...] = (
    hook_added,
    hook_changed,
    native_added,
    large_file,
    file_grew,
    dependency_source,
    command_added,
    provenance_lost,
    publisher_new,
    fails_integrity,
    ambiguous_archive,
)


def apply_rules(update: Update) -> list[Reason]:
    """High reasons first."""
    return distinct_reasons(reason for rule in _RULES for reason in rule(update))


def _suspicions(lookup: Lookup, published: datetime) -> dict[str, str]:
    """What makes a new dependency suspect: the words for each thing that was seen."""
    found = {}
    if (release := lookup.release) and (hooks := release.hooks):
        more = f" and {counted(len(hooks) - 1, 'further hook')}" if len(hooks) > 1 else ""
        seen = "; ".join(f"{hook.key} {command_of(hook)}".strip() for hook in hooks)
        found[seen] = f"whose version {release.purl.version} has {release.ecosystem.describe_hook(hooks[0])}{more}"
    if lookup.first_published and (age := published - lookup.first_published) <= YOUNG:
        if age.days > 0:
            when = f"{counted(age.days, 'day')} before"
        else:
            when = "under a day before" if age.days == 0 else "after"
        found["young"] = f"which was first published {when} this release"
    return found


def _named(dependency: Dependency) -> str:
    return dependency.name if dependency.spec in ("", "*") else f"{dependency.name} {dependency.spec}"


def _about_file(rule: RuleName, level: Level, text: str, update: Update, file: Entry) -> Reason:
    subject = stable_path(file.key, update.new.purl.version)
    return Reason(rule, level, text, file.key, subject, digest=file.sha256 or file.sha1 or "")


def _growth_level(update: Update, growth: int) -> tuple[Level, str]:
    """Whether that many bytes in some scripts are new code, or code that moved there, as into a bundle. And why."""
    if _script_growth(update) >= NEW_SHARE * growth:
        return "high", ""
    return "low", ", but most of that has left other scripts"


def _script_growth(update: Update) -> int:
    """By how many bytes all scripts together have grown."""
    before = update.old.scripts if update.old else []
    return sum(file.size or 0 for file in update.new.scripts) - sum(file.size or 0 for file in before)
