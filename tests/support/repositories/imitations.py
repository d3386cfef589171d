"""apt and RPM repositories and an image registry, written out by hand, as answers for `Server`."""

import gzip
import hashlib
import json
import lzma
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

from tests.support.server import Reply

IMAGE_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Package:
    name: str
    version: str = "1.2-1"
    arch: str = "amd64"
    depends: tuple = ("libc",)
    files: tuple = ()
    #: Another value makes another file of the same version.
    build: str = ""
    folder: str = "pool"

    @property
    def body(self):
        return f"{self.name} {self.version} {self.arch} {self.build}".encode()

    @property
    def paths(self):
        return self.files or (f"usr/bin/{self.name}",)


class Files:
    """Serves `files`, a dict by path, with ETags."""

    def __init__(self):
        self.files = {}

    def __call__(self, request):
        body = self.files.get(request.path.lstrip("/"))
        if body is None:
            return Reply(status=404)
        headers = {"ETag": f'"{sha256(body)[:16]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Reply(status=304, headers=headers)
        return Reply(body, content_type="application/octet-stream", headers=headers)


def paragraph(package):
    fields = {
        "Package": package.name,
        "Version": package.version,
        "Architecture": package.arch,
        "Depends": ", ".join(package.depends),
        "Filename": f"{package.folder}/{package.name}_{package.version.rpartition(':')[2]}_{package.arch}.deb",
        "Size": len(package.body),
        "SHA256": sha256(package.body),
        "Description": "a tool\n It has two lines.",
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"


def contents(packages):
    owners = {}
    for package in packages:
        for path in package.paths:
            owners.setdefault(path, {})[f"utils/{package.name}"] = None
    return "".join(f"{path:<55} {','.join(names)}\n" for path, names in sorted(owners.items()))


def release(indexes, **fields):
    rows = "".join(f" {sha256(body)} {len(body):>8} {path}\n" for path, body in indexes.items())
    return "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in fields.items()) + f"SHA256:\n{rows}"


def signed(text):
    signature = "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
    return f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}{signature}"


class Apt(Files):
    top = "dists/stable/InRelease"

    def keys(self, site):
        return {"type": "apt", "url": site.url, "suites": ["stable"]}

    def publish(self, packages, suite="stable", architectures=("amd64",), **fields):
        """As in Debian, Release lists the plain indexes too, and they are not served."""
        plain, packed = {}, {}
        for arch in architectures:
            own = [package for package in packages if package.arch in (arch, "all")]
            index = plain[f"main/binary-{arch}/Packages"] = "".join(map(paragraph, own)).encode()
            packed[f"main/binary-{arch}/Packages.xz"] = lzma.compress(index, preset=0)
            index = plain[f"main/Contents-{arch}"] = contents(own).encode()
            packed[f"main/Contents-{arch}.gz"] = gzip.compress(index, 1, mtime=0)
        self.files |= {f"dists/{suite}/{path}": body for path, body in packed.items()}
        text = release(plain | packed, Origin="Acme", Architectures=" ".join(architectures), **fields)
        self.files[f"dists/{suite}/InRelease"] = signed(text).encode()


def _version(package):
    epoch, _, rest = package.version.rpartition(":")
    return '<version epoch="{}" ver="{}" rel="{}"/>'.format(epoch or 0, *rest.split("-"))


def primary(packages):
    rows = [
        f'<package type="rpm"><name>{it.name}</name><arch>{it.arch}</arch>{_version(it)}'
        f'<checksum type="sha256" pkgid="YES">{sha256(it.body)}</checksum><time file="1" build="1770000000"/>'
        f'<size package="{len(it.body)}"/><location href="{it.folder}/{it.name}-{it.version}.{it.arch}.rpm"/><format>'
        f"<rpm:requires>{''.join(f'<rpm:entry name={quoteattr(name)}/>' for name in it.depends)}</rpm:requires>"
        "</format></package>\n"
        for it in packages
    ]
    spaces = 'xmlns="http://linux.duke.edu/metadata/common" xmlns:rpm="http://linux.duke.edu/metadata/rpm"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<metadata {spaces}>\n{"".join(rows)}</metadata>'


def filelists(packages):
    rows = [
        f'<package pkgid="{sha256(it.body)}" name="{it.name}" arch="{it.arch}">{_version(it)}'
        f'<file type="dir">/usr</file>{"".join(f"<file>/{escape(path)}</file>" for path in it.paths)}</package>\n'
        for it in packages
    ]
    return f'<filelists xmlns="http://linux.duke.edu/metadata/filelists">\n{"".join(rows)}</filelists>'


class Rpm(Files):
    top = "repodata/repomd.xml"

    def keys(self, site):
        return {"type": "rpm", "url": site.url, "vendor": "acme"}

    def publish(self, packages):
        self.publish_indexes(primary=primary(packages).encode(), filelists=filelists(packages).encode())

    def publish_indexes(self, **indexes):
        self.files, rows = {}, []
        for kind, plain in indexes.items():
            packed = gzip.compress(plain, 1, mtime=0)
            self.files[path := f"repodata/{sha256(packed)}-{kind}.xml.gz"] = packed
            rows.append(
                f'<data type="{kind}"><checksum type="sha256">{sha256(packed)}</checksum><location href="{path}"/>'
                f'<open-checksum type="sha256">{sha256(plain)}</open-checksum>'
                f"<open-size>{len(plain)}</open-size></data>"
            )
        self.files[self.top] = f'<repomd xmlns="http://linux.duke.edu/metadata/repo">{"".join(rows)}</repomd>'.encode()


def manifest(text):
    return json.dumps({"schemaVersion": 2, "mediaType": IMAGE_MANIFEST, "annotations": {"text": text}}).encode()


class Registry:
    """The image acme/tool. `tags` has each tag's manifest. With a `realm`, it wants one of the tokens in `valid`."""

    def __init__(self, tags, *, page_size=100, realm=None, announces="sha256"):
        self.tags, self.page_size, self.realm, self.announces = tags, page_size, realm, announces
        self.valid = set()

    def issue(self, request):
        """The answer of the token service."""
        self.valid.add(token := f"token-{len(self.valid)}-{request.at}")
        return Reply(json.dumps({"access_token": token}), content_type="application/json")

    def __call__(self, request):
        if request.path == "/token":
            return self.issue(request)
        if not request.path.startswith("/v2/acme/tool/"):
            return Reply(status=404)
        if self.realm and request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.valid:
            challenge = f'Bearer realm="{self.realm}",service="images",scope="repository:acme/tool:pull,list"'
            return Reply(f"refused: {request.headers.get('Authorization')}", 401, None, {"WWW-Authenticate": challenge})
        if request.path.endswith("/tags/list"):
            return self._list(request.query.get("last", ""))
        body = self.tags.get(request.path.rpartition("/")[2])
        if body is None or IMAGE_MANIFEST not in request.headers["Accept"]:
            return Reply(status=404)
        digest = self.announces and f"{self.announces}:{hashlib.new(self.announces, body).hexdigest()}"
        return Reply(body, 200, IMAGE_MANIFEST, {"Docker-Content-Digest": digest})

    def _list(self, last):
        rest = sorted(tag for tag in self.tags if tag > last)
        shown = rest[: self.page_size]
        onward = f'</v2/acme/tool/tags/list?last={shown[-1]}>; rel="next"' if shown != rest else None
        return Reply(
            json.dumps({"name": "acme/tool", "tags": shown or None}), 200, "application/json", {"Link": onward}
        )
