"""What the `features` section works on: sites of seven types on two days, lock files, an install and saved pages."""

import hashlib
import json
import os
import random
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks import nginx, tree, whole_index
from benchmarks.repository import word
from benchmarks.workload import write_source
from tests.support import download_pages
from tests.support.incidents import npm
from tests.support.locks import write_lock
from tests.support.package_site import PackageSite, contents
from tests.support.repositories.imitations import Apt, Package, Registry, Rpm, manifest
from tests.support.server import Server

#: Directories of the mirror, tags of the image and watched npm packages, for each unit of scale.
FEW = 5
#: Files in a directory, and for each unit of scale: downloads, packages of a repository and files of `large`.
MANY = 100
#: Projects of the whole index for each unit of scale, and files in a package of a repository.
SOME = 10

_DAY = 86_400
_FIRST_DAY = 1_750_000_000


class Inputs:
    """On the second day each directory gains a file, and each watched package a release with an install script."""

    def __init__(self, folder: Path, scale: int, servers: ExitStack) -> None:
        self.folder, self.scale = folder, scale
        self._rng = random.Random(scale)
        # This server is a fork, so it starts before any thread does.
        index = servers.enter_context(whole_index.serve_index(SOME * scale))
        self._packages = servers.enter_context(PackageSite())
        self.registry = f"{self._packages.url}/registry/"
        self._write_files()
        files = servers.enter_context(nginx.serve(folder / "www", tree.AUTOINDEX))
        apt, rpm, images = (servers.enter_context(Server(it)) for it in self._repositories())
        self._old, self._new = self._releases()
        self._packages.releases = self._old
        self._write_checkout()
        self.sources = {
            "mirror": {"type": "directory", "url": f"{files}/mirror/"},
            "downloads": {"type": "links", "url": f"{files}/downloads.html"},
            "apt": apt.answer.keys(apt) | {"files": True},
            "rpm": rpm.answer.keys(rpm) | {"files": True},
            "image": {"type": "oci", "url": f"{images.url}/acme/tool"},
            "index": {"type": "pypi", "url": f"{index}/simple/", "projects": ["*"]},
            "watched": {"type": "npm", "url": self.registry, "packages": [it["name"] for it in self._old]},
        }

    def configure(self, home: Path) -> None:
        for name, keys in self.sources.items():
            write_source(home, name, "".join(f"{key} = {json.dumps(it)}\n" for key, it in (keys | {"rate": 0}).items()))

    def second_day(self) -> None:
        added = {f"{directory}/news.tar.gz": (1234, _FIRST_DAY + _DAY) for directory in self._directories}
        tree.write_files(self.folder / "www/mirror", added)
        self._packages.releases = self._old + self._new

    def _names(self, count: int) -> list[str]:
        return [f"{word(self._rng)}{number}" for number in range(count)]

    def _write_files(self) -> None:
        mirror, rng = self.folder / "www/mirror", self._rng
        self._directories = self._names(FEW * self.scale)
        (self.folder / "saved").mkdir(parents=True)
        for directory in self._directories:
            (mirror / directory).mkdir(parents=True)
            names = [f"{name}.tar.gz" for name in self._names(MANY)]
            tree.write_files(mirror / directory, {it: (rng.randrange(10**6), _FIRST_DAY) for it in names})
            os.utime(mirror / directory, (_FIRST_DAY, _FIRST_DAY))
            rows = "".join(f'<a href="{it}">{it}</a>   15-Jun-2025 15:06   {rng.randrange(10**6)}\n' for it in names)
            page = f"<html><head><title>Index of /{directory}/</title></head><body><pre>{rows}</pre></body></html>"
            (self.folder / "saved" / f"{directory}.html").write_text(page)
        rows = "".join(
            f"<tr><td>{download_pages.link(f'{name}-1.0.zip')}</td><td>{rng.randrange(1, 900)} KB</td>"
            f"<td>{download_pages.sha256(name)}</td></tr>\n"
            for name in self._names(MANY * self.scale)
        )
        (self.folder / "www/downloads.html").write_text(download_pages.html(f"<table>{rows}</table>"))

    def _repositories(self) -> tuple[Apt, Rpm, Registry]:
        packages = [
            Package(name, files=tuple(f"usr/share/{name}/{it}" for it in self._names(SOME)))
            for name in self._names(MANY * self.scale)
        ]
        apt, rpm = Apt(), Rpm()
        apt.publish(packages)
        rpm.publish(packages)
        return apt, rpm, Registry({f"1.{number}": manifest(str(number)) for number in range(FEW * self.scale)})

    def _releases(self) -> tuple[list[dict], list[dict]]:
        """In the package `large`, a tenth of the files change."""
        sizes = {f"lib/{name}.js": 500 + number for number, name in enumerate(self._names(MANY * self.scale))}
        grown = {path: size + 5_000 for path, size in list(sizes.items())[::SOME]}
        names = self._names(FEW * self.scale)
        old = [npm("large", "1.4.0", sizes), *(npm(name, "1.4.0") for name in names)]
        hooked = (npm(name, "1.4.1", {"setup.js": 900}, scripts={"postinstall": "node setup.js"}) for name in names)
        return old, [npm("large", "1.4.1", sizes | grown), *hooked]

    def _write_checkout(self) -> None:
        for side, releases in (("old", self._old), ("new", self._new)):
            write_lock(self.folder / side, "package-lock.json", self._packages, releases)
        sums = []
        for path, body in contents(self._old[0]).items():
            file = self.folder / "node_modules/large" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(body)
            sums.append(f"{hashlib.sha256(body).hexdigest()}  {path}\n")
        (self.folder / "SHA256SUMS").write_text("".join(sums))


@contextmanager
def serving(folder: Path, scale: int) -> Iterator[Inputs]:
    """Meanwhile a request for any other host goes to a proxy that refuses it."""
    with ExitStack() as servers, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{closed.getsockname()[1]}")
        servers.enter_context(patch.dict(os.environ, proxies, no_proxy="127.0.0.1"))
        yield Inputs(folder, scale, servers)
