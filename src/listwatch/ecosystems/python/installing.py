"""What pip and uv do to a wheel: where they put its files, and what they write beside them."""

import configparser
import csv
import glob
import hashlib
import json
import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from listwatch.ecosystems.installing import Declaration, InputFile, Installer, OwnFile, enclosing, text_of
from listwatch.ecosystems.manifest import table_at, text_at, text_or_empty
from listwatch.ecosystems.python.environment import VirtualEnvironment
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, normalise_project

_SITE_PACKAGES = re.compile(r"/(?:lib(?:64)?/(?P<python>(?:python|pypy)[\d.]*t?)|Lib)/(?:site|dist)-packages/$")
_DATA = re.compile(r"([^/-]+)-[^/]+\.data/(purelib|platlib|scripts|data|headers)/(.+)", re.DOTALL)
_CACHE_TAG = re.compile(r"\.(?:cpython-|pypy|graalpy)\d.{0,60}$")
_INTERPRETER = re.compile(
    rb"""\#!(?:/usr/bin/env\ |"?[A-Za-z]:\\[^\n]*|\S*)(?:python|pypy)[\w.]*"?\r?\n
    # For a path that is long or has spaces, and for an environment that may be moved.
    | \#!/bin/sh\n'{3}exec'\ (?:"\$\(dirname\ --\ "\$\(realpath\ --\ "\$0"\)"\)"/)?
      (?P<quote>['"]?)[^'"`$\\;&|<>\n]*(?:python|pypy)[\w.]*(?P=quote)\ "\$0"\ "\$@"\n'\ '{3}\n""",
    re.VERBOSE,
)
# Every line that pip, uv and installer put in a console script, but for those that name its function.
_LAUNCHER_LINES = {
    "# -*- coding: utf-8 -*-",
    "import re",
    "import sys",
    "if __name__ == '__main__':",
    r"sys.argv[0] = re.sub(r'(-script\.pyw|\.exe)?$', '', sys.argv[0])",
    r"sys.argv[0] = re.sub(r'(-script\.pyw?|\.exe)?$', '', sys.argv[0])",
    "sys.argv[0] = sys.argv[0].removesuffix('.exe')",
    "if sys.argv[0].endswith('-script.pyw'):",
    "sys.argv[0] = sys.argv[0][:-11]",
    "if sys.argv[0].endswith('.exe'):",
    "elif sys.argv[0].endswith('.exe'):",
    "sys.argv[0] = sys.argv[0][:-4]",
}
_LARGEST_SCRIPT = 4 * 1024**2
#: What an installer writes into a .dist-info directory.
_INSTALLER_FILES = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json")
#: What venv, virtualenv and uv may put into a new environment, and `pip freeze` leaves out.
_SEEDS = ("pip", "setuptools", "wheel")
#: An environment's own files lie no deeper than lib/python3.13/site-packages/x.dist-info/licenses.
_DEEPEST = 6
# Names come from untrusted files and end up in a command, so only these are taken.
_NAME = r"[A-Za-z0-9][A-Za-z0-9._]{0,200}"
_VERSION = r"[0-9][A-Za-z0-9.+!_]{0,100}"
_DIST_INFO = re.compile(rf"({_NAME})-({_VERSION})\.dist-info")
_WHEEL = re.compile(rf"({_NAME})-({_VERSION})-.*\.whl")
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


