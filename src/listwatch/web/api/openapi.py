"""The OpenAPI document, from which the API page is made too, and the limits that it promises."""

from typing import Any

from listwatch.query.fields import SORTS
from listwatch.version import __version__
from listwatch.web.api.schemas import SCHEMAS, Schema, array, named, of, record

PAGE, MAX_LIMIT = 50, 1000
MAX_HASHES, PER_HASH = 1000, 20
DIGEST = "[0-9a-fA-F]{64}|[0-9a-fA-F]{40}"
SNAPSHOT = "Listwatch-Snapshot"
EXPORT_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}

ERRORS = {
    "400": "A parameter, the query or the body is wrong",
    "401": "The token is missing or wrong",
    "403": "The Host header is not allowed, or a page of another site sent the request",
    "404": "There is no such route",
    "413": "The body is too large",
    "422": "The query took longer than query_timeout",
    "503": "The server is busy with heavy queries, or the database cannot be reached",
}
_EMPTY_SHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
_HASH = of("string", pattern=f"^(?:{DIGEST})$")


def _parameter(name: str, description: str, schema: Schema | None = None, **more: Any) -> Schema:
    return {"name": name, "in": "query", "description": description, "schema": schema or of("string"), **more}


def _limit(default: int) -> Schema:
    return _parameter("limit", "Items on a page", of("integer", minimum=1, maximum=MAX_LIMIT, default=default))


def _page(item: str, following: str, **more: Schema) -> Schema:
    return {"application/json": {"schema": record(items=array(named(item)), next=of(following), **more)}}


def _operation(
    name: str, summary: str, answer: Schema, *parameters: Schema, body: Schema | None = None, **success: Schema
) -> Schema:
    problem = {"application/problem+json": {"schema": named("Problem")}}
    errors = {status: {"description": meaning, "content": problem} for status, meaning in ERRORS.items()}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": list(parameters),
        **({"requestBody": {"required": True, "content": body}} if body else {}),
        "responses": {"200": {"description": "Done", "content": answer, **success}, **errors},
    }


_SORTS = [sign + name for name in SORTS for sign in ("", "-")]
_ENTRIES = (
    _parameter("q", "A query; empty matches every entry", example="extension:py size:>10KB"),
    _parameter("sort", "A field to order by, with - before it for the highest first", of("string", enum=_SORTS)),
    _parameter("at", "The index as it was at a date, at the end of a minute or second, or an age such as 7d ago"),
    _parameter(
        "snapshot",
        f"The index as an earlier search saw it: its {SNAPSHOT} header, which is the id of a change",
        of("integer", minimum=0),
    ),
)
_CHANGES = (
    _parameter("q", "A query, which may use the fields of changes", example="baseline:false"),
    _parameter("after", "Only changes with a higher id: next, or the last id seen", of("integer", minimum=0)),
    _parameter("since", "From a date, a time or an age such as 7d on"),
)
_ALERTS = (
    _parameter("all", "Add the low and the acknowledged", of("boolean", default=False)),
    _parameter("package", "Only those of a release, or of a package, by its purl"),
)
_CURSOR = _parameter("cursor", "The value of next on the page before")
_FORMAT = _parameter("format", "csv or jsonl", of("string", enum=list(EXPORT_TYPES), default="csv"))
_DOWNLOAD: Schema = {media_type: {} for media_type in EXPORT_TYPES.values()}
_FOUND = record(items=array(named("Entry")), next=of("string null"), did_you_mean=of("string"))
_NOTES = array(of("string"))

