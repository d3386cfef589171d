"""What the sites show on each day. Days 1 to 4 are in the index; day 5 is the present, and day 6 the future."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

from tests.support import doxygen, wheelodex
from tests.support.autoindex import autoindex
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Reply
from tests.support.simple_index import SimpleIndex, build_wheel

_MODIFIED = datetime(2025, 2, 1, 12, 30, tzinfo=UTC)
_PTH = "import os; os.environ.setdefault('HARBOUR', '1')\n"


def sites_on(day):
    """An answer for `Server`, for all hosts. It serves files whole."""
    hosts = {name: autoindex(_dated(tree), "/pub/") for name, tree in _trees(day).items()}
    if day in (3, 4):
        hosts["failing"] = lambda request: Reply(status=500)
    hosts |= {"cdn": npm(day), "index": _simple_index(day)}
    tables = {"downloads": _downloads, "reference": _reference, "exposed": _exposed, "wheelodex": _wheelodex}

    def answer(request):
        url = urlsplit(request.target)
        name = url.hostname.removesuffix(".example.org")
        if url.path == "/robots.txt":
            return Reply(status=404)
        if name in hosts:
            return hosts[name](request)
        page = tables[name](day).get(url._replace(scheme="", netloc="").geturl())
        return Reply(page) if page else Reply(status=404)

    return answer


def _dated(tree):
    return {name: _dated(item) if isinstance(item, dict) else (item, _MODIFIED) for name, item in tree.items()}


def _trees(day):
    mirror = {"notes.txt": 10 * min(day, 3), "café menu.pdf": 2048, "left out.tmp": 1, "iso": {"v1": {"a.iso": 2**32}}}
    mirror |= {"old": {"gone.tar.gz": 7}} if day == 1 else {"new.tar.gz": 8}
    if day == 6:
        mirror |= {"notes.txt": 99, "iso": {"v2": {"b.iso": 5}}}
    if day < 4:
        interrupted = {"done": {"kept": 1, "dropped": 2}, "waiting": {"kept": 1, "dropped": 2}}
    else:
        interrupted = {"done": {"kept": 1, "fresh": 3}, "waiting": {"kept": 5, "below": {"fresh": 3}}}
    collapsed = {f"part-{number:02}.bin": number for number in range(24 if day < 4 else 3)}
    return {"mirror": mirror, "interrupted": interrupted, "collapsed": collapsed, "failing": {"steady.txt": 1}}


def _downloads(day):
    rows = [("tool-1.0.zip", "1.5 MB", "2025-02-03", "stable"), ("tool-1.1.zip", "1572000", "3 Feb 2025", "stable")]
    rows += [("tool-2.0.zip", "2 MB", "Mon, 03 Feb 2025 12:00:00 PST", "beta" if day < 6 else "stable")]
    rows += [("tool-0.9.zip" if day < 3 else "tool-2.1.zip", "900 KB", "2025-02-03T10:00:00+01:00", "beta")]

    def page(rows, pager=""):
        cells = '<tr><td><a href="/dl/{0}">{0}</a></td><td>{1}</td><td>{2}</td><td>({3})</td></tr>'
        return f'<html><body><table id="files">{"".join(cells.format(*it) for it in rows)}</table>{pager}</body></html>'

    return {"/": page(rows[:2], '<a rel="next" href="/?page=2">Older</a>'), "/?page=2": page(rows[2:])}


def _reference(day):
    rows = [doxygen.row("int", "ebb", " (int hours)" if day < 2 else " (long hours)", detail=doxygen.callers("main"))]
    rows += [doxygen.row("int", "main", " ()", detail=doxygen.callers("ebb", words="References"))]
    rows += [doxygen.row("void", "flood", " ()", "Rises." if day < 3 else "Rises twice a day.")]
    rows += [doxygen.row("void", "slack", " ()")] * (day == 6)
    index = doxygen.page("Tide: Main Page", text='<a class="el" href="tide_8h.html">tide.h</a>')
    return {"/index.html": index, "/tide_8h.html": doxygen.page("tide.h File Reference", *rows)}


def _exposed(day):
    def hit(name):
        lines = [f"exposed.example.net · {name}", "/backup/", "Denmark · Example Hosting", f"SHA1: {'1a' * 20}"]
        lines += [f"SHA256: {'2b' * 32}", "application/sql", "1.50KB", "2025-02-03 04:05:06 +0000 UTC"]
        return f"<li>{''.join(f'<p>{line}</p>' for line in lines)}</li>"

    hits = hit("site.sql") + hit({1: "first.sql", 6: "third.sql"}.get(day, "second.sql"))
    return {"/?q=backup": f"<html><body><h1>File Search Engine</h1><ul>{hits}</ul></body></html>"}


def npm(day):
    cdn = Jsdelivr()
    files = {"index.js": "module.exports = 1;\n", "lib/util.js": "// helpers\n" * 200}
    script = {"setup.js": "console.log('ready');\n"}
    hook = {"postinstall": "node setup.js"}
    cdn.publish("npm/@acme/gauge", "2.0.0", files | script, scripts=hook)
    for package in ("npm/tide", "npm/swell"):
        if day < 3:
            cdn.publish(package, "0.9.0", files)
        cdn.publish(package, "1.0.0", files, dependencies={"rope": "^1"})
        if day >= 3:
            grown = files | script | {"index.js": "module.exports = 2;\n", "lib/tide.node": "native"}
            keys = {"dependencies": {"rope": "^2", "knot": "1.0.0"}, "scripts": hook, "bin": {"tide": "index.js"}}
            cdn.publish(package, "1.1.0", grown, **keys)
        if day == 6:
            cdn.publish(package, "1.1.1", grown | {"lib/more.js": "// more\n"}, **keys)
    return cdn


def _simple_index(day):
    index = SimpleIndex(ranges=False)
    files = {"harbour/__init__.py": "depth = 1\n", "harbour/data.txt": "a" if day < 2 else "replaced"}
    index.add(*build_wheel("harbour", "1.0", files, requires=["rope>=1"]), yanked=day >= 3 and "broken")
    index.add("harbour-1.0.tar.gz")
    files |= {"harbour.pth": _PTH, "harbour/_fast.so": "native"}
    keys = {"requires": ["rope>=2", "knot"], "entry_points": "[console_scripts]\nharbour = harbour:main\n"}
    if day >= 3:
        index.add(*build_wheel("harbour", "1.1", files, **keys))
    if day == 6:
        index.add(*build_wheel("harbour", "1.2", files | {"harbour/more.py": "pass\n"}, **keys))
    return index


def _wheelodex(day):
    versions = {"1.0": {"quay.py": b"one"}}
    if day >= 3:
        versions["1.1"] = {"quay.py": b"two", "quay.pth": _PTH.encode()}
        versions["1.2"] = {"quay.py": b"three", "quay.pth": _PTH.encode()} if day == 6 else None
    wheels = {f"quay-{version}-py3-none-any.whl": files for version, files in versions.items()}
    keys = {"fields": [("Requires-Dist", "rope")], "entry_points": ["console_scripts", "quay = quay:main"]}
    pages = {"/projects/": wheelodex.project_list(["quay"])}
    for name, files in wheels.items():
        page = wheelodex.wheel_page("quay", list(wheels), files, shown=name, **keys)
        pages["/projects/quay/"] = pages[f"/projects/quay/wheels/{name}/"] = page
    return pages