class PythonInstaller(Installer):
    boilerplate_names = ("py.typed", "zip-safe", "WHEEL", "INSTALLER")

    def __init__(self) -> None:
        self._recorded: dict[str, Declaration] = {}
        self._visited: set[str] = set()
        self._environments: dict[Path, VirtualEnvironment | None] = {}
        #: The manifests of other releases that a RECORD lists.
        self._shipped: set[str] = set()
        #: By release and root, the .dist-info directory.
        self._folders: dict[Declaration, Path] = {}

    def installed_at(self, root: str, path: str) -> list[str]:
        data = _DATA.fullmatch(path) if ".data/" in path else None
        if not data:
            return [root + path]
        project, scheme, rest = data.groups()
        prefix, python = _prefix(root)
        names = {project, normalise_project(project)}
        folders = {
            "scripts": [_scripts(root)],
            "data": [prefix],
            "headers": [
                f"{prefix}{include}/{name}/"
                for include in ("Include", f"include/{python}", f"include/site/{python}")
                for name in sorted(names)
            ],
        }.get(scheme, [root])
        return [root + path, *(folder + rest for folder in folders)]

    def has_no_fixed_place(self, path: str) -> bool:
        """Whether a file is one of a wheel's C headers, which installers put in many places or nowhere."""
        top, found, _ = path.partition(".data/headers/")
        return bool(found) and "/" not in top

    def is_rewritten(self, path: str) -> bool:
        return path.endswith(".dist-info/RECORD") and path.count("/") == 1

    def by_products(self, root: str, entry: Entry) -> list[str]:
        if entry.kind == "entry_point":
            group, _, name = entry.key.partition(":")
            # pip names its own commands for the Python that it is installed into, whatever its wheel says.
            version = _prefix(root)[1].removeprefix("python").removesuffix("t")
            names = {"pip": [name, f"pip{version}", "pip3"], "easy_install": [name, f"{name}-{version}"]}.get(
                name, [name]
            )
            keys = [_scripts(root) + it + suffix for it in names for suffix in ("", ".exe")]
            return keys if group.endswith("_scripts") else []
        if entry.key.endswith(".dist-info/METADATA") and entry.key.count("/") == 1:
            return [root + entry.key.removesuffix("METADATA") + name for name in _INSTALLER_FILES]
        return []

    def is_derived(self, file: InputFile, entry: Entry) -> bool:
        return _is_plain_launcher(file, entry) if entry.kind == "entry_point" else _is_relocated_script(file, entry)

    def source_of(self, key: str) -> str | None:
        if not key.endswith(".pyc"):
            return None
        directory, _, name = key.removesuffix(".pyc").rpartition("/")
        if not directory.endswith("/__pycache__"):
            return key[:-1]
        return f"{directory.removesuffix('__pycache__')}{_CACHE_TAG.sub('', name)}.py"

    def check_compiled(self, sources: Mapping[InputFile, InputFile | None]) -> dict[InputFile, OwnFile]:
        from listwatch.ecosystems.python.bytecode import check_bytecode

        return check_bytecode(sources)

    def is_cache(self, key: str) -> bool:
        return key.endswith(".pyc") and "/__pycache__/" in f"/{key}"

    def declared_by(self, file: InputFile) -> Declaration | None:
        directory, _, name = file.entry.key.rpartition("/")
        declared = _of_dist_info(directory) if name == "METADATA" else None
        if declared and file.local_path:
            self._read_record(Path(file.local_path).parent)
        return declared

    def owner(self, file: InputFile, key: str) -> Declaration | None:
        if wheel := _WHEEL.fullmatch(file.entry.name):
            return Declaration(Purl("pypi", normalise_project(wheel[1]), wheel[2]), key)
        # The RECORD of an installed file may lie outside what was asked about. A bundled npm package has its own word.
        site, marker, _ = (file.local_path or "").rpartition("-packages/")
        if marker and key not in self._recorded and site not in self._visited and "/node_modules/" not in key:
            self._visited.add(site)
            with suppress(OSError):
                for directory in sorted(Path(site + marker).glob("*.dist-info")):
                    self._read_record(directory)
        return self._recorded.get(key) or next(filter(None, map(_of_dist_info, enclosing(key))), None)

    def guess_owner(self, key: str) -> Declaration | None:
        if "/node_modules/" in key or not (package := _PYTHON_PACKAGE.search(key)):
            return None
        project = _PROJECT_OF_PACKAGE.get(package[1], package[1])
        return Declaration(Purl("pypi", normalise_project(project)), key[: package.start(1)])

    def is_install_folder(self, key: str) -> bool:
        return "/site-packages/" in key or "/dist-packages/" in key

    def check_own(self, file: InputFile) -> OwnFile | None:
        if not (file.local_path and (environment := self._environment_of(path := Path(file.local_path)))):
            return None
        if own := environment.check(file, path.relative_to(environment.root).as_posix()):
            return own
        owner = self.owner(file, file.entry.key)
        folder = self._folders.get(owner) if owner else None
        return _check_editable(file, path, folder, environment.root) if folder else None

    def ships(self, file: InputFile) -> bool:
        return file.entry.key in self._shipped

    def may_be_bundled(self, manifest: InputFile) -> bool:
        declared = _of_dist_info(manifest.entry.key.rpartition("/")[0])
        return declared is not None and declared.purl.name in _SEEDS

    def bundled_copy(self, manifest: InputFile, purl: Purl) -> list[Entry]:
        environment = self._environment_of(Path(manifest.local_path).parent) if manifest.local_path else None
        return environment.bundled_wheel(purl) if environment and purl.name in _SEEDS else []

    def is_from_registry(self, manifest: InputFile) -> bool:
        origin = _direct_url(Path(manifest.local_path).parent) if manifest.local_path else {}
        return origin.keys().isdisjoint(("dir_info", "vcs_info"))

    def builds(self, manifest: InputFile) -> list[str]:
        wheel = text_or_empty(Path(manifest.local_path).with_name("WHEEL")) if manifest.local_path else ""
        tags = re.findall(r"^Tag: *([\w.]{1,99})-([\w.]{1,99})-([\w.]{1,200}) *$", wheel, re.MULTILINE | re.ASCII)
        return ["*{}*-{}-*{}*.whl".format(*map(glob.escape, tag)) for tag in tags[:1]]

    def _environment_of(self, path: Path) -> VirtualEnvironment | None:
        for folder in path.parents[:_DEEPEST]:
            if folder not in self._environments:
                is_one = os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113 (Path raises without permission)
                self._environments[folder] = VirtualEnvironment(folder) if is_one else None
            if environment := self._environments[folder]:
                return environment
        return None

    def _read_record(self, directory: Path) -> None:
        key = text_of(str(directory))
        if key not in self._visited and (declared := _of_dist_info(key)):
            self._visited.add(key)
            self._folders[declared] = directory
            with suppress(csv.Error):
                for row in filter(None, csv.reader(text_or_empty(directory / "RECORD").split("\n"))):
                    self._recorded.setdefault(path := posixpath.normpath(declared.root + row[0]), declared)
                    if path.endswith(("/METADATA", "/package.json")) and path.rpartition("/")[0] != key:
                        self._shipped.add(path)