_OPERATIONS = {
    ("get", "/api/v1/search"): _operation(
        "search",
        "Current entries. All pages show the index as the first one saw it",
        {"application/json": {"schema": _FOUND | {"required": ["items", "next"]}}},
        *(*_ENTRIES, _limit(PAGE), _CURSOR),
        headers={SNAPSHOT: {"description": "The last change that the search takes in", "schema": of("integer")}},
    ),
    ("get", "/api/v1/search/packages"): _operation(
        "search_packages",
        "The packages that hold matches, by name",
        _page("PackageMatches", "integer null"),
        *(parameter for parameter in _ENTRIES if parameter["name"] != "sort"),
        _limit(PAGE),
        _CURSOR | {"schema": of("integer", minimum=0)},
    ),
    ("get", "/api/v1/changes"): _operation(
        "changes", "The log, oldest first", _page("Change", "integer null"), *_CHANGES, _limit(PAGE)
    ),
    ("get", "/api/v1/alerts"): _operation(
        "alerts",
        "The high alerts that are not acknowledged, newest first",
        _page("Alert", "integer null"),
        *_ALERTS,
        _CHANGES[2],
        _limit(PAGE),
        _CURSOR | {"schema": of("integer", minimum=0)},
    ),
    ("get", "/api/v1/hashes/{hex}"): _operation(
        "hash",
        "Every place that holds a file",
        _page("Entry", "string null"),
        _parameter("hex", "A SHA-256 or SHA-1 digest", _HASH, required=True, example=_EMPTY_SHA256) | {"in": "path"},
        *(_limit(PAGE), _CURSOR),
    ),
    ("post", "/api/v1/hashes"): _operation(
        "hashes",
        f"The first {PER_HASH} places for each of up to {MAX_HASHES:,} digests",
        _page("Hash", "null"),
        body={
            "application/json": {
                "schema": record(hashes=array(_HASH) | {"maxItems": MAX_HASHES}),
                "example": {"hashes": [_EMPTY_SHA256]},
            }
        },
    ),
    ("post", "/api/v1/identify"): _operation(
        "identify",
        "The releases that files came from, given digests or the output of sha256sum",
        _page("Finding", "null", releases=array(of("object")), notes=_NOTES),
        body={"text/plain": {"schema": of("string"), "example": f"{_EMPTY_SHA256}  demo/__init__.py"}},
    ),
    ("get", "/api/v1/diff"): _operation(
        "diff",
        "What b adds, changes, moves and removes against a",
        _page(
            "Difference",
            "integer null",
            a=of("string"),
            b=of("string"),
            size_difference=of("integer"),
            size_exact=of("boolean"),
            notes=_NOTES,
        ),
        _parameter("a", "A release's purl, SOURCE or SOURCE@WHEN", required=True, example="pkg:npm/lit@3.1.3"),
        _parameter("b", "The same, for the later side", required=True, example="pkg:npm/lit@3.1.4"),
        _parameter("wheel", "Of several wheels, take one with this in its name"),
        _parameter("callers", "Count a change in a symbol's callers or callees", of("boolean", default=False)),
        _limit(MAX_LIMIT),
        _CURSOR | {"schema": of("integer", minimum=0)},
    ),
    ("get", "/api/v1/sources"): _operation("sources", "The health of each source", _page("Source", "null")),
    ("get", "/api/v1/targets"): _operation(
        "targets", "Each notification target's backlog and last error", _page("Target", "null")
    ),
    ("get", "/api/v1/set-aside"): _operation(
        "setAside", "The messages that targets refused", _page("SetAside", "null")
    ),
    ("get", "/api/v1/search/export"): _operation(
        "exportEntries", "Every matching entry, as one download", _DOWNLOAD, *_ENTRIES, _FORMAT
    ),
    ("get", "/api/v1/changes/export"): _operation(
        "exportChanges", "Every matching change, as one download", _DOWNLOAD, *_CHANGES, _FORMAT
    ),
    ("get", "/feed.atom"): _operation(
        "feed",
        "The newest changes as an Atom feed. A new release or a first crawl is one item",
        {"application/atom+xml": {}},
        _CHANGES[0],
        _limit(2 * PAGE),
        _parameter("key", "In place of the token, for this query alone; the Changes page gives it"),
    ),
    ("get", "/alerts.atom"): _operation(
        "alertsFeed",
        "The newest open alerts as an Atom feed",
        {"application/atom+xml": {}},
        *_ALERTS,
        _limit(2 * PAGE),
        _parameter("key", "In place of the token, for these alerts alone; the Alerts page gives it"),
    ),
}


def document(*, has_token: bool) -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {"title": "listwatch", "version": __version__, "description": "An index of listing pages and its log."},
        "paths": {path: {method: operation} for (method, path), operation in _OPERATIONS.items()},
        "components": {"schemas": SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if has_token else [],
    }
