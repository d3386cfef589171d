"""What the pages of an entry, a listing and a package show, under the names of their templates.

Each function takes a time `at`, and then answers as the index was.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from listwatch.batching import call_aside
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import ProjectReleases, closest, is_same_release, is_source_archive, listing_key
from listwatch.errors import DeadlineExceeded
from listwatch.model.digests import DIGEST_FIELDS
from listwatch.model.entry import Entry, Identity, package_of
from listwatch.query import Query, parse_query, quote_term
from listwatch.query.tree import Exact, Match, Not, all_of, any_of
from listwatch.service.alerts import alerts_on
from listwatch.service.browsing import QUICK
from listwatch.service.searching import withdrawals
from listwatch.service.workspace import Workspace
from listwatch.store.browse.listings import (
    Listing,
    TreeCursor,
    entry_history,
    file_paths,
    find_listing,
    other_kinds,
    project_listings,
    read_level,
    symbol_keys,
)
from listwatch.store.browse.releases import FileTotals, ReleaseReader
from listwatch.store.search.entries import count_by, search
from listwatch.store.search.log import read_changes
from listwatch.text.purl import REPOSITORY_TYPES, Purl, parse_purl

_OF_A_KIND, _DEPENDANTS, _REQUIREMENTS, _SAME_AS, _ENUM_VALUES = 100, 20, 400, 20, 200
_MEMBERS, _ENTRY_POINTS = 500, 2000


async def entry_details(
    workspace: Workspace, source: str, identity: Identity, *, history: int, places: int, at: datetime | None = None
) -> dict[str, Any] | None:
    """An entry with its newest changes, and the other entries and releases of its digest; None if there is none."""
    database = workspace.database
    changes = await entry_history(database, source, identity, limit=history + 1, at=at)
    if not changes:
        return None
    entry, others, releases = changes[0].entry, [], []
    if digest := next((Exact(name, value) for name in DIGEST_FIELDS if (value := getattr(entry, name))), None):
        found = await search(database, Query(root=digest), limit=places + 2, at=at)
        others = [other for other in found.items if (other.source, other.identity) != (entry.source, entry.identity)]
        holders = await count_by(database, Query(root=digest), "package", at=at)
        releases = [str(package) for package, _ in holders if package and package != entry.package]
    same_as = sorted(filter(_release_purl, releases[:_SAME_AS]), key=listing_key)
    latest = await entry_history(database, source, identity, limit=1) if at else changes
    previous = None
    if (purl := _release_purl(entry.listing)) and not is_source_archive(purl):
        previous = ProjectReleases(await _filled(workspace, purl)).before(entry.listing, needs_contents=True)
    return {
        "entry": entry,
        "previous": previous,
        "history": changes[:history],
        "has_older": len(changes) > history,
        "later": next((it for it in latest[:1] if it.id != changes[0].id), None),
        "same_as": same_as,
        "more_releases": len(releases) - len(same_as),
        "places": others[:places],
        "has_more_places": len(others) > places,
        "withdrawn": await withdrawals(workspace, [entry.listing, *same_as, *(it.listing for it in others)], at),
    }


async def resolve_symbols(
    workspace: Workspace, entry: Entry, names: Collection[str], at: datetime | None = None
) -> dict[str, tuple[str, list[str]]]:
    """For each name that a symbol refers to and its listing holds: the full name, and the keys of its overloads."""
    # A name is written as seen from the symbol, so it may lie in any scope around that: the innermost first.
    scopes = [*(name + separator for name, separator in _outer_scopes(entry.name)), ""]
    wanted = {scope + name for name in names for scope in scopes}
    known = await symbol_keys(workspace.database, entry.source, entry.listing, wanted, at) if wanted else {}
    full_names = {name: next((scope + name for scope in scopes if scope + name in known), None) for name in names}
    resolved = {name: (full, known[full]) for name, full in full_names.items() if full}
    missing = sorted(set(names) - set(resolved))[:_ENUM_VALUES]
    values = await _enum_values(workspace, entry, missing, at) if missing else []
    for name in missing:
        meant = (it for scope in scopes for it in values if _names_value(scope + name, it.name))
        if value := next(meant, None):
            resolved[name] = (value.name, [value.key])
    return resolved


class Family(NamedTuple):
    """A symbol's place among the others of its listing."""

    #: The innermost indexed symbol around it: that one's name, and the keys of the symbols with that name.
    owner: tuple[str, list[str]] | None
    #: The first symbols that lie directly in it, by name.
    members: list[Entry]
    has_more: bool


async def symbol_family(workspace: Workspace, entry: Entry, at: datetime | None = None) -> Family:
    outer = [name for name, _ in _outer_scopes(entry.name)]
    known = await symbol_keys(workspace.database, entry.source, entry.listing, outer, at) if outer else {}
    owner = next(((name, known[name]) for name in outer if name in known), None)
    members, has_more = [], False
    for separator in ("::", "."):
        scope = entry.name + separator
        start = scope.casefold()
        # The name of a template or a conversion may hold a separator of its own, so those are looked at one by one.
        may_be_direct = any_of(
            Not(Match("name", (start, separator, ""))),
            Match("name", (start, ">")),
            Match("name", (f"{start}operator", "")),
        )
        here = (Exact("source", entry.source), Exact("listing", entry.listing), Exact("kind", "symbol"))
        query = Query(root=all_of(*here, Match("name", (start, "")), may_be_direct))
        found = await search(workspace.database, query, sort="name", limit=_MEMBERS, at=at)
        members += [it for it in found.items if it.name.startswith(scope) and _is_unqualified(it.name[len(scope) :])]
        has_more |= found.next is not None
    return Family(owner, members, has_more)


