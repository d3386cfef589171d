"""Release listings served on loopback, as an npm registry, a simple index and jsDelivr would.

`with PackageSite(releases) as site`: assign `site.releases` to publish or withdraw, and `site.status[project]` for a
Python project's status. A path in `site.broken` answers 403, and one in `site.held` waits for that event.
`site.requests` has the paths asked for. incidents.py shows the form of a release, whose files are filler.

    /registry/NAME             npm packument, and tarballs      /simple/NAME/    simple index (JSON), and wheels
    /v1/packages/npm/NAME[@V]  jsDelivr's data API (flat)       /npm/NAME@V/...  jsDelivr's CDN
"""

import base64
import functools
import gzip
import hashlib
import io
import json
import lzma
import re
import socket
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def load(*paths):
    return [json.loads(line) for path in paths for line in lzma.open(path, "rt")]


def order(release):
    return [int(part) for part in re.findall(r"\d+", release["version"])]


def contents(release):
    """{path: bytes}. Files with one fingerprint and size have the same bytes."""
    files = {path: (f"{mark}\n".encode() * (size // len(mark) + 1))[:size] for path, size, mark in release["files"]}
    return files | {path: json.dumps(manifest).encode() for path, manifest in release.get("manifests", {}).items()}


def archive(release):
    return _archive(json.dumps(release))


@functools.lru_cache(maxsize=20_000)
def _archive(text):
    release, out = json.loads(text), io.BytesIO()
    if release["type"] == "npm" or release["filename"].endswith(".tar.gz"):
        with tarfile.open(fileobj=out, mode="w") as tar:
            for path, body in contents(release).items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(body)
                tar.addfile(member, io.BytesIO(body))
        return gzip.compress(out.getvalue(), 3, mtime=0)
    parts = release["filename"].removesuffix(".whl").split("-")
    info, files = f"{parts[0]}-{parts[1]}.dist-info/", contents(release)
    fields = ["Metadata-Version: 2.1", f"Name: {release['name']}", f"Version: {release['version']}"]
    files[info + "METADATA"] = "\n".join(
        [*fields, *(f"Requires-Dist: {it}" for it in release["requires"]), ""]
    ).encode()
    files[info + "WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {'-'.join(parts[-3:])}\n".encode()
    if release.get("entry_points"):
        files[info + "entry_points.txt"] = release["entry_points"].encode()
    rows = [f'"{path}",sha256={_record_digest(body)},{len(body)}\n' for path, body in files.items()]
    files[info + "RECORD"] = "".join([*rows, f"{info}RECORD,,\n"]).encode()
    with zipfile.ZipFile(out, "w") as wheel:
        for path, body in files.items():
            wheel.writestr(zipfile.ZipInfo(path), body, zipfile.ZIP_DEFLATED, 3)
    return out.getvalue()


def _record_digest(body):
    return base64.urlsafe_b64encode(hashlib.sha256(body).digest()).decode().rstrip("=")


def integrity(release):
    return "sha512-" + base64.b64encode(hashlib.sha512(archive(release)).digest()).decode()


class PackageSite(ThreadingHTTPServer):
    request_queue_size, daemon_threads = 128, True

    def __init__(self, releases=(), port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url, self.requests, self.status, self._times = f"http://127.0.0.1:{self.server_port}", [], {}, {}
        self.broken, self.held = set(), {}
        self.releases = releases

    @property
    def releases(self):
        return [release for found in self._packages.values() for release in found]

    @releases.setter
    def releases(self, releases):
        packages = {}
        for release in sorted(releases, key=order):
            packages.setdefault((release["type"], release["name"]), []).append(release)
            if release["type"] == "npm" and "published" in release:  # npm keeps the time of an unpublished version
                self._times.setdefault(release["name"], {})[release["version"]] = release["published"]
        self._packages = packages

    def tarball_url(self, release):
        return f"{self.url}/registry/{release['name']}/-/{release['name'].rpartition('/')[2]}-{release['version']}.tgz"

    def wheel_url(self, release):
        return f"{self.url}/files/{release['name']}/{release['filename']}"

    def answer(self, path, query):
        """A JSON value or bytes; None for a 404."""
        npm = r"((?:@[^/]+/)?[^/@]+)"
        for pattern, kind, make in (
            (r"/simple/([^/]+)/", "pypi", self._project),
            (
                r"/files/([^/]+)/(.+)",
                "pypi",
                lambda found, name: next((archive(r) for r in found if r["filename"] == name), None),
            ),
            (rf"/registry/{npm}", "npm", self._packument),
            (
                rf"/registry/{npm}/-/.+",
                "npm",
                lambda found: next((archive(r) for r in found if self.tarball_url(r).endswith(path)), None),
            ),
            (rf"/v1/packages/npm/{npm}", "npm", self._versions),
            (
                rf"/v1/packages/npm/{npm}/resolved",
                "npm",
                lambda found: self._resolved(found, query.removeprefix("specifier=")),
            ),
            (rf"/v1/packages/npm/{npm}@([^/]+)", "npm", self._file_list),
            (
                rf"/npm/{npm}@([^/]+)/(.+)",
                "npm",
                lambda found, v, name: next((contents(r).get(name) for r in found if r["version"] == v), None),
            ),
        ):
            if (match := re.fullmatch(pattern, path)) and (found := self._packages.get((kind, match[1]))):
                return make(found, *match.groups()[1:])
        return None

    def _project(self, found):
        name = found[0]["name"]
        status = self.status.get(name, "active")
        files = [
            {
                "filename": r["filename"],
                "url": self.wheel_url(r),
                "size": len(archive(r)),
                "yanked": r.get("yanked", False),
                "hashes": {"sha256": hashlib.sha256(archive(r)).hexdigest()},
                "provenance": f"{self.url}/integrity/{r['filename']}" if r.get("provenance") else None,
                **({"upload-time": r["published"]} if "published" in r else {}),
            }
            for r in found
            if status != "quarantined"
        ]
        versions = list(dict.fromkeys(r["version"] for r in found))
        return {
            "meta": {"api-version": "1.4"},
            "name": name,
            "project-status": {"status": status},
            "versions": versions,
            "files": files,
        }

    def _packument(self, found):
        name, versions = found[0]["name"], {}
        for r in found:
            dist = {
                "tarball": self.tarball_url(r),
                "integrity": integrity(r),
                "shasum": hashlib.sha1(archive(r)).hexdigest(),
            }
            if r.get("provenance"):
                dist["attestations"] = {
                    "url": f"{self.url}/attestations",
                    "provenance": {"predicateType": "https://slsa.dev/provenance/v1"},
                }
            publisher = {"_npmUser": {"name": r["publisher"]}} if "publisher" in r else {}
            versions[r["version"]] = {
                **r["manifests"]["package.json"],
                **publisher,
                **r.get("registry_only", {}),
                "dist": dist,
            }
        times = self._times.get(name)
        times = {"time": {"created": min(times.values()), "modified": max(times.values()), **times}} if times else {}
        return {"name": name, "dist-tags": {"latest": found[-1]["version"]}, "versions": versions, **times}

    def _versions(self, found):
        versions = [{"version": r["version"], "links": {}} for r in reversed(found)]
        return {
            "type": "npm",
            "name": found[0]["name"],
            "tags": {"latest": found[-1]["version"]},
            "versions": versions,
            "links": {},
        }

    def _resolved(self, found, specifier):
        """Unlike the real route, this knows exact versions only."""
        version = specifier if any(r["version"] == specifier for r in found) else None
        return (
            {"type": "npm", "name": found[0]["name"], "version": version, "links": {}}
            if re.fullmatch(r"[\d.]+", specifier)
            else None
        )

    def _file_list(self, found, version):
        for r in found:
            if r["version"] == version:
                files = [
                    {"name": f"/{p}", "size": len(b), "hash": base64.b64encode(hashlib.sha256(b).digest()).decode()}
                    for p, b in contents(r).items()
                ]
                return {
                    "type": "npm",
                    "name": r["name"],
                    "version": version,
                    "default": None,
                    "files": files,
                    "links": {},
                }
        return None

    def handle_error(self, request, client_address):
        """A client that is killed or cancelled hangs up."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.socket.shutdown(socket.SHUT_RD)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        if gate := self.server.held.get(path):
            gate.wait(60)
        body, status, headers = (
            self.server.answer(path, unquote(urlsplit(self.path).query)),
            200,
            {"Content-Type": "application/octet-stream", "Accept-Ranges": "bytes"},
        )
        if body is None:
            body, status = {"status": 404, "message": "Not found"}, 404
        if path in self.server.broken:
            body, status = {"status": 403, "message": "Forbidden"}, 403
        if not isinstance(body, bytes):
            is_index = path.startswith("/simple/") and status == 200
            body, headers = (
                json.dumps(body).encode(),
                {"Content-Type": "application/vnd.pypi.simple.v1+json" if is_index else "application/json"},
            )
        headers["ETag"] = f'"{hashlib.sha1(body).hexdigest()}"'
        if status == 200 and self.headers.get("If-None-Match") == headers["ETag"]:
            body, status = b"", 304
        elif status == 200 and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            first, last = int(span[1]), min(int(span[2] or len(body)), len(body) - 1)
            headers["Content-Range"], body, status = f"bytes {first}-{last}/{len(body)}", body[first : last + 1], 206
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *args):
        pass
