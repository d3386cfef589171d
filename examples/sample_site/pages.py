"""The sample site's content as pages, in the markup of each kind of site. Each function gives paths and bodies."""

import base64
import gzip
import hashlib
import io
import json
import posixpath
import tarfile
from collections.abc import Iterator
from html import escape

from sample_site.content import NPM_PACKAGE, PYTHON_PROJECT, Content, Files

Pages = Iterator[tuple[str, str | bytes]]


def render(content: Content, url: str) -> dict[str, str | bytes]:
    """`url` is where the site is served."""
    sites = (_jsdelivr, _wheelodex, _directory, _doxygen, _filesearch)
    return dict(page for site in sites for page in site(content)) | dict(_registry(content, url))


def package_lock(content: Content, url: str) -> str:
    """The lock file of a project that has installed the newest version of the npm package."""
    version = max(content.npm)
    dist = _dist(content, version, url)
    locked = {"version": version, "resolved": dist["tarball"], "integrity": dist["integrity"]}
    return json.dumps({"lockfileVersion": 3, "packages": {"": {}, f"node_modules/{NPM_PACKAGE}": locked}}, indent=2)


def _registry(content: Content, url: str) -> Pages:
    versions = {}
    for version, files in content.npm.items():
        dist = _dist(content, version, url)
        versions[version] = json.loads(files["package.json"]) | {"dist": dist}
        yield dist["tarball"].removeprefix(url), _tarball(files)
    packument = {"name": NPM_PACKAGE, "dist-tags": {"latest": max(versions)}, "versions": versions}
    yield f"/registry/{NPM_PACKAGE}", json.dumps(packument)


def _dist(content: Content, version: str, url: str) -> dict[str, str]:
    digest = base64.b64encode(hashlib.sha512(_tarball(content.npm[version])).digest()).decode()
    name = f"{posixpath.basename(NPM_PACKAGE)}-{version}.tgz"
    return {"tarball": f"{url}/registry/{NPM_PACKAGE}/-/{name}", "integrity": f"sha512-{digest}"}


