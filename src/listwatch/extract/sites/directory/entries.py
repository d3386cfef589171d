"""From the lists that an HTML page was found to hold to the directory's rows, and to the account of them."""

from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import urlsplit

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.columns import ListedRow
from listwatch.extract.sites.directory.index import Row, is_name
from listwatch.extract.sites.directory.lines import LISTS
from listwatch.extract.sites.directory.listing_block import BlockRows
from listwatch.extract.sites.directory.place import INDEX_FILE, Place, ends_with, query_paths, segments
from listwatch.model.page import Link
from listwatch.text.sizes import format_size


def rows_of(chosen: list[BlockRows], place: Place) -> tuple[list[Row], list[str]]:
    """The rows, and the problems with them."""
    listed = [row for reading in chosen for row in reading.rows]
    subdirectories = {(*place.path, row.target.name) for row in listed if row.directory_by and row.target.inside}
    # A page may unfold its subdirectories, whose own pages list what is in them.
    listed = [row for row in listed if row.shows_path or not _lies_in(row, subdirectories, len(place.path) + 1)]
    root = _root_of_tree(listed, place)
    rows: dict[tuple[str, bool], Row] = {}
    problems = []
    for item in listed:
        is_deep = root is not None and (item.shows_path or _lies_in(item, {root}, len(root)))
        path = "/".join([*item.target.parents[len(root or ()) :], item.target.name]) if is_deep else item.target.name
        row = _row(item, path if all(map(is_name, path.split("/"))) else item.target.name, place)
        known = rows.setdefault((row.name, row.is_directory), row)
        if known.size is None and known.modified is None:
            rows[row.name, row.is_directory] = row
        elif known.url != row.url and None not in (row.size, known.size) and known.size != row.size:
            problems = [f'two rows are called "{path[:80]}", and the first was kept']
    return list(rows.values()), problems


def _lies_in(row: ListedRow, directories: set[tuple[str, ...]], depth: int) -> bool:
    return row.target.key is None and row.target.own_host and row.target.parents[:depth] in directories


def _root_of_tree(listed: list[ListedRow], place: Place) -> tuple[str, ...] | None:
    """Where the paths start, on a page that lists a whole tree. None where the rows are of one directory."""
    spelled = [row.target.parents for row in listed if row.shows_path]
    if spelled and ("?" in place.url or any(it[: len(place.path)] != place.path for it in spelled)):
        return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, zip(*spelled, strict=False)))
    files = {it.target.parents for it in listed if not it.directory_by and _lies_in(it, {place.path}, len(place.path))}
    return place.path if spelled or (len(files) > 1 and "?" not in place.url) else None


def _row(item: ListedRow, path: str, place: Place) -> Row:
    target = item.target
    row = Row(path, target.url, bool(item.directory_by))
    if row.is_directory and place.directory:
        if target.inside and not INDEX_FILE.fullmatch(row.url.rpartition("/")[2]):
            row.url = row.url.removesuffix("/") + "/"
        elif not target.own_host:
            # The server goes by another name, too. If that is not so, the request fails, and says so.
            own = urlsplit(place.directory)
            row.url = urlsplit(row.url)._replace(scheme=own.scheme, netloc=own.netloc).geturl()
    if item.size and not row.is_directory:
        row.size, row.size_slack = item.size.size, item.size.slack
    if item.time:
        shown = item.time.shown
        row.modified, row.modified_slack = shown.moment, shown.slack
        row.attrs = {"modified_text": item.time.text} if shown.ambiguous else {**shown.attrs} or None
    return row


def check_directory(chosen: list[BlockRows], readings: list[BlockRows], place: Place, link: Link) -> None:
    """Raises NotRecognised if a subdirectory's links are those of another.

    Asked for a directory that it does not have, many a lister shows its top one.
    """
    if not link.section:
        return
    name = segments(link.section)[-1]
    targets = [row.target for it in chosen for row in it.rows if not row.opaque and row.target.own_host]
    by_query = "?" in link.url and link.data.get("lister")
    if any((it.inside and not by_query) or _mentions(it.parents, it.url, name) for it in targets):
        return
    if link.data.get("lister"):
        directories = [row.target for it in chosen for row in it.rows if row.directory_by and not row.opaque]
        is_other = any(it.lists_itself for it in readings) or any(not it.inside for it in directories)
        is_other |= any(it.name == name and it.key is not None for it in directories)
    else:
        near = place.path[:-1]
        is_other = any(it.slash or it.parents[:-1] == near or it.parents == near[: len(it.parents)] for it in targets)
    if is_other:
        raise NotRecognised(f'the page is the index of another directory: none of its links leads into "{name[:200]}"')


def _mentions(parents: tuple[str, ...], url: str, name: str) -> bool:
    if parents:
        return any(ends_with([part], [name]) for part in parents[-2:])
    # The directory and the name may each have a parameter.
    paths = [(key, path) for key, path, _ in query_paths(urlsplit(url).query) if path]
    return any(key != paths[0][0] and ends_with(path, [name]) for key, path in paths)


def explain(chosen: list[BlockRows], readings: list[BlockRows]) -> Iterator[str]:
    """One line for each row of the lists that were read, and for each link to a file elsewhere on the page."""
    for reading in chosen:
        yield from map(_explain_row, reading.rows)
    for reading in readings:
        is_chosen = any(reading is it for it in chosen)
        left_out = [*reading.noise, *((name, "it leads out of the directory") for name in reading.outside)]
        if not is_chosen:
            left_out += [(row.target.name, "it stands outside the list") for row in reading.rows]
        elif reading.block.tag in LISTS:
            left_out += [(text, "text that is no row") for text in reading.prose]
        yield from (f'left out "{" ".join(text.split())[:60]}": {why}' for text, why in left_out)


def _explain_row(row: ListedRow) -> str:
    parts = [f"a directory, by {row.directory_by}" if row.directory_by else "a file"]
    if row.opaque or not row.named:
        parts.append("named by its link's text alone" if row.opaque else "named by its link's address alone")
    size = None if row.directory_by else row.size
    if size and size.size is not None:
        parts.append(f'size {format_size(size.size)} from "{size.text}"')
    if row.time:
        shown = row.time.shown
        kept = "" if shown.moment else ", kept as text" if shown.ambiguous else ", which names no moment"
        parts.append(f'time from "{row.time.text}"{kept}')
    if unused := [f'"{it.text}"' for it in row.cells.numbers if it is not size and it.size is not None]:
        parts.append(f"not its size: {', '.join(unused)}")
    return f"{row.target.name}: {'; '.join(parts)}"
