"""The rules that compare a release with the one before it. Each is a pure function, named in one table."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from listwatch.alerts.facts import Dependency, Lookup, ReleaseFacts, Update
from listwatch.ecosystems.difference import stable_path
from listwatch.model.alert import Level, Reason, RuleName, distinct_reasons
from listwatch.model.entry import Entry
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted

# docs/release-watch.md says how often these thresholds fire on real updates, and `make replay` measures it.
LARGE_FILE, LARGE_FACTOR = 480 * 1024, 2
GROWTH, GROWTH_FACTOR, REWORK_FACTOR = 29 * 1024, 3, 4
YOUNG = timedelta(days=14)

_LONGEST_QUOTE = 200
_COMMON_COMMANDS = frozenset(
    """
    node nodejs npm npx yarn yarnpkg pnpm pnpx bun bunx deno corepack node-gyp
    python python2 python3 py pip pip3 pipx uv uvx poetry conda twine
    git gh ssh scp sftp ssh-add ssh-agent gpg curl wget rsync openssl sudo su doas
    sh bash zsh dash fish cmd powershell pwsh env make cmake gcc g++ cc c++ clang ld
    ls cat cp mv rm ln mkdir chmod chown echo test which find grep sed awk tar gzip unzip
    uname dirname basename readlink docker podman kubectl helm terraform aws az gcloud
    go cargo rustc java ruby gem perl php apt apt-get brew
    """.split()  # noqa: SIM905
)


def hook_added(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is None and not _was_there(update, hook):
            yield Reason("hook-added", "high", f"it gained {_describe_hook(hook)}", _hook_file(hook), hook.key)


def hook_changed(update: Update) -> Iterator[Reason]:
    for old, hook in update.hook_pairs:
        if old is None:
            continue
        if (before := old.attrs.get("script")) and (after := hook.attrs.get("script")) and before != after:
            text = f"{_script_name(hook)} changed from {quote(before)} to {quote(after)}"
            yield Reason("hook-changed", "high", text, None, hook.key)
        elif "script" not in hook.attrs and contents_differ(old, hook):
            text = f"{hook.name}, which Python runs at every start, changed from {contents(old)} to {contents(hook)}"
            yield Reason("hook-changed", "high", text, _hook_file(hook), hook.key)


def native_added(update: Update) -> Iterator[Reason]:
    old = update.old
    if old and not old.files:
        return
    had, digests = bool(old and old.binaries), {file.sha256 for file in old.binaries if file.sha256} if old else set()
    for file in update.new.binaries:
        if not had or (file.key not in update.earlier_files and file.sha256 not in digests):
            size = "" if file.size is None else f" ({format_size(file.size)})"
            text = f"{file.key}{size} is " + ("a further binary" if had else "a binary, and the package had none")
            yield Reason("native-added", "low" if had else "high", text, file.key, _subject(update, file))


def large_file(update: Update) -> Iterator[Reason]:
    if not (update.old and update.old.files):
        return
    largest = max((file.size or 0 for file in update.old.scripts), default=0)
    before = f"the largest before had {format_size(largest)}" if largest else "the package had no script before"
    for file in update.new.scripts:
        if (file.size or 0) >= max(LARGE_FILE, LARGE_FACTOR * largest) and file.key not in update.earlier_files:
            text = f"{file.key} is a new script of {format_size(file.size or 0)}; {before}"
            yield Reason("large-file", "high", text, file.key, _subject(update, file))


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
    # Where much code came or went elsewhere, the package was reworked or bundled anew, and files do grow.
    if abs(_script_bytes(update.new) - _script_bytes(update.old) - growth) < REWORK_FACTOR * growth:
        for file, before, after in grown:
            text = f"{file.key} grew from {format_size(before)} to {format_size(after)}"
            yield Reason("file-grew", "high", text, file.key, _subject(update, file))


def dependency_added(update: Update) -> Iterator[Reason]:
    for dependency in update.added_dependencies:
        level, finding = _assess(update, update.lookups.get((dependency.name, dependency.spec), Lookup()))
        text = f"it newly depends on {_named(dependency)}{finding}"
        yield Reason("dependency-added", level, text, None, dependency.name)


def dependency_source(update: Update) -> Iterator[Reason]:
    before = update.old.dependencies if update.old else []
    for new in update.new.dependencies:
        namesakes = [old for old in before if old.alias == new.alias]
        if new.address and not any(old.address == new.address and old.required >= new.required for old in namesakes):
            was = next((f", and came from {quote(old.address)}" for old in namesakes if old.address), "")
            text = f"the dependency {new.alias} comes from {quote(new.address)}, outside the registry{was}"
            yield Reason("dependency-source", "high", text, None, new.alias)
        elif namesakes and new.name != new.alias and all(old.name != new.name for old in namesakes):
            text = f"the dependency {new.alias} installs {_named(new)} in place of {namesakes[0].name}"
            yield Reason("dependency-source", "high", text, None, new.alias)


def command_added(update: Update) -> Iterator[Reason]:
    for name in sorted(update.new.commands - (update.old.commands if update.old else frozenset())):
        text, plain = f"it installs a new command {quote(name)}", name.lower().removesuffix(".exe").removesuffix(".cmd")
        # A package that is named for the command is the very thing that the user asked for.
        if plain in _COMMON_COMMANDS and plain != update.new.purl.name:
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
    if update.new.entry.attrs.get("verified") is False:
        text = "its tarball does not have the `integrity` that the registry gives for it"
        yield Reason("mutated", "high", text, None, "integrity")


class Rule(NamedTuple):
    #: When it gives a high reason, and when a low one, in Markdown. Empty is never.
    high: str
    low: str = ""
    #: What `judge` runs. The rest of a rule reads more than two releases: see late_wheels, mutations and withdrawals.
    check: Callable[[Update], Iterator[Reason]] | None = None


#: docs/release-watch.md shows this table.
RULES: dict[RuleName, Rule] = {
    "hook-added": Rule(
        "a new install script, also a bundled package's or one in the registry's metadata alone; `binding.gyp`; "
        "a `.pth`, `.start` or `sitecustomize` file; no wheel",
        check=hook_added,
    ),
    "hook-changed": Rule(
        "an install script has another command, or a start-up file other contents", check=hook_changed
    ),
    "native-added": Rule("the first binary of a package", "a further one", native_added),
    "large-file": Rule(
        f"a new script file has {LARGE_FILE // 1024} KB or more, "
        f"and {LARGE_FACTOR} times the size of the largest before",
        check=large_file,
    ),
    "file-grew": Rule(
        f"a script file grew {GROWTH_FACTOR} times and by {GROWTH // 1024} KB, "
        f"unless the other scripts together changed size by {REWORK_FACTOR} times as much",
        check=file_grew,
    ),
    "dependency-added": Rule(
        f"a new required dependency has a hook, or was first published in the {YOUNG.days} days before",
        "any other, or one that cannot be looked up. An extra or an optional peer is none; ceasing to be one counts",
        dependency_added,
    ),
    "dependency-source": Rule(
        "a dependency comes from git or a URL that it did not before, or is an alias of another package than before",
        check=dependency_source,
    ),
    "command-added": Rule(
        "a new command shadows a common one, such as `npm`, `node`, `pip` or `git`", "any other", command_added
    ),
    "provenance-lost": Rule("the release before it, by version, had provenance", check=provenance_lost),
    "publisher-new": Rule(
        "", "an account that published no earlier indexed release. Trusted publishing is none", publisher_new
    ),
    "late-artefact": Rule(
        "a wheel added to an old version would be installed in place of a file there, and differs from it",
        "any other late wheel. The other rules compare it with its closest sibling",
    ),
    "mutated": Rule(
        "a published release or an `immutable` file changed, or a tarball fails its `integrity`", check=fails_integrity
    ),
    "withdrawn": Rule(
        "a pinned release was unpublished or yanked, or its project quarantined",
        "the same for a release that is not pinned; deprecated; archived; one file of several deleted or yanked",
    ),
    "lock-mismatch": Rule("in `review`: a lock's digest or address is not the registry's"),
    "denied": Rule("in `review`: the release is on the `--deny` list"),
}


def judge(update: Update) -> list[Reason]:
    """All that the rules say of one artefact, high reasons first."""
    return distinct_reasons(reason for rule in RULES.values() if rule.check for reason in rule.check(update))


def quote(text: object) -> str:
    """Crawled text within a sentence. Both ends are kept, since a command is often changed by appending to it."""
    line, half = " ".join(str(text).split()), _LONGEST_QUOTE // 2
    return f"`{line}`" if len(line) <= _LONGEST_QUOTE else f"`{line[:half]} … {line[-half:]}`"


def contents(entry: Entry) -> str:
    """A file's size and the start of its digest, as far as they are known."""
    size = None if entry.size is None else format_size(entry.size)
    digest = f"sha256 {entry.sha256[:12]}" if entry.sha256 else f"sha1 {entry.sha1[:12]}" if entry.sha1 else None
    return f"{size} ({digest})" if size and digest else size or digest or "unknown contents"