def _outer_scopes(name: str) -> list[tuple[str, str]]:
    """Each start of a qualified name that may name a scope, with the separator after it. The innermost is first."""
    return [(name[: found.start()], found[0]) for found in re.finditer(r"::|\.", name[:500])][::-1]


def _is_unqualified(name: str) -> bool:
    return len(_scopes(re.sub(r"\boperator\b.*|<.*>", "", name[:500]))) == 1


async def _enum_values(workspace: Workspace, entry: Entry, names: Iterable[str], at: datetime | None) -> list[Entry]:
    endings = any_of(*(Match("name", ("", _scopes(name)[-1].casefold())) for name in names))
    here = (Exact("source", entry.source), Exact("listing", entry.listing), Exact("kind", "symbol"))
    query = Query(root=all_of(*here, endings, Exact("attrs.type", "enumvalue")))
    return (await search(workspace.database, query, limit=5 * _ENUM_VALUES, at=at)).items


def _names_value(written: str, value: str) -> bool:
    """Whether two names differ only by the enum's own, which documentation writes before a value or leaves out."""
    short, long = sorted((_scopes(written), _scopes(value)), key=len)
    return short == long[:-2] + long[-1:]


def _scopes(name: str) -> list[str]:
    return re.split(r"::|\.", name)


async def listing_details(
    workspace: Workspace,
    source: str,
    name: str,
    path: str,
    after: tuple[str, int] | None,
    *,
    rows: int,
    at: datetime | None = None,
) -> dict[str, Any] | None:
    """A page of one directory of a listing; at the top also its other kinds and its release.

    None if the index has never held that listing or that directory.
    """
    database = workspace.database
    listing = await find_listing(database, source, name)
    if listing is None:
        return None
    level = await read_level(database, listing, path, after=after and TreeCursor(*after), limit=rows, at=at)
    if path and not (level.folders or level.files or await _was_ever_listed(workspace, listing, path)):
        return None
    is_top, purl = not path and not after, _release_purl(name)
    release = await _release(workspace, listing, purl, at) if purl and is_top else None
    related = [*(it.name for it in release["others"]), *release["dependants"]] if release else []
    return {
        "listing": listing,
        "is_top": is_top,
        "purl": purl,
        "level": level,
        "kinds": await other_kinds(database, listing, limit=_OF_A_KIND, at=at) if is_top else [],
        "release": release,
        "withdrawn": await withdrawals(workspace, [name, *related], at),
    }


async def _was_ever_listed(workspace: Workspace, listing: Listing, folder: str) -> bool:
    itself = all_of(Exact("kind", "dir"), Exact("path", folder))
    here = (Exact("source", listing.source), Exact("listing", listing.name))
    query = Query(root=all_of(*here, any_of(itself, Exact("path", f"{folder}/"))))
    return bool(await read_changes(workspace.database, query, limit=1))


class Provided(NamedTuple):
    """What installing an artefact gives its user, each sorted."""

    listing: Listing
    modules: list[str]
    commands: list[str]


async def provided_by(workspace: Workspace, listings: Sequence[Listing], at: datetime | None = None) -> Provided | None:
    """The modules and commands of the first version among a project's listings whose files are known."""
    built = [it for it in listings if not is_source_archive(parse_purl(it.name))]
    filled = await _filled(workspace, parse_purl(built[0].name)) if built else {}
    if not (usable := [it for it in built if filled.get(it.name)] or built):
        return None
    usual = closest(None, [it.name for it in usable if package_of(it.name) == package_of(usable[0].name)])
    listing = next(it for it in usable if it.name == usual)
    ecosystem = ecosystem_of(parse_purl(listing.name).type)
    paths = await file_paths(workspace.database, listing, at)
    here = (Exact("source", listing.source), Exact("listing", listing.name), Exact("kind", "entry_point"))
    entry_points = (await search(workspace.database, Query(root=all_of(*here)), limit=_ENTRY_POINTS, at=at)).items
    files = (Entry("file", path, path) for path in paths)
    modules = await call_aside(len(paths), ecosystem.module_names, paths)
    commands = await call_aside(len(paths), ecosystem.command_names, chain(entry_points, files))
    return Provided(listing, modules, sorted(commands))


