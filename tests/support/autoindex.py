"""A tree of dicts, shown as nginx shows a directory. A file is its size. Either may be paired with its time."""

from datetime import UTC, datetime
from html import escape
from urllib.parse import quote

from tests.support.server import Reply

MODIFIED = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)


def render(path, directory):
    """The index page of one directory: `render("/pub/", {"a.txt": 12, "b.txt": (3, moment), "sub": {}})`."""
    rows = []
    for name, item in sorted(directory.items()):
        size, modified = item if isinstance(item, tuple) else (item, MODIFIED)
        if isinstance(size, dict):
            name, size = name + "/", "-"
        shown = name if len(name) <= 50 else name[:47] + "..>"
        columns = f"{' ' * (50 - len(shown))} {modified:%d-%b-%Y %H:%M} {size:>19}"
        rows.append(f'<a href="{quote(name)}">{escape(shown)}</a>{columns}\r\n')
    title = f"Index of {escape(path)}"
    return (
        f"<html>\r\n<head><title>{title}</title></head>\r\n<body>\r\n"
        f'<h1>{title}</h1><hr><pre><a href="../">../</a>\r\n{"".join(rows)}</pre><hr></body>\r\n</html>\r\n'
    )


def autoindex(tree, root="/"):
    """An answer for `Server` that serves `tree` below `root`. The test may go on changing the tree."""

    def answer(request):
        path = request.path
        item = tree if (path + "/").startswith(root) else None
        for name in filter(None, path[len(root) :].split("/")):
            item = item.get(name) if isinstance(item, dict) else None
            item = item[0] if isinstance(item, tuple) else item
        if not isinstance(item, dict):
            return Reply(status=404)
        if not path.endswith("/"):
            return Reply(status=301, headers={"Location": quote(path + "/")})
        return Reply(render(path, item))

    return answer


def paths(tree, prefix=""):
    """The kind and path of everything in `tree`, as a crawl should find them."""
    found = set()
    for name, item in tree.items():
        found.add(("dir" if isinstance(item, dict) else "file", prefix + name))
        if isinstance(item, dict):
            found |= paths(item, f"{prefix}{name}/")
    return found