def contents_differ(a: Entry, b: Entry) -> bool:
    if a.sha256 and b.sha256:
        return a.sha256 != b.sha256
    return a.size is not None and b.size is not None and a.size != b.size


def _assess(update: Update, lookup: Lookup) -> tuple[Level, str]:
    """The level of a new dependency, and the rest of the sentence that names it."""
    findings = []
    if lookup.release and (hooks := lookup.release.hooks):
        more = f" and {counted(len(hooks) - 1, 'further hook')}" if len(hooks) > 1 else ""
        findings.append(f"whose version {lookup.release.purl.version} has {_describe_hook(hooks[0])}{more}")
    published = update.new.entry.modified or update.seen_at
    if lookup.first_published and published and (age := published - lookup.first_published) <= YOUNG:
        when = (
            f"{counted(age.days, 'day')} before" if age.days > 0 else "under a day before" if not age.days else "after"
        )
        findings.append(f"which was first published {when} this release")
    if findings:
        return "high", f", {', and '.join(findings)}"
    return "low", "" if lookup.release else f", of which nothing is known: {lookup.problem}"


def _was_there(update: Update, hook: Entry) -> bool:
    """Whether the old release had the hook's very file. An index of format 1 did not mark every such file as a hook."""
    old = update.earlier_files.get(_hook_file(hook) or "")
    return old is not None and hook.sha256 is not None and old.sha256 == hook.sha256