def _tarball(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, body in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(body)
            tar.addfile(member, io.BytesIO(body))
    return gzip.compress(packed.getvalue(), mtime=0)


def _jsdelivr(content: Content) -> Pages:
    about, package = {"type": "npm", "name": NPM_PACKAGE}, f"npm/{NPM_PACKAGE}"
    versions = [{"version": version} for version in reversed(content.npm)]
    yield f"/v1/packages/{package}", json.dumps(about | {"tags": {"latest": max(content.npm)}, "versions": versions})
    for version, files in content.npm.items():
        listed = [
            {"name": f"/{path}", "hash": base64.b64encode(hashlib.sha256(body).digest()).decode(), "size": len(body)}
            for path, body in files.items()
        ]
        yield f"/v1/packages/{package}@{version}", json.dumps(about | {"version": version, "files": listed})
        for path, body in files.items():
            yield f"/{package}@{version}/{path}", body


def _wheelodex(content: Content) -> Pages:
    project = f"/wheelodex/projects/{PYTHON_PROJECT}/"
    names = {version: f"example_moon-{version}-cp311-abi3-manylinux_2_28_x86_64.whl" for version in content.wheels}
    grid = "".join(
        f'<tr><td class="wheel-data"><a href="{project}wheels/{name}/">{name}</a></td></tr>' for name in names.values()
    )
    for version, files in content.wheels.items():
        archive = b"".join(files.values())
        details = {"Project": PYTHON_PROJECT, "Version": version, "Filename": names[version], "Size": str(len(archive))}
        details |= {"MD5": hashlib.md5(archive).hexdigest(), "SHA256": hashlib.sha256(archive).hexdigest()}
        details |= {"Uploaded": "2026-03-01 12:00:00 +0000"}
        metadata = {"Name": PYTHON_PROJECT, "Version": version, "Requires-Dist": "example-ephemeris (>=2)"}
        record = "".join(_row(path, _record_digest(body), str(len(body))) for path, body in files.items())
        page = _html(
            "Wheelodex",
            '<div class="main"><div class="breadcrumbs"><a href="/wheelodex/">Wheelodex</a></div>'
            f'<h1>{PYTHON_PROJECT}</h1><table class="versions-wheels-grid">{grid}</table>'
            f"<h2>Wheel Details</h2><table>{_labelled(details)}</table>"
            '<h2>dist-info</h2><p class="dist_info_links">'
            '<a href="#metadata">METADATA</a> <a href="#record">RECORD</a></p>'
            f'<h3 id="metadata">METADATA</h3><div><table class="keyvalues">{_labelled(metadata)}</table></div>'
            '<h3 id="record">RECORD</h3>'
            f'<table class="record"><tr><th>Path</th><th>Digest</th><th>Size</th></tr>{record}</table></div>',
        )
        yield f"{project}wheels/{names[version]}/", page
        if version == max(content.wheels):
            yield project, page


def _directory(content: Content) -> Pages:
    lines: dict[str, dict[str, str]] = {"": {}}
    for path, (size, modified) in content.mirror.items():
        folder, name = posixpath.split(path)
        lines.setdefault(folder and f"{folder}/", {})[name] = f"{modified} {size:>19}"
        if folder:
            lines[""][f"{folder}/"] = f"{modified} {'-':>19}"
    for folder, listed in lines.items():
        title = f"Index of /pub/{folder}"
        rows = "".join(f'<a href="{name}">{name}</a>{"":{51 - len(name)}}{rest}\n' for name, rest in listed.items())
        yield f"/pub/{folder}", _html(title, f'<h1>{title}</h1><hr><pre><a href="../">../</a>\n{rows}</pre><hr>')
    for folder in content.down:
        yield f"/pub/{folder}", _html("Back soon", "<h1>Back soon</h1><p>We are moving this to a new disk.</p>")


def _doxygen(content: Content) -> Pages:
    rows = '<tr class="heading"><td><h2 class="groupheader"><a name="func-members"></a>Functions</h2></td></tr>'
    for result, name, parameters, brief in content.functions:
        anchor = "a" + hashlib.md5(name.encode()).hexdigest()
        rows += (
            f'<tr class="memitem:{anchor}"><td class="memItemLeft"><a id="{anchor}"></a>{escape(result)}&#160;</td>'
            f'<td class="memItemRight"><a class="el" href="#{anchor}">{name}</a> {escape(parameters)}</td></tr>'
            f'<tr class="memdesc:{anchor}"><td class="mdescLeft"></td><td class="mdescRight">{escape(brief)}</td></tr>'
        )
    title = "tide Namespace Reference"
    body = (
        f'<div class="header"><div class="headertitle"><div class="title">{title}</div></div></div>'
        f'<div class="contents"><table class="memberdecls">{rows}</table></div><!-- contents -->'
        "<!-- start footer part --><address>Generated by doxygen</address>"
    )
    yield "/api/namespacetide.html", _html(title, body, '<meta name="generator" content="Doxygen 1.9.4">')


def _filesearch(content: Content) -> Pages:
    hits = "".join(
        f"<li><h3>{host} · {posixpath.basename(path)}</h3><p>/{posixpath.dirname(path)}/</p>"
        f"<p>Denmark · Example Net</p><p>SHA256: {hashlib.sha256(body).hexdigest()}</p>"
        f"<p>{len(body) / 1024:.2f}KB</p><p>2026-03-02 04:05:06 +0000 UTC</p></li>"
        for host, files in content.exposed.items()
        for path, body in files.items()
    )
    yield "/search", _html("File Search Engine", f"<h1>File Search Engine</h1><ul>{hits}</ul>")


def _html(title: str, body: str, head: str = "") -> str:
    return f"<!DOCTYPE html><html><head>{head}<title>{title}</title></head><body>{body}</body></html>\n"


def _row(*cells: str) -> str:
    return "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>"


def _labelled(values: dict[str, str]) -> str:
    return "".join(_row(f"{label}:", value) for label, value in values.items())


def _record_digest(body: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(body).digest()).decode().rstrip("=")
