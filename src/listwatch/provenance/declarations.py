"""What files say about themselves: a .dist-info directory, a package.json, a telling path. None of it is evidence."""

import csv
import json
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from listwatch.provenance.files import InputFile
from listwatch.provenance.local import text_of
from listwatch.text.purl import Purl, normalise_project
from listwatch.text.strings import decode_file

# Names come from untrusted files and end up in a command, so only these are taken.
_PYTHON_NAME = r"[A-Za-z0-9][A-Za-z0-9._]{0,200}"
_NPM_NAME = r"(?:@[A-Za-z0-9][\w.-]{0,200}/)?[A-Za-z0-9][\w.-]{0,200}"
_VERSION = r"[0-9][A-Za-z0-9.+!_]{0,100}"
_DIST_INFO = re.compile(rf"({_PYTHON_NAME})-({_VERSION})\.dist-info")
_WHEEL = re.compile(rf"({_PYTHON_NAME})-({_VERSION})-.*\.whl")
_NODE_MODULE = re.compile(rf"(.*/node_modules/)({_NPM_NAME})/", re.ASCII | re.DOTALL)
# PyInstaller puts an application's packages in _internal.
_PYTHON_PACKAGE = re.compile(r"(?:site-packages|dist-packages|/_internal)/([A-Za-z][A-Za-z0-9_]*)(?:/|\.libs/|\.py$)")
_PROJECT_OF_PACKAGE = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "git": "gitpython",
    "jwt": "pyjwt",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}
_LARGEST_MANIFEST = 32 * 1024**2


@dataclass(frozen=True, slots=True)
class Declaration:
    #: Without a version where only a path names the project.
    purl: Purl
    #: The key prefix of the directory that the release is said to be installed in.
    root: str

    @property
    def is_installed(self) -> bool:
        """Whether a package manager put the release there."""
        return self.purl.type == "pypi" or self.root.endswith(f"/node_modules/{self.purl.name}/")


class Declarations:
    def __init__(self, specimens: Iterable[InputFile]) -> None:
        #: The manifests among the specimens.
        self.manifests: dict[InputFile, Declaration] = {}
        self._recorded: dict[str, Declaration] = {}
        self._packages: dict[str, Declaration | None] = {}
        self._visited: set[str] = set()
        for specimen in specimens:
            directory, _, name = specimen.entry.key.rpartition("/")
            if name == "package.json" and specimen.file:
                if declared := self._read_package(Path(specimen.file).parent):
                    self.manifests[specimen] = declared
            elif name == "METADATA" and (declared := _of_dist_info(directory)):
                self.manifests[specimen] = declared
                if specimen.file:
                    self._read_record(Path(specimen.file).parent)

    def of(self, specimen: InputFile, key: str | None = None) -> Declaration | None:
        """The release that a specimen, or the file at `key` beside it, is said to belong to."""
        key = key or specimen.entry.key
        if wheel := _WHEEL.fullmatch(specimen.entry.name):
            return Declaration(Purl("pypi", normalise_project(wheel[1]), wheel[2]), key)
        if specimen.file:
            self._look_above(specimen.file, key)
        return self._recorded.get(key) or self._enclosing(key) or _of_path(key)

    def _enclosing(self, key: str) -> Declaration | None:
        directory = key
        while directory := directory.rpartition("/")[0]:
            if declared := _of_dist_info(directory) or self._packages.get(directory):
                return declared
            if directory.endswith(("/node_modules", "/site-packages", "/dist-packages")):
                break
        return None

    def _look_above(self, file: str, key: str) -> None:
        """Read the manifests of an installed file, which may lie outside what was asked about."""
        if module := _NODE_MODULE.match(file):
            self._read_package(Path(module[0]))
        elif key not in self._recorded:
            site, marker, _ = file.rpartition("-packages/")
            if marker and site not in self._visited:
                self._visited.add(site)
                with suppress(OSError):
                    for directory in sorted(Path(site + marker).glob("*.dist-info")):
                        self._read_record(directory)

    def _read_package(self, directory: Path) -> Declaration | None:
        key = text_of(str(directory))
        if key not in self._packages:
            purl = _npm_release(_text(directory / "package.json"))
            self._packages[key] = Declaration(purl, key + "/") if purl else None
        return self._packages[key]

    def _read_record(self, directory: Path) -> None:
        key = text_of(str(directory))
        if key not in self._visited and (declared := _of_dist_info(key)):
            self._visited.add(key)
            with suppress(csv.Error):
                for row in filter(None, csv.reader(_text(directory / "RECORD").split("\n"))):
                    self._recorded.setdefault(posixpath.normpath(declared.root + row[0]), declared)


def _of_dist_info(directory: str) -> Declaration | None:
    if not directory.endswith(".dist-info"):
        return None
    root, _, name = directory.rpartition("/")
    named = _DIST_INFO.fullmatch(name)
    return Declaration(Purl("pypi", normalise_project(named[1]), named[2]), root + "/") if named else None


def _of_path(key: str) -> Declaration | None:
    if module := _NODE_MODULE.match(key):
        return Declaration(Purl("npm", module[2]), module[0])
    if package := _PYTHON_PACKAGE.search(key):
        project = _PROJECT_OF_PACKAGE.get(package[1], package[1])
        return Declaration(Purl("pypi", normalise_project(project)), key[: package.start(1)])
    return None


def _npm_release(manifest: str) -> Purl | None:
    try:
        package = json.loads(manifest)
        name, version = package["name"], package["version"]
        valid = re.fullmatch(_NPM_NAME, name, re.ASCII) and re.fullmatch(r"[0-9][\w.+-]{0,100}", version, re.ASCII)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return Purl("npm", name, version) if valid and not package.get("private") else None


def _text(file: Path) -> str:
    try:
        return decode_file(file.read_bytes()) if file.is_file() and file.stat().st_size <= _LARGEST_MANIFEST else ""
    except OSError:
        return ""
