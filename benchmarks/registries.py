"""One seeded set of packages, written as the static files of a registry or a bucket, for nginx to serve.

A release holds a run of consecutive files of the real wheels, each cut at 64 KB. That gives them a median of 1.9 KB and
a mean of 7 KB, like the files of npm itself. A tenth of them change from one version to the next.
"""

import base64
import gzip
import hashlib
import json
import random
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from html import escape
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from benchmarks import workload
from tests.support import jsdelivr, simple_index, tarballs, wheelodex
from tests.support.server import Request

PACKAGES = [f"package{number:04}" for number in range(1000)]
#: A package's page lists them all, and the last two are read.
VERSIONS = [f"1.{minor}.0" for minor in range(10)]
READ = VERSIONS[-2:]
FILES_A_RELEASE = 100

_LARGEST_FILE = 64 * 1024
_KEYS_A_PAGE = 1000
_TIME = "2025-01-02T03:04:05.678Z"
_DEPENDENCIES = ("alpha", "beta", "gamma")

#: A file's path, SHA-256 and size, as the index should have them.
Row = tuple[str, bytes | None, int | None]


class Registry(NamedTuple):
    #: Writes the files into a folder, and yields the rows that they list.
    write: Callable[[Path], Iterable[Row]]
    #: The source's keys, with ORIGIN for the server's.
    keys: str
    #: For nginx.
    directives: str = ""


@cache
def _real_files() -> list[tuple[str, bytes]]:
    files = []
    for wheel in workload.wheels():
        with zipfile.ZipFile(wheel) as archive:
            names = [it for it in archive.namelist() if not it.endswith("/") and ".dist-info/" not in it]
            files += [(name, archive.read(name)[:_LARGEST_FILE]) for name in names]
    return files


def _releases(name: str, own_files: int) -> Iterator[tuple[str, dict[str, bytes]]]:
    """The versions that are read and their files, with room left for those that the format itself adds."""
    rng, pool, count = random.Random(name), _real_files(), FILES_A_RELEASE - own_files
    start = rng.randrange(len(pool) - count)
    files = dict(pool[start : start + count])
    for version in READ:
        files = files | {path: f"{name} {version}\n".encode() + files[path] for path in rng.sample(sorted(files), 10)}
        yield version, files


def _rows(files: dict[str, bytes]) -> list[Row]:
    return [(path, hashlib.sha256(body).digest(), len(body)) for path, body in files.items()]


