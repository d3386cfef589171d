"""A Python simple index for the loopback `Server`, and wheels to put on it.

index = SimpleIndex()
index.add(*build_wheel("demo", "1.0", {"demo/__init__.py": ""}))
with Server(index) as site: ...  # the source's url is site.url + "/simple/"
"""

import base64
import csv
import hashlib
import html
import io
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from tests.support.server import Reply
from tests.support.tarballs import member, packed

JSON_TYPE = "application/vnd.pypi.simple.v1+json"


def build_sdist(name, version, files=None):
    """The file's name and its bytes."""
    files = {"PKG-INFO": f"Name: {name}\nVersion: {version}\n", **(files or {})}
    members = (member(f"{name}-{version}/{path}", text.encode()) for path, text in files.items())
    return f"{name}-{version}.tar.gz", packed(*members)


def build_wheel(name, version, files=None, *, requires=(), entry_points="", metadata="", tag="py3-none-any"):
    """A wheel's file name and bytes. `files` maps paths to text or bytes; `metadata` is further header lines."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
    members = dict({f"{name.replace('-', '_')}/__init__.py": f"version = {version!r}\n"} if files is None else files)
    members[f"{info}/METADATA"] = headers + "".join(f"Requires-Dist: {it}\n" for it in requires) + "\nAll about it.\n"
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n"
    if entry_points:
        members[f"{info}/entry_points.txt"] = entry_points
    record = io.StringIO()
    rows = [(path, record_digest(_bytes(data)), len(_bytes(data))) for path, data in members.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    return f"{stem}-{tag}.whl", pack(members | {f"{info}/RECORD": record.getvalue()})


def record_digest(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def pack(members, compression=zipfile.ZIP_DEFLATED):
    """A zip archive of `members`; the same members always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), _bytes(data), compression)
    return buffer.getvalue()


def unpack(wheel):
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        return {path: archive.read(path) for path in archive.namelist()}


@dataclass
class File:
    project: str
    data: bytes
    sha256: str
    #: True, or the reason.
    yanked: bool | str = False
    uploaded: str = "2025-01-02T03:04:05.678901Z"


class SimpleIndex:
    """Answers `/simple/<project>/` and `/files/<name>`. `form` is "json" (where the client accepts it) or "html"."""

    def __init__(self, form="json", ranges=True):
        self.form = form
        self.ranges = ranges
        #: By file name. A test may change or delete these between crawls.
        self.files = {}
        #: Bytes of files sent so far.
        self.sent = 0

    def add(self, name, data=b"an sdist", *, project=None, **details):
        """Publish or replace a file."""
        project = re.sub(r"[-_.]+", "-", project or re.split(r"-\d", name)[0]).lower()
        self.files[name] = File(project, data, hashlib.sha256(data).hexdigest(), **details)

    def add_path(self, path, **details):
        self.add(Path(path).name, Path(path).read_bytes(), **details)

    def __call__(self, request):
        folder, _, name = request.path.strip("/").partition("/")
        if folder == "files" and name in self.files:
            return self._file(self.files[name], request.headers.get("Range"))
        files = {key: file for key, file in self.files.items() if file.project == name}
        if folder != "simple" or not files:
            return Reply(status=404)
        if self.form == "json" and JSON_TYPE in request.headers.get("Accept", ""):
            return Reply(_json_page(name, files), content_type=JSON_TYPE)
        return Reply(_html_page(name, files))

    def _file(self, file, wanted):
        reply = Reply(file.data, content_type="application/octet-stream", headers={"ETag": f'"{file.sha256[:16]}"'})
        if wanted and self.ranges:
            match = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted)
            if not match:
                return Reply(status=501)
            size = len(file.data)
            first, last = int(match[1]), min(int(match[2] or size), size - 1)
            if first > last:
                return Reply(status=416, headers={"Content-Range": f"bytes */{size}"})
            reply.body, reply.status = file.data[first : last + 1], 206
            reply.headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        self.sent += len(reply.body)
        return reply


def _json_page(project, files):
    rows = [
        {
            "filename": name,
            "url": f"../../files/{quote(name)}",
            "hashes": {"sha256": file.sha256},
            "size": len(file.data),
            "upload-time": file.uploaded,
            "yanked": file.yanked,
        }
        for name, file in files.items()
    ]
    return json.dumps({"meta": {"api-version": "1.1"}, "name": project, "files": rows})


def _html_page(project, files):
    rows = []
    for name, file in files.items():
        yanked = f' data-yanked="{"" if file.yanked is True else html.escape(file.yanked)}"' if file.yanked else ""
        rows.append(f'<a href="../../files/{quote(name)}#sha256={file.sha256}"{yanked}>{html.escape(name)}</a><br>\n')
    return f"<!DOCTYPE html><html><head><title>Links for {project}</title></head><body>\n{''.join(rows)}</body></html>"


def _bytes(data):
    return data.encode() if isinstance(data, str) else data