def _of_dist_info(directory: str) -> Declaration | None:
    if not directory.endswith(".dist-info"):
        return None
    root, _, name = directory.rpartition("/")
    named = _DIST_INFO.fullmatch(name)
    return Declaration(Purl("pypi", normalise_project(named[1]), named[2]), root + "/") if named else None


def _direct_url(dist_info: Path) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(origin := json.loads(text_or_empty(dist_info / "direct_url.json")), dict):
            return origin
    return {}


def _check_editable(file: InputFile, path: Path, dist_info: Path, environment: Path) -> OwnFile | None:
    """A file that stands for the project in whose folder the environment lies, and that no registry has."""
    origin = _direct_url(dist_info)
    if not origin.keys() & {"dir_info", "vcs_info"}:
        return None

    def is_in_project(text: str) -> bool:
        real = Path(os.path.realpath(text)) if text.startswith("/") and text.isprintable() else environment
        return real.is_relative_to(environment.parent) and not real.is_relative_to(environment)

    folder = unquote(text_at(origin, "url").removeprefix("file://"))
    if table_at(origin, "dir_info").get("editable") and is_in_project(folder):
        said = f"of the editable install of {folder}"
        if path.is_relative_to(dist_info):
            return OwnFile("derived", f"a record {said}; contents not verified")
        if path.suffix == ".pth" and (text := file.read(_LARGEST_SCRIPT)):
            if all(map(is_in_project, filter(None, os.fsdecode(text).splitlines()))):
                return OwnFile("derived", f"it only names folders {said}")
        elif path.parent == environment / "bin" and any(_is_plain_launcher(file, it) for it in _commands(dist_info)):
            return OwnFile("derived", f"a launcher {said}")
    return OwnFile("unknown", "its package was built from a folder or a repository, and no release vouches for it")


def _commands(dist_info: Path) -> list[Entry]:
    parser = configparser.RawConfigParser(strict=False, delimiters=("=",))
    with suppress(configparser.Error):
        parser.read_string(text_or_empty(dist_info / "entry_points.txt"))
    values = (value for group in parser.sections() if group.endswith("_scripts") for _, value in parser.items(group))
    return [
        Entry("entry_point", it, it, attrs={"value": it}) for it in values if re.fullmatch(r"[\w.]+ ?: ?[\w.]+", it)
    ]


def _is_plain_launcher(file: InputFile, entry_point: Entry) -> bool:
    """False if the command can be read, and does more than call the entry point's function."""
    if file.local_path is None or file.local_path.endswith(".exe"):
        return True
    module, _, function = str(entry_point.attrs.get("value", "")).partition("[")[0].replace(" ", "").partition(":")
    own = {f"from {module} import {function.partition('.')[0]}", f"sys.exit({function}())", ""}
    body = _after_interpreter(file)
    return body is not None and all(
        (line := written.strip().replace('"', "'")) in _LAUNCHER_LINES or line in own
        for written in body.decode("utf-8", "replace").split("\n")
    )


def _is_relocated_script(file: InputFile, original: Entry) -> bool:
    """Whether a wheel's script differs only in the interpreter that the installer put on its first line."""
    body = _after_interpreter(file) if ".data/scripts/" in original.key else None
    return body is not None and any(
        hashlib.sha256(b"#!" + python + end + body).hexdigest() == original.sha256
        for python in (b"python", b"pythonw", b"python3")
        for end in (b"\n", b"\r\n")
    )


def _after_interpreter(file: InputFile) -> bytes | None:
    contents = file.read(_LARGEST_SCRIPT) or b""
    interpreter = _INTERPRETER.match(contents[:1024])
    return contents[interpreter.end() :] if interpreter else None


def _prefix(root: str) -> tuple[str, str]:
    """The environment that holds `root`, and its Python's name. `pip install --target` makes one folder of both."""
    site = _SITE_PACKAGES.search(root)
    return (root[: site.start() + 1], site["python"] or "") if site else (root, "python")


def _scripts(root: str) -> str:
    prefix, python = _prefix(root)
    return prefix + ("bin/" if python else "Scripts/")