def _describe_hook(hook: Entry) -> str:
    if script := hook.attrs.get("script"):
        return f"the install script {_script_name(hook)}: {quote(script)}"
    if hook.attrs.get("type") == "build":
        return "a build step: there is no wheel, so installing it runs its build script"
    if hook.key.endswith("binding.gyp"):
        return f"{_hook_file(hook)}, which has npm run a build at installation"
    size = "" if hook.size is None else f" ({format_size(hook.size)})"
    return f"{hook.name}{size}, which Python runs at every start"


def _script_name(hook: Entry) -> str:
    name = hook.key.rpartition(":")[2]
    if bundled := hook.attrs.get("bundled"):
        return f"{name} of the bundled {bundled}"
    return f"{name} (in the registry's metadata alone)" if hook.attrs.get("registry_only") else name


def _hook_file(hook: Entry) -> str | None:
    return hook.attrs.get("file") or (hook.key if hook.sha256 else None)


def _named(dependency: Dependency) -> str:
    return dependency.name if dependency.spec in ("", "*") else f"{dependency.name} {dependency.spec}"


def _subject(update: Update, file: Entry) -> str:
    return stable_path(file.key, update.new.purl.version)


def _script_bytes(release: ReleaseFacts) -> int:
    return sum(file.size or 0 for file in release.scripts)
