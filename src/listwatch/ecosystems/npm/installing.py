"""What npm does to a release when it installs it, and what node_modules says about a file."""

import json
import re
from pathlib import Path

from listwatch.ecosystems.installing import Declaration, InputFile, Installer, enclosing, text_of
from listwatch.ecosystems.manifest import text_or_empty
from listwatch.text.purl import Purl

# Names come from untrusted files and end up in a command, so only these are taken.
_NAME = r"(?:@[A-Za-z0-9][\w.-]{0,200}/)?[A-Za-z0-9][\w.-]{0,200}"
_NODE_MODULE = re.compile(rf"(.*/node_modules/)({_NAME})/", re.ASCII | re.DOTALL)


class NpmInstaller(Installer):
    def __init__(self) -> None:
        self._packages: dict[str, Declaration | None] = {}

    def installed_at(self, root: str, path: str) -> list[str]:
        if path.endswith(".gitignore"):
            return [root + path.removesuffix(".gitignore") + ".npmignore", root + path]
        return [root + path]

    def declared_by(self, file: InputFile) -> Declaration | None:
        if file.local_path and file.entry.name == "package.json":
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

    def _read_package(self, directory: Path) -> Declaration | None:
        key = text_of(str(directory))
        if key not in self._packages:
            purl = _release(text_or_empty(directory / "package.json"))
            is_installed = purl is not None and key.endswith(f"/node_modules/{purl.name}")
            self._packages[key] = Declaration(purl, key + "/", is_installed) if purl else None
        return self._packages[key]


def _release(manifest: str) -> Purl | None:
    try:
        package = json.loads(manifest)
        name, version = package["name"], package["version"]
        valid = re.fullmatch(_NAME, name, re.ASCII) and re.fullmatch(r"[0-9][\w.+-]{0,100}", version, re.ASCII)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return Purl("npm", name, version) if valid and not package.get("private") else None
