"""What npm does to a release when it installs it, and what node_modules says about a file."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from listwatch.ecosystems.installing import Declaration, InputFile, Installer, OwnFile, enclosing, text_of
from listwatch.ecosystems.manifest import text_or_empty
from listwatch.ecosystems.npm import banners
from listwatch.ecosystems.npm.node_modules import check_own_file, read_package_json
from listwatch.ecosystems.npm.package_json import bundled_names
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl
from listwatch.text.strings import decode_file

# Names come from untrusted files and end up in a command, so only these are taken.
_NAME = r"(?:@[A-Za-z0-9][\w.-]{0,200}/)?[A-Za-z0-9][\w.-]{0,200}"
_NODE_MODULE = re.compile(rf"(.*/node_modules/)({_NAME})/", re.ASCII | re.DOTALL)
_LARGEST_SCRIPT = 16 * 1024**2


class NpmInstaller(Installer):
    def __init__(self) -> None:
        self._packages: dict[str, Declaration | None] = {}

    def installed_at(self, root: str, path: str) -> list[str]:
        if path.endswith(".gitignore"):
            return [root + path.removesuffix(".gitignore") + ".npmignore", root + path]
        return [root + path]

    def is_derived(self, file: InputFile, entry: Entry) -> bool:
        """npm and pnpm take the carriage return off the first line of a command's script."""
        contents = file.read(_LARGEST_SCRIPT) if file.head(2) == b"#!" else None
        return (
            bool(contents) and hashlib.sha256((contents or b"").replace(b"\n", b"\r\n", 1)).hexdigest() == entry.sha256
        )

    def replacement_packages(self, release: Sequence[Entry], path: str) -> set[str]:
        """A package such as esbuild replaces its command with the build in one of its optional dependencies."""
        is_command = any(it.kind == "entry_point" and it.attrs.get("value") == path for it in release)
        if not is_command or not any(it.kind == "hook" for it in release):
            return set()
        return {it.name for it in release if it.kind == "dependency" and it.attrs.get("type") == "optional"}

    def declared_by(self, file: InputFile) -> Declaration | None:
        if file.local_path and file.entry.size and file.entry.name == "package.json":
            return self._read_package(Path(file.local_path).parent)
        return None

    def owner(self, file: InputFile, key: str) -> Declaration | None:
        # The package.json of an installed file may lie outside what was asked about.
        if module := _NODE_MODULE.match(file.local_path or ""):
            self._read_package(Path(module[0]))
        return next(filter(None, map(self._packages.get, enclosing(key))), None)

    def guess_owner(self, key: str) -> Declaration | None:
        module = _NODE_MODULE.match(key)
        return Declaration(Purl("npm", module[2]), module[0]) if module else None

    def claimed_by(self, file: InputFile) -> list[Purl]:
        if not file.entry.name.endswith(banners.SUFFIXES):
            return []
        return banners.claimed_releases(file.entry.key, decode_file(file.head(banners.HEAD)))

    def is_install_folder(self, key: str) -> bool:
        return "/node_modules/" in key

    def check_own(self, file: InputFile) -> OwnFile | None:
        return check_own_file(file, Path(file.local_path)) if file.local_path else None

    def linked(self, link: InputFile) -> Declaration | None:
        name, path = _name_at(link.entry.key), Path(link.local_path or "")
        declared = self._read_package(path.resolve()) if name else None
        if declared is None or not declared.is_installed:
            return None
        return Declaration(declared.purl, link.entry.key + "/", alias=name if name != declared.purl.name else None)

    def ships(self, file: InputFile) -> bool:
        module = _NODE_MODULE.match(key := file.entry.key)
        return module is not None and key != module[0] + "package.json"

    def may_be_bundled(self, manifest: InputFile) -> bool:
        above = Path(manifest.local_path or "").parents[1:]
        return any(bundled_names(read_package_json(it)) for it in above if _name_at(str(it)))

    def _read_package(self, directory: Path) -> Declaration | None:
        key = text_of(str(directory))
        if key not in self._packages:
            purl = _release(text_or_empty(directory / "package.json"))
            name = _name_at(key)
            alias = name if purl and name != purl.name else None
            self._packages[key] = Declaration(purl, key + "/", name is not None, alias) if purl else None
        return self._packages[key]


def _name_at(folder: str) -> str | None:
    """The name by which Node finds the package in this folder, if that lies directly in a node_modules."""
    module = _NODE_MODULE.fullmatch(folder + "/")
    return module[2] if module else None


def _release(manifest: str) -> Purl | None:
    try:
        package = json.loads(manifest)
        name, version = package["name"], package["version"]
        valid = re.fullmatch(_NAME, name, re.ASCII) and re.fullmatch(r"[0-9][\w.+-]{0,100}", version, re.ASCII)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return Purl("npm", name, version) if valid and not package.get("private") else None
