"""Making the directory's rows from the blocks that were chosen, and saying for `preview` how each was read."""

from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import urlsplit

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.index import Row, is_name
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow
from listwatch.extract.sites.directory.place import INDEX_FILE, Place, ends_with, query_paths, segments
from listwatch.model.page import Link
from listwatch.text.sizes import format_size


def rows_of(chosen: list[BlockRows], place: Place) -> tuple[list[Row], list[str]]:
    """The directory's rows, each once, and the problems with them."""
    listed = [row for reading in chosen for row in reading.rows]
    subdirectories = {(*place.path, row.target.name) for row in listed if row.is_directory and row.target.inside}
    # A page may unfold its subdirectories, whose own pages list what is in them.
    listed = [row for row in listed if row.shows_path or not _lies_in(row, subdirectories, len(place.path) + 1)]
    root = _root_of_tree(listed, place)
    rows: dict[tuple[str, bool], Row] = {}
    problems = []
    for item in listed:
        row = _row(item, _path_below(root, item), place)
        known = rows.setdefault((row.name, row.is_directory), row)
        sizes_differ = None not in (row.size, known.size) and known.size != row.size
        if known.size is None and known.modified is None:
            rows[row.name, row.is_directory] = row
        elif known.url != row.url and sizes_differ:
            problems = [f'two rows are called "{row.name[:80]}", and the first was kept']
    return list(rows.values()), problems


def _lies_in(row: ListedRow, directories: set[tuple[str, ...]], depth: int) -> bool:
    """Whether the row's link leads into one of the directories, whose paths all have `depth` names."""
    return row.target.key is None and row.target.own_host and row.target.parents[:depth] in directories


def _root_of_tree(listed: list[ListedRow], place: Place) -> tuple[str, ...] | None:
    """Where the paths start, on a page that lists a whole tree. None where the rows are of one directory."""
    own_path, is_script = place.path, "?" in place.url
    if spelled := [row.target.parents for row in listed if row.shows_path]:
        start_elsewhere = is_script or any(parents[: len(own_path)] != own_path for parents in spelled)
        return _common_start(spelled) if start_elsewhere else own_path
    files = [row for row in listed if not row.is_directory and _lies_in(row, {own_path}, len(own_path))]
    lie_in_several = len({row.target.parents for row in files}) > 1
    return own_path if lie_in_several and not is_script else None


def _common_start(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False)))


def _path_below(root: tuple[str, ...] | None, row: ListedRow) -> str:
    """The row's path from the root of the tree that the page lists; else its bare name."""
    target = row.target
    if root is None or not (row.shows_path or _lies_in(row, {root}, len(root))):
        return target.name
    path = "/".join([*target.parents[len(root) :], target.name])
    return path if all(map(is_name, path.split("/"))) else target.name


def _row(item: ListedRow, path: str, place: Place) -> Row:
    target = item.target
    row = Row(path, target.url, item.is_directory)
    if row.is_directory and place.directory:
        if target.inside and not INDEX_FILE.fullmatch(row.url.rpartition("/")[2]):
            row.url = row.url.removesuffix("/") + "/"
        elif not target.own_host:
            # The server goes by another name, too. If that is not so, the request fails, and says so.
            own = urlsplit(place.directory)
            row.url = urlsplit(row.url)._replace(scheme=own.scheme, netloc=own.netloc).geturl()
    if item.size and not row.is_directory:
        row.size, row.size_slack = item.size.size, item.size.slack
    if not row.is_directory:
        row.sha256 = item.sha256
    if item.time:
        shown = item.time.shown
        row.modified, row.modified_slack = shown.moment, shown.slack
        if shown.ambiguous:
            row.attrs = {"modified_text": item.time.text}
        elif shown.attrs:
            row.attrs = dict(shown.attrs)
    return row


def check_directory(chosen: list[BlockRows], readings: list[BlockRows], place: Place, link: Link) -> None:
    """Raises NotRecognised if a subdirectory's links are those of another.

    Asked for a directory that it does not have, many a lister shows its top one.
    """
    if not link.section:
        return
    name = segments(link.section)[-1]
    rows = [row for reading in chosen for row in reading.rows if not row.opaque]
    targets = [row.target for row in rows if row.target.own_host]
    is_lister = link.data.get("lister")
    # A script that takes its directory from the query has the same path on every page.
    path_tells = not (is_lister and "?" in link.url)
    if any((path_tells and target.inside) or _mentions(target.parents, target.url, name) for target in targets):
        return
    if is_lister:
        directories = [row.target for row in rows if row.is_directory]
        lists_itself = any(reading.lists_itself for reading in readings)
        lists_itself = lists_itself or any(it.name == name and it.key is not None for it in directories)
        is_another = lists_itself or not all(target.inside for target in directories)
    else:
        is_another = any(target.slash or _lies_near(target.parents, place.path[:-1]) for target in targets)
    if is_another:
        raise NotRecognised(f'the page is the index of another directory: none of its links leads into "{name[:200]}"')


def _lies_near(parents: tuple[str, ...], own_parent: tuple[str, ...]) -> bool:
    """Whether a link leads into a sibling of the page's directory, or into a directory above it."""
    return parents[:-1] == own_parent or parents == own_parent[: len(parents)]


def _mentions(parents: tuple[str, ...], url: str, name: str) -> bool:
    """Whether a link names the directory, in its path or in a parameter."""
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
        left_out = [*reading.noise, *((name, "it leads out of the directory") for name in reading.outside)]
        if reading not in chosen:
            left_out += [(row.target.name, "it stands outside the list") for row in reading.rows]
        elif reading.is_list:
            left_out += [(text, "text that is no row") for text in reading.prose]
        yield from (f'left out "{" ".join(text.split())[:60]}": {why}' for text, why in left_out)


def _explain_row(row: ListedRow) -> str:
    parts = [f"a directory, by {row.directory_by}" if row.directory_by else "a file"]
    if row.opaque or not row.named:
        parts.append("named by its link's text alone" if row.opaque else "named by its link's address alone")
    size = None if row.directory_by else row.size
    if size and size.size is not None:
        parts.append(f'size {format_size(size.size)} from "{size.text}"')
    if row.sha256 and not row.is_directory:
        parts.append(f"SHA-256 {row.sha256}")
    if row.time:
        shown = row.time.shown
        remark = ""
        if not shown.moment:
            remark = ", kept as text" if shown.ambiguous else ", which names no moment"
        parts.append(f'time from "{row.time.text}"{remark}')
    if unused := [f'"{cell.text}"' for cell in row.cells.numbers if cell is not size and cell.size is not None]:
        parts.append(f"not its size: {', '.join(unused)}")
    return f"{row.target.name}: {'; '.join(parts)}"
