"""A virtual environment's own files, checked against the Python and the uv on this machine that would write them."""

import hashlib
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from listwatch.ecosystems.installing import InputFile, OwnFile
from listwatch.ecosystems.manifest import text_or_empty
from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, wheel_extraction
from listwatch.ecosystems.releases import is_same_release
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl

_LARGEST = 256 * 1024
_SETTING = re.compile(r"[\w-]+ *=.*|")
_INTERPRETER = re.compile(r"(?:python|pypy|graalpy|\U0001d70bthon)[\d.]*t?")
_ACTIVATOR = re.compile(r"bin/(?:(?:de)?activate(?:\.\w+|_this\.py)?|pydoc\.bat)", re.IGNORECASE)
_PATCH = re.compile(r"lib/[^/]+/site-packages/_virtualenv\.(py|pth)")
#: The settings of the tools that write that patch.
_PATCHERS = ("uv", "virtualenv")
_MARKERS = {".gitignore": "*", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55"}
#: Where Debian and Fedora keep the wheels that they take out of ensurepip.
_SYSTEM_WHEELS = "share/python-wheels"

_PLACEHOLDER = re.compile(r"(__VENV_[A-Z_]+__|\{\{ [A-Z_]+ \}\})")
# What may fill a placeholder: nothing that a shell or Python would run, or that would end a quotation.
_QUOTED = r"""[^'"`$\\!]*"""
_UNQUOTED = rf"""[\w./:@%+,=-]*|'{_QUOTED}'|b"{_QUOTED}"\.decode\("utf-8"\)"""
_FIXED = {
    "BIN_NAME": r"""bin|__import__\("os"\)\.fsdecode\(b"bin"\)""",
    "SITE_PACKAGES": r"(?:\.\./lib(?:64)?/[\w.]+/site-packages:?)+",
    "PATH_SEP": ":",
}
#: How the scripts of a relocatable environment find their own folder.
_RELOCATED = (
    """'"$(dirname -- "$(dirname -- "$(realpath -- "$SCRIPT_PATH")")")"'""",
    """'"$(dirname -- "$(cd "$(dirname -- "$(status -f)")"; and pwd)")"'""",
    "'(dirname -- (dirname -- (realpath -- (status -f))))'",
    "(path self | path dirname | path dirname)",
    "%~dp0..",
)


class VirtualEnvironment:
    """The folder that holds a pyvenv.cfg."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lines = text_or_empty(root / "pyvenv.cfg").split("\n")
        self._settings = {key.strip(): value.strip() for key, _, value in (it.partition("=") for it in self._lines)}

    def check(self, file: InputFile, path: str) -> OwnFile | None:
        """None unless `path`, which starts below the root, is one that the makers of environments write."""
        folder, _, name = path.rpartition("/")
        if folder == "bin" and _INTERPRETER.fullmatch(name):
            return self._check_interpreter(file)
        if not (path in ("pyvenv.cfg", *_MARKERS) or _ACTIVATOR.fullmatch(path) or _PATCH.fullmatch(path)):
            return None
        text = (file.read(_LARGEST) or b"").decode("utf-8", "replace")
        if path == "pyvenv.cfg":
            return self._check_settings()
        if path in _MARKERS:
            lines = [line for line in text.splitlines() if line and not line.startswith("#")]
            return OwnFile("derived", "the environment's marker file") if lines == [_MARKERS[path]] else None
        if path.endswith(".pth"):
            is_plain = text.strip() == "import _virtualenv" and not self._settings.keys().isdisjoint(_PATCHERS)
            return OwnFile("derived", "it only imports _virtualenv.py") if is_plain else None
        return self._check_script(name, text)

    def bundled_wheel(self, release: Purl) -> list[Entry]:
        """The entries of the wheel from which the base Python installs this release into a new environment, if any."""
        folders = [*(it / "ensurepip/_bundled" for it in self._libraries), *self._prefixes(_SYSTEM_WHEELS)]
        for wheel in (it for folder in folders for it in sorted(folder.glob("*.whl"))):
            if (purl := artefact_purl(wheel.name)) and is_same_release(purl, release):
                with suppress(OSError, ValueError, zipfile.BadZipFile, zlib.error):
                    return _read_wheel(wheel, Purl(purl.type, purl.name, purl.version, str(wheel)))
        return []

    @cached_property
    def _home(self) -> Path | None:
        """The folder of the base Python. One inside the environment could vouch for nothing."""
        home = self._settings.get("home", "")
        is_usable = home.startswith("/") and os.path.isdir(home)  # noqa: PTH112 (Path raises for a long name)
        return Path(home) if is_usable and not Path(home).resolve().is_relative_to(self.root) else None

    @cached_property
    def _interpreters(self) -> list[Path]:
        named = sorted(self._home.glob("*py*")) if self._home else []
        found = (it.resolve() for it in named if _INTERPRETER.fullmatch(it.name) and it.is_file())
        return [it for it in dict.fromkeys(found) if not it.is_relative_to(self.root)]

    def _prefixes(self, below: str) -> list[Path]:
        return list(dict.fromkeys(it.parent.parent / below for it in self._interpreters))

    @cached_property
    def _libraries(self) -> list[Path]:
        names = [it.name for it in self.root.glob("lib/*")]
        return [it for lib in ("lib", "lib64") for name in names for it in self._prefixes(f"{lib}/{name}")]

    @cached_property
    def _uv(self) -> tuple[str, bytes] | None:
        """uv's program, which holds its templates. It is read, and not run."""
        program = shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)
        with suppress(OSError):
            return (program, Path(program).read_bytes()) if program else None
        return None

    def _check_settings(self) -> OwnFile:
        if not all(_SETTING.fullmatch(line.strip()) for line in self._lines):
            return OwnFile("modified", "it holds more than an environment's settings")
        if not self._interpreters:
            return OwnFile("unknown", "its `home` is no folder with a Python, outside the environment")
        sees_more = self._settings.get("include-system-site-packages", "").lower() == "true"
        return OwnFile("derived", f"an environment of {self._home}" + "; it uses that one's packages too" * sees_more)

    def _check_interpreter(self, file: InputFile) -> OwnFile:
        if file.local_path and (real := Path(file.local_path).resolve()) in self._interpreters:
            return OwnFile("derived", f"the base Python, {real}")
        for interpreter in self._interpreters:
            with suppress(OSError):
                if (size := interpreter.stat().st_size) == file.entry.size and file.read(
                    size
                ) == interpreter.read_bytes():
                    return OwnFile("derived", f"a copy of the base Python, {interpreter}")
        return OwnFile("modified" if self._interpreters else "unknown", "not the Python that pyvenv.cfg names")

    def _check_script(self, name: str, text: str) -> OwnFile:
        lines = text.split("\n")
        if "uv" in self._settings:
            if self._uv is None:
                return OwnFile("unknown", "not checked, since uv is not on PATH")
            program, contents = self._uv
            if any(self._fits(lines, it) for it in _embedded(contents, text)):
                return OwnFile("derived", f"as the template in {program}")
            return OwnFile("modified", f"not as {program} writes it; the environment is from uv {self._settings['uv']}")
        if "virtualenv" in self._settings:
            return OwnFile("unknown", "not checked: the templates of virtualenv are not known")
        templates = [it / "venv/scripts" / system / name for it in self._libraries for system in ("common", "posix")]
        for template in (templates := list(filter(Path.is_file, templates))):
            written = text_or_empty(template).split("\n")
            if len(written) == len(lines) and self._fits(lines, written):
                return OwnFile("derived", f"as the template {template}")
        if templates:
            return OwnFile("modified", f"not as the template {templates[0]}")
        return OwnFile("unknown", "the base Python has no template for it")

    def _fits(self, lines: list[str], template: list[str]) -> bool:
        """Whether the lines are the first of the template, filled in harmlessly."""
        lines = lines if lines[-1] else lines[:-1]
        pairs = ((own.removesuffix("\r"), it.removesuffix("\r")) for own, it in zip(lines, template, strict=False))
        return len(lines) <= len(template) and all(own == it or self._fills(own, it) for own, it in pairs)

    def _fills(self, line: str, template: str) -> bool:
        pattern, before = "", ""
        for number, part in enumerate(_PLACEHOLDER.split(template)):
            if number % 2 == 0:
                pattern, before = pattern + re.escape(part), before + part
                continue
            value = _QUOTED if before.count('"') % 2 or before.count("'") % 2 else _UNQUOTED
            if "_DIR" in part:
                pattern += f"({'|'.join(map(re.escape, _RELOCATED))}|{value})"
            else:
                pattern += f"(?:{next((it for name, it in _FIXED.items() if name in part), value)})"
        match = re.fullmatch(pattern, line)
        return match is not None and all(
            it in _RELOCATED or self._is_own_folder(it.strip("'")) for it in match.groups()
        )

    def _is_own_folder(self, path: str) -> bool:
        """A script puts this folder's programs on PATH. That of an environment that was moved is no longer there."""
        return path.startswith("/") and (not os.path.lexists(path) or Path(path).resolve() == self.root)


def _embedded(program: bytes, text: str) -> Iterator[list[str]]:
    """The lines at each place in a program that starts as `text` does. Nothing marks where a template ends."""
    first = text.encode()[:64]
    start = program.find(first) if len(first) == 64 else -1
    while start >= 0:
        yield program[start : start + 2 * len(text) + 1024].decode("utf-8", "replace").split("\n")
        start = program.find(first, start + 1)


def _read_wheel(path: Path, purl: Purl) -> list[Entry]:
    """The members are hashed, since whoever patches a wheel may leave its RECORD as it was."""
    files, commands = [], []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            files.append(WheelFile(name, hashlib.sha256(data).hexdigest(), len(data)))
            if name.endswith(".dist-info/entry_points.txt") and name.count("/") == 1:
                commands = data.decode().splitlines()
    return list(wheel_extraction(release_entry(purl), WheelContents(files=files, entry_points=commands)).entries)