def _save(file: Path, content: bytes | str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def _manifest(name: str, version: str) -> dict[str, object]:
    return {
        "name": name,
        "version": version,
        "description": "A package like any other",
        "license": "MIT",
        "scripts": {"build": "tsc", "test": "node --test"},
        "dependencies": dict.fromkeys(_DEPENDENCIES, "^2.0.0"),
        "devDependencies": {f"tool{number}": "^1.0.0" for number in range(10)},
    }


def _jsdelivr(folder: Path) -> Iterator[Row]:
    for name in PACKAGES:
        cdn, package = jsdelivr.Jsdelivr(), f"npm/{name}"
        for version in VERSIONS:
            cdn.publish(package, version)
        for version, files in _releases(name, own_files=1):
            manifest = json.dumps(_manifest(name, version), indent=2)
            yield from _rows(cdn.publish(package, version, files | {"package.json": manifest}))
            _save(folder / f"{package}@{version}" / "package.json", manifest)
        for path in (f"v1/packages/{package}{suffix}" for suffix in ("", *(f"@{it}" for it in READ))):
            _save(folder / path, cdn(Request("GET", f"/{path}", {}, b"", 0, None)).body)


def _npm(folder: Path) -> Iterator[Row]:
    for name in PACKAGES:
        archives = {version: f"{name} {version}".encode() for version in VERSIONS}
        for version, files in _releases(name, own_files=1):
            files = files | {"package.json": json.dumps(_manifest(name, version), indent=2).encode()}
            archives[version] = _tarball(files)
            _save(folder / "tarballs" / f"{name}-{version}.tgz", archives[version])
            yield from _rows(files)
        versions = {}
        for version, archive in archives.items():
            dist = {
                "tarball": f"/tarballs/{name}-{version}.tgz",
                "shasum": hashlib.sha1(archive).hexdigest(),
                "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
            }
            versions[version] = _manifest(name, version) | {"dist": dist, "_npmUser": {"name": "publisher"}}
        about = {"name": name, "dist-tags": {"latest": VERSIONS[-1]}, "time": dict.fromkeys(VERSIONS, _TIME)}
        _save(folder / name, json.dumps(about | {"versions": versions}))


def _tarball(files: dict[str, bytes]) -> bytes:
    members = []
    for path, body in files.items():
        name = f"package/{path}".encode()
        members += [tarballs.pax(path=name.decode())] if len(name) > 100 else []
        members.append(tarballs.member(name[:100], body))
    return gzip.compress(b"".join(members) + tarballs.END, 6, mtime=0)


def _pypi(folder: Path) -> Iterator[Row]:
    for name in PACKAGES:
        index = simple_index.SimpleIndex()
        for version in VERSIONS:
            for file_name in (f"{name}-{version}.tar.gz", f"{name}-{version}-py3-none-any.whl"):
                index.add(file_name, file_name.encode())
        for version, files in _releases(name, own_files=3):
            requires = [f"{it}>=2.0" for it in _DEPENDENCIES]
            file_name, wheel = simple_index.build_wheel(name, version, files, requires=requires)
            index.add(file_name, wheel)
            _save(folder / "files" / file_name, wheel)
            for row in _rows(simple_index.unpack(wheel)):
                yield (row[0], None, None) if row[0].endswith(".dist-info/RECORD") else row
        request = Request("GET", f"/simple/{name}/", {"Accept": simple_index.JSON_TYPE}, b"", 0, None)
        _save(folder / "simple" / name / "index.json", index(request).body)


def _wheelodex(folder: Path) -> Iterator[Row]:
    _save(folder / "projects" / "index.html", wheelodex.project_list(PACKAGES))
    fields = [("Requires-Dist", f"{it} (>=2.0)") for it in _DEPENDENCIES]
    for name in PACKAGES:
        wheels = {f"{name}-{version}-py3-none-any.whl": files for version, files in _releases(name, own_files=0)}
        for wheel, files in wheels.items():
            page = wheelodex.wheel_page(name, list(wheels), files, shown=wheel, fields=fields)
            _save(folder / "projects" / name / "wheels" / wheel / "index.html", page)
            # A project's own page shows one of its wheels in full.
            _save(folder / "projects" / name / "index.html", page)
            yield from _rows(files)


def _bucket(folder: Path) -> Iterator[Row]:
    objects = (
        (f"{name}/{version}/{path}", body)
        for name in PACKAGES
        for version, files in _releases(name, own_files=0)
        for path, body in sorted(files.items())
    )
    pages = len(PACKAGES) * len(READ) * FILES_A_RELEASE // _KEYS_A_PAGE
    for number in range(pages):
        contents = []
        for key, body in islice(objects, _KEYS_A_PAGE):
            modified = datetime.fromtimestamp(1_600_000_000 + zlib.crc32(key.encode()) // 32, UTC)
            contents.append(
                f"<Contents><Key>{quote(key)}</Key><LastModified>{modified:%FT%T}.000Z</LastModified>"
                f"<ETag>{escape(json.dumps(hashlib.md5(body).hexdigest()))}</ETag><Size>{len(body)}</Size>"
                "<StorageClass>STANDARD</StorageClass></Contents>"
            )
            yield key, None, len(body)
        is_truncated = number + 1 < pages
        _save(
            folder / f"page{number or ''}.xml",
            '<?xml version="1.0" encoding="UTF-8"?>\n<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
            f"<Name>builds</Name><Prefix></Prefix><KeyCount>{len(contents)}</KeyCount><EncodingType>url</EncodingType>"
            + (f"<NextContinuationToken>{number + 1}</NextContinuationToken>" if is_truncated else "")
            + f"<IsTruncated>{str(is_truncated).lower()}</IsTruncated>{''.join(contents)}</ListBucketResult>",
        )


_NAMES = f"{json.dumps(PACKAGES)}\nversions = {len(READ)}"
REGISTRIES = {
    "jsdelivr": Registry(
        _jsdelivr,
        f'api_url = "ORIGIN"\ncdn_url = "ORIGIN"\npackages = {_NAMES}',
        "types {} default_type application/json;",
    ),
    "wheelodex": Registry(_wheelodex, 'url = "ORIGIN/"'),
    "pypi": Registry(
        _pypi,
        f'url = "ORIGIN/simple/"\nprojects = {_NAMES}',
        f"index index.json; types {{ {simple_index.JSON_TYPE} json; application/octet-stream whl; }}",
    ),
    "npm": Registry(
        _npm, f'url = "ORIGIN/"\npackages = {_NAMES}', "types { application/gzip tgz; } default_type application/json;"
    ),
    "bucket": Registry(
        _bucket,
        'url = "ORIGIN/builds/"',
        'types { application/xml xml; } set $page ""; if ($args ~ "continuation-token=([0-9]+)") { set $page $1; } '
        "rewrite ^/builds$ /page$page.xml;",
    ),
}