async def package_listings(workspace: Workspace, purl: Purl, at: datetime | None = None) -> list[Listing]:
    """The listings of a project, or of the version or file that the purl names, newest first."""
    listings = [it for it in await project_listings(workspace.database, str(purl.project)) if _release_purl(it.name)]
    if purl.version:
        listings = [it for it in listings if is_same_release(parse_purl(it.name), purl)]
    if purl.file_name:
        listings = [it for it in listings if parse_purl(it.name).file_name == purl.file_name]
    if at:
        known = await withdrawals(workspace, [it.name for it in listings], at)
        listings = [it for it in listings if (it.source, it.name) in known.states]
    return sorted(listings, key=lambda it: (listing_key(it.name), it.source), reverse=True)


class VersionSize(NamedTuple):
    #: The build that stands for the version.
    listing: Listing
    #: None where the version's files are not known, as for a source archive.
    totals: FileTotals | None


async def version_sizes(
    workspace: Workspace, listings: Iterable[Listing], at: datetime | None = None, *, limit: int
) -> list[VersionSize] | None:
    """The files of the newest versions among a project's listings, oldest first; None if adding up takes too long.

    Of a version's builds, the one most like that of the version after it is taken, so that like follows like.
    """
    versions: dict[str | None, list[Listing]] = {}
    for listing in sorted(listings, key=lambda it: listing_key(it.name), reverse=True):
        if parse_purl(listing.name).version:
            versions.setdefault(package_of(listing.name), []).append(listing)
    if not versions:
        return []
    newest = list(versions.values())[:limit]
    filled, model, chosen = await _filled(workspace, parse_purl(newest[0][0].name)), None, []
    for builds in newest:
        usable = [it.name for it in builds if filled.get(it.name) and not is_source_archive(parse_purl(it.name))]
        model = closest(model, usable) if usable else model
        # Several sources may hold the build, and not all of them list its files.
        chosen.append([it for it in builds if it.name == model] or builds[:1])
    try:
        async with workspace.database.read(2 * QUICK) as view:
            reader = ReleaseReader(view, workspace.database.dialect)
            totals = await reader.file_totals((it.id for copies in chosen for it in copies), at)
    except DeadlineExceeded:
        return None
    best = (max(copies, key=lambda it: it.id in totals) for copies in reversed(chosen))
    return [VersionSize(it, totals.get(it.id)) for it in best]


async def _release(workspace: Workspace, listing: Listing, purl: Purl, at: datetime | None) -> dict[str, Any]:
    database = workspace.database
    latest = await entry_history(database, listing.source, (listing.name, "release", listing.name), limit=1, at=at)
    others = [it for it in await package_listings(workspace, purl.project, at) if it.id != listing.id]
    filled = await _filled(workspace, purl)
    names = dict.fromkeys(it.name for it in others if it.name != listing.name and filled.get(it.name))
    comparable = [] if is_source_archive(purl) else [name for name in names if not is_source_archive(parse_purl(name))]
    mutations = f"{quote_term('source', listing.source)} {quote_term('listing', listing.name)} mutated:true"
    altered = await read_changes(database, parse_query(mutations, changes=True), limit=1)
    requires = dependants_query(purl)
    needs = await search(database, parse_query(requires), limit=_REQUIREMENTS, at=at)
    dependants: dict[str, dict[str, Entry]] = {}
    for need in needs.items:
        dependants.setdefault(need.package or "", {}).setdefault(need.key, need)
    return {
        "latest": latest[0] if latest else None,
        "alerts": await alerts_on(workspace, purl, at),
        "provided": await provided_by(workspace, [listing], at),
        "others": others,
        "comparable": comparable,
        "counterpart": _counterpart(listing.name, comparable),
        "mutations": mutations if any(not (at and it.at and it.at > at) for it in altered) else None,
        "requires": requires,
        "dependants": {package: list(it.values()) for package, it in list(dependants.items())[:_DEPENDANTS]},
        "has_more_dependants": bool(needs.next) or len(dependants) > _DEPENDANTS,
    }


async def _filled(workspace: Workspace, purl: Purl) -> dict[str, bool]:
    """Whether the files of each of a project's listings are known."""
    async with workspace.database.read() as view:
        found = await ReleaseReader(view, workspace.database.dialect).listings([str(purl.project)])
    return {name: is_filled for name, is_filled in found.items() if _release_purl(name)}


def _counterpart(listing: str, comparable: list[str]) -> str | None:
    """The most similar build of the version before; else of the version after; else of the same version.

    The listing that deltas were taken against will not do: an older version may have been indexed since.
    """
    if before := ProjectReleases(dict.fromkeys(comparable, True)).before(listing, needs_contents=True):
        return before
    later = [name for name in comparable if listing_key(name)[:-1] > listing_key(listing)[:-1]]
    following = min((listing_key(name)[:-1] for name in later), default=None)
    nearest = [name for name in later if listing_key(name)[:-1] == following] or comparable
    return closest(listing, nearest) if nearest else None


def dependants_query(purl: Purl) -> str:
    """The query for the dependencies on a project, in the releases of its own ecosystem."""
    name = purl.name.rpartition("/")[2] if purl.type in REPOSITORY_TYPES else purl.name
    return f"kind:dependency {quote_term('name', name)} package:pkg:{purl.type}/*"


def _release_purl(listing: str) -> Purl | None:
    try:
        return parse_purl(listing) if listing.startswith("pkg:") else None
    except ValueError:
        return None
