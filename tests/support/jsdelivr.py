"""A stand-in for jsDelivr's CDN and data API, on one origin.

cdn = Jsdelivr()
cdn.publish("npm/tide", "1.0.0", {"index.js": "..."}, scripts={"postinstall": "node setup.js"})
with Server(cdn) as site:
    ...  # packages = ["npm/tide"], api_url = cdn_url = site.url; or url = f"{site.url}/npm/tide@1.0.0/"
"""

import base64
import hashlib
import json
import re
import tarfile
from html import escape
from urllib.parse import quote, unquote, urlsplit

from listwatch.ecosystems.npm.versions import satisfies
from listwatch.ecosystems.version_order import is_stable, semver_key
from listwatch.extract.sites.jsdelivr.extractor import JsdelivrExtractor
from listwatch.model.page import Page, PartNeeded
from tests.support.server import Reply, Request

_ROUTE = re.compile(r"(/v1/packages)?/(npm/(?:@[^/]+/)?[^/@]+|gh/[^/]+/[^/@]+)(?:@([^/]*))?(/.*)?")


class Jsdelivr:
    """An `answer` for Server. A test may change `releases`, `branches` and `tags` between requests."""

    def __init__(self):
        #: {"npm/tide": {"1.0.0": {"lib/index.js": b"..."}}}
        self.releases = {}
        #: The same for GitHub branches and commits, which are served but not listed.
        self.branches = {}
        #: {"npm/tide": {"next": "2.0.0-rc.1"}}. For npm, `latest` defaults to the highest stable version.
        self.tags = {}

    def publish(self, package, version, files=None, **manifest):
        """Add a release and return its files. An npm one gets a package.json with `manifest`, unless it has one."""
        files = {path: body.encode() if isinstance(body, str) else body for path, body in (files or {}).items()}
        if package.startswith("npm/"):
            files.setdefault("package.json", json.dumps({"name": package[4:], "version": version, **manifest}).encode())
        self.releases.setdefault(package, {})[version] = files
        return files

    def publish_tarball(self, path):
        """Add the release in a tarball from `npm pack`, and return its files."""
        with tarfile.open(path) as tar:
            files = {item.name.partition("/")[2]: tar.extractfile(item).read() for item in tar if item.isfile()}
        manifest = json.loads(files["package.json"])
        return self.publish(f"npm/{manifest['name']}", manifest["version"], files)

    def __call__(self, request):
        route = _ROUTE.fullmatch(urlsplit(request.target).path)
        api, package, selector, path = [unquote(part or "") for part in route.groups()] if route else [""] * 4
        if package not in self.releases and package not in self.branches:
            return _missing(api, f"Couldn't fetch versions for {package}.")
        about = dict(zip(("type", "name"), package.split("/", 1), strict=True))
        if api and path == "/resolved":
            return _json({**about, "version": self._resolve(package, request.query.get("specifier")), "links": {}})
        if api and not selector:
            versions = [{"version": version, "links": {}} for version in self._versions(package)]
            return _json({**about, "tags": self._tags(package), "versions": versions, "links": {}})
        version = selector if api else self._resolve(package, selector)
        files = self._files(package).get(version)
        if files is None:
            return _missing(api, f"Couldn't find version {selector} for {package}.")
        if api:
            listed = _flat(files) if request.query.get("structure") == "flat" else _tree(files)
            return _json({**about, "version": version, "default": None, "files": listed, "links": {}})
        if path.endswith("/"):
            return Reply(directory_page(package, version, path.strip("/"), files, self._versions(package)))
        if path[1:] in files:
            return Reply(files[path[1:]], content_type="application/octet-stream")
        return _missing(api, f"Couldn't find the requested file {path}.")

    def _files(self, package):
        return self.branches.get(package, {}) | self.releases.get(package, {})

    def _versions(self, package):
        return sorted(self.releases.get(package, {}), key=semver_key, reverse=True)

    def _tags(self, package):
        versions = self._versions(package)
        if package.startswith("gh/") or not versions:
            return {}
        return {"latest": next(filter(is_stable, versions), versions[0]), **self.tags.get(package, {})}

    def _resolve(self, package, selector):
        selector = self._tags(package).get(selector or "latest", selector or "latest")
        if selector in self._files(package):
            return selector
        wanted = "*" if selector == "latest" else selector
        return next((version for version in self._versions(package) if satisfies(version, wanted)), None)


