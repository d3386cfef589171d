"""What a word names besides itself, where only the index can tell: a project, a host, or a folder of a site.

A reading is added only if the index holds what it names. Any other word keeps the plan that it has alone.
"""

import re
from collections.abc import Iterable

from listwatch.query.pasted import projects_named
from listwatch.query.tree import WORD, Match, Node, Releases, all_of, any_of
from listwatch.store.database import ReadTransaction
from listwatch.store.dialect import Dialect, like_pattern

_ADDRESS = re.compile(r"(?P<host>[a-z0-9-]+(?:\.[a-z0-9-]+)+|localhost|\[[0-9a-f:]+\])(?P<port>:[0-9]+)?(?P<path>/.*)?")
#: How many folders of a pasted path may lie above the root of a source.
_DEEPEST_ROOT = 8
_MOST_HOSTS = 20


def word_of(node: Node) -> str | None:
    """The text of a bare word that is no glob."""
    if isinstance(node, Match) and node.field == WORD and len(node.parts) == 3 and not (node.parts[0] or node.parts[2]):
        return node.parts[1]
    return None


async def project_releases(view: ReadTransaction, words: Iterable[str]) -> Releases:
    """The releases of the projects that these words name, however they are spelled."""
    if not (projects := [project for word in words for project in projects_named(word)]):
        return Releases(())
    found = await view.fetch("SELECT id FROM listing WHERE project IN ?", projects)
    return Releases(tuple(row[0] for row in found))


async def indexed_readings(view: ReadTransaction, dialect: Dialect, word: str) -> list[Node]:
    if word.startswith("/"):
        return await _as_absolute_path(view, dialect, word)
    readings = await _as_address(view, word)
    # A word without separators is in the names of its project's releases anyway.
    if not word.isalnum() and (releases := await project_releases(view, [word])).listings:
        readings.append(releases)
    return readings


async def _as_address(view: ReadTransaction, word: str) -> list[Node]:
    """A host, with or without a port and a path."""
    if not (address := _ADDRESS.fullmatch(word)):
        return []
    bare, with_port = address["host"].strip("[]"), address["host"] + (address["port"] or "")
    readings: list[Node] = []
    for (host,) in await view.fetch("SELECT DISTINCT host FROM place WHERE host IN ?", [bare, with_port]):
        on_host = Match("host", (host,))
        if (address["path"] or "/") == "/" and (host == with_port or not address["port"]):
            readings.append(on_host)
        else:
            # A search result has no URL, and its key is its host and path.
            readings.append(all_of(on_host, any_of(Match("url", ("", f"://{word}", "")), Match("key", (word, "")))))
    return readings


async def _as_absolute_path(view: ReadTransaction, dialect: Dialect, word: str) -> list[Node]:
    """A path as sites print it. Stored paths have no first slash, and lack the folders above their source's root."""
    if len(word) == 1:
        return []
    readings: list[Node] = [Match("path", (word[1:], ""))]
    in_url = Match("url", ("", word, ""))

    async def hosts_with_root(*parts: str) -> list[Node]:
        select = f"SELECT DISTINCT host FROM place WHERE host IS NOT NULL AND {dialect.like('prefix')}"
        found = await view.fetch(f"{select} LIMIT {_MOST_HOSTS}", like_pattern(parts))
        return [Match("host", (host,)) for (host,) in found]

    for slash in list(re.finditer("/(?=.)", word))[1 : _DEEPEST_ROOT + 1]:
        root, below = word[: slash.end()], word[slash.end() :]
        if await hosts_with_root("", root):
            readings.append(all_of(Match("path", (below, "")), in_url))
    if hosts := await hosts_with_root("", "://", word, ""):
        readings.append(all_of(any_of(*hosts), in_url))
    return readings
