"""The fields and forms of the query language. The compiler, the help, the web pages and the docs all read these."""

from typing import Literal, NamedTuple

from listwatch.errors import QueryError

FieldType = Literal["text", "whole", "purl", "digest", "size", "number", "time", "boolean", "choice"]


class Field(NamedTuple):
    name: str
    #: "text" matches within the value, and "whole" only all of it.
    type: FieldType
    description: str
    example: str
    aliases: tuple[str, ...] = ()
    changes_only: bool = False
    choices: tuple[str, ...] = ()
    sortable: bool = False
    countable: bool = True


class Form(NamedTuple):
    example: str
    meaning: str


FIELDS = (
    Field(
        "name",
        "text",
        "A file's name, a symbol's qualified name, a dependency's project",
        "name:=setup.py",
        ("filename",),
        sortable=True,
    ),
    Field("path", "text", "The path below the listing's root", "path:tests/", sortable=True),
    Field("extension", "whole", "What follows a dot at the end of a file's name", "extension:py", ("ext",)),
    Field(
        "kind",
        "whole",
        "file, dir, release, dependency, entry_point, hook, status, pin, symbol, tag or your own",
        "kind:symbol",
    ),
    Field("key", "text", "What identifies the entry within its listing", "key:console_scripts", sortable=True),
    Field("source", "whole", "The source's name", "source:mirror", sortable=True),
    Field("listing", "purl", "A release's purl, or a followed link", "listing:/archive/", sortable=True),
    Field("package", "purl", "The release that holds the entry", "package:pkg:npm/lit@3.1.4", sortable=True),
    Field("project", "purl", "That release's purl without its version", "project:pkg:npm/lit", sortable=True),
    Field("pinned", "boolean", "In a release that its source's `from` file pins", "pinned:true"),
    Field("size", "size", "Bytes, or KB, MB and GB in powers of 1024", "size:>10KB", sortable=True),
    Field("size_exact", "boolean", "False where the page rounds the size", "size_exact:true"),
    Field("sha256", "digest", "In hex or base64; or its first hex digits and a star", "sha256:e3b0c442*"),
    Field("sha1", "digest", "As sha256", "sha1:da39a3ee*"),
    Field(
        "modified", "time", "The time that the page shows", "modified:>2026-01-31", ("last-modified",), sortable=True
    ),
    Field("first_seen", "time", "When the entry was first recorded", "first_seen:>7d", sortable=True),
    Field("last_changed", "time", "When its latest change was recorded", "last_changed:today", sortable=True),
    Field("url", "text", "Where it is, percent-encoded", "url:/pub/"),
    Field("host", "whole", "The host that holds it", "host:*.example.org", sortable=True),
    Field("binary", "boolean", "A native library, an executable or WebAssembly, judged by name", "binary:true"),
    Field("mime", "text", "A search result's media type", "mime:python"),
    Field("country", "text", "The country of a search result's host", "country:germany"),
    Field("network", "text", "The owner of that host's network", "network:hosting"),
    Field("requires", "whole", "Releases that depend on this project", "requires:urllib3", countable=False),
    Field("module", "whole", "Wheels in which `import` would find this name", "module:yaml", countable=False),
    Field("command", "whole", "Releases that put this command on the PATH", "command:flask", countable=False),
    Field("referenced-by", "whole", "Symbols that this function uses", "referenced-by:tide::mean", countable=False),
    Field("references", "whole", "Functions that use this symbol", "references:tide::mean", countable=False),
    Field("attrs", "text", "Any value in attrs; attrs.NAME is one of them", "attrs.type:=class", countable=False),
    Field(
        "change",
        "choice",
        "added, changed or removed",
        "change:removed",
        changes_only=True,
        choices=("added", "changed", "removed"),
    ),
    Field(
        "delta",
        "choice",
        "An entry of a new release against the version before: new, changed or same",
        "delta:new",
        changes_only=True,
        choices=("new", "changed", "same"),
    ),
    Field("baseline", "boolean", "Recorded on a first look, so not news", "baseline:false", changes_only=True),
    Field("mutated", "boolean", "A published release was altered", "mutated:true", changes_only=True),
    Field("crawl", "number", "The id of the crawl that recorded the change", "crawl:12", changes_only=True),
)

SYNTAX = (
    Form("torch conv", "Both words, each within the name or path, in any letter case"),
    Form('"read me"', 'A phrase. Nothing in quotes is special, but for \\" and \\\\'),
    Form("lib*.so", "A glob, which must fit the whole name or path"),
    Form("+torch -tests", "With one word and without the other. AND and NOT work too"),
    Form("yaml OR toml", "Either word"),
    Form("+(yaml toml) -(test dev)", "In a group, terms without a sign are alternatives"),
    Form("path:vendor", "The field holds this text; a field of type whole must equal it"),
    Form("name:=Makefile", "The field is exactly this, letter case included"),
    Form("path:=lib/", "With a last slash: all that lies in exactly this folder"),
    Form("extension:(sql zip)", "A group of values for one field"),
    Form("sha256:*", "The field has a value"),
    Form("size:>10KB size:<=2MB", "Above, below, at least or at most"),
    Form("size:1KB..4KB", "A range, with both ends"),
    Form("modified:2026-03", "Within a year, month or day, in UTC"),
    Form("first_seen:>7d", "Later than seven days ago"),
    Form("da39a3ee5e6b4b0d3255bfef95601890afd80709", "A SHA-1 or SHA-256 digest looks itself up"),
    Form("pkg:pypi/requests@2.32.4", "So does a purl. Without a version it finds every version"),
    Form("da39a3ee5e6b", "A word, and the start of a digest if it has 12 hex digits or more"),
    Form("requests==2.32.4", "A word, that release, and dependencies on it. So is lit@3.1.4"),
    Form("typing-extensions", "A word, and the releases of that project, however its name is spelled"),
    Form("files.example.org", "A word, and all that lies on that host"),
    Form("/pub/tide/", "A word, and all that lies below that folder of a site"),
    Form("mean()", "A word, and the symbols of that name in any scope"),
    Form("tide::mean", "A word: two colons never start a field"),
)

ATTRS_PREFIX = "attrs."


def _spelling(name: str) -> str:
    return name.strip().lower().replace("-", "_")


_BY_SPELLING = {_spelling(name): field for field in FIELDS for name in (field.name, *field.aliases)}


#: What `--sort` takes. "version" is no field, but the version in an entry's name or purl.
SORTS = (*(field.name for field in FIELDS if field.sortable), "version")


def find_field(name: str, *, changes: bool) -> Field:
    """The field with this name or alias, in any letter case and with - or _. Raises QueryError."""
    spelling = _spelling(name)
    if spelling.startswith(ATTRS_PREFIX) and spelling != ATTRS_PREFIX and spelling.isprintable():
        return _BY_SPELLING["attrs"]._replace(name=spelling, countable=True)
    field = _BY_SPELLING.get(spelling)
    if field is None:
        raise QueryError(f"there is no field {name!r}{_suggestion(spelling, changes)}")
    if field.changes_only and not changes:
        raise QueryError(f"{field.name} is a field of changes, not of entries: use it with `listwatch changes`")
    return field


def _suggestion(spelling: str, changes: bool) -> str:
    from difflib import get_close_matches

    names = {_spelling(n): n for f in FIELDS if changes or not f.changes_only for n in (f.name, *f.aliases)}
    if nearest := get_close_matches(spelling, names, n=1):
        return f": did you mean {names[nearest[0]]}?"
    return f": use one of {', '.join(f.name for f in FIELDS if f.name in names.values())}, or attrs.NAME."