def shown_size(size):
    """A size as the CDN's pages round it."""
    power = min(max(size.bit_length() - 1, 0) // 10, 3)
    return f"{size / 1024**power:.2f}".rstrip("0").rstrip(".") + " " + ("B", "KB", "MB", "GB")[power]


def directory_page(package, version, directory, files, versions=()):
    name = package.partition("/")[2]
    prefix = f"{directory}/" if directory else ""
    below = {path.removeprefix(prefix): body for path, body in files.items() if path.startswith(prefix)}
    children = dict.fromkeys(sorted(path.partition("/")[0] + "/" for path in below if "/" in path), "")
    children |= {path: shown_size(len(body)) for path, body in sorted(below.items()) if "/" not in path}
    root = f"/{package}@{quote(version, safe='')}/"
    rows = ['<tr><td class="name level-up" colspan="2"><a href="../">...</a></td></tr>'] if directory else []
    rows += [
        f'<tr><td class="name"><svg></svg> <a href="{root}{quote(prefix + child)}">{escape(child.rstrip("/"))}</a></td>'
        f'<td class="size">{size}</td></tr>'
        for child, size in children.items()
    ]
    parts = [f"{name}@{version}", *filter(None, directory.split("/"))]
    crumbs = " /</li>".join(f'<li><span itemprop="name">{escape(part)}</span>' for part in parts)
    options = "".join(f'<option value="{name}@{other}">{name}@{other}</option>' for other in versions)
    table = "\n".join(rows)
    return (
        f'<!DOCTYPE html><html><head><meta charset="utf-8"><title>{name}</title></head><body>\n'
        f'<h1>{name} CDN files</h1>\n<div class="path"><ol>{crumbs}</li></ol>\n'
        f'<select class="versions">{options}</select></div>\n'
        f'<div class="listing"><table><tbody>\n{table}\n</tbody></table></div>\n'
        f"<p>Free Open Source CDN for {name}</p></body></html>\n"
    )


def _described(name, body):
    return {"name": name, "hash": base64.b64encode(hashlib.sha256(body).digest()).decode(), "size": len(body)}


def _flat(files):
    return [_described(f"/{path}", body) for path, body in sorted(files.items())]


def _tree(files):
    directories, here = {}, []
    for path, body in sorted(files.items()):
        name, slash, rest = path.partition("/")
        if slash:
            directories.setdefault(name, {})[rest] = body
        else:
            here.append({"type": "file", **_described(name, body)})
    return [{"type": "directory", "name": name, "files": _tree(below)} for name, below in directories.items()] + here


def _json(document, status=200):
    return Reply(json.dumps(document), status, "application/json; charset=utf-8")


def _missing(api, message):
    return _json({"status": 404, "message": message}, 404) if api else Reply(message, 404, "text/plain")


def extractor(**keys):
    return JsdelivrExtractor(JsdelivrExtractor.Options.model_validate(keys))


def fetch(answer, link):
    """The page that `answer` gives for a link, with no server between. A 404 has an empty body."""
    reply = answer(Request("GET", urlsplit(link.url)._replace(scheme="", netloc="").geturl(), {}, b"", 0, None))
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    return Page(link, link.url, body if reply.status == 200 else b"", reply.content_type)


def extract(reader, answer, page):
    """What a page lists, with the parts that it needs taken from `answer`."""
    while True:
        try:
            return reader.extract(page)
        except PartNeeded as needed:
            page.parts.append(fetch(answer, needed.link))
