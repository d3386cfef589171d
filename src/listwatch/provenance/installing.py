"""What installers do to a release: where they put its files, and what they write beside them."""

import hashlib
import re

from listwatch.model.entry import Entry
from listwatch.provenance.files import InputFile
from listwatch.text.purl import normalise_project

_SITE_PACKAGES = re.compile(r"/(?:lib(?:64)?/(?P<python>(?:python|pypy)[\d.]*t?)|Lib)/(?:site|dist)-packages/$")
_DATA = re.compile(r"([^/-]+)-[^/]+\.data/(purelib|platlib|scripts|data|headers)/(.+)", re.DOTALL)
_CACHE_TAG = re.compile(r"\.(?:cpython-|pypy|graalpy)\d.{0,60}$")
_INTERPRETER = re.compile(rb"#![^\n]*(?:python|pypy)[\w.]*\r?\n|#!/bin/sh\n'''exec' \S+ \"\$0\" \"\$@\"\n' '''\n")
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
INSTALLER_FILES = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json")


def installed_at(root: str, path: str) -> list[str]:
    """Where a release's file may lie when the release is unpacked or installed at `root`; the likeliest is last."""
    if path.endswith(".gitignore"):
        return [root + path.removesuffix(".gitignore") + ".npmignore", root + path]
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


def is_header(path: str) -> bool:
    """Whether a file is one of a wheel's C headers, which installers put in many places or nowhere."""
    top, found, _ = path.partition(".data/headers/")
    return bool(found) and "/" not in top


def launchers_at(root: str, entry_point: Entry) -> list[str]:
    """Where an installer may have written a command for an entry point."""
    group, _, name = entry_point.key.partition(":")
    return [_scripts(root) + name + suffix for suffix in ("", ".exe")] if group.endswith("_scripts") else []


def is_plain_launcher(specimen: InputFile, entry_point: Entry) -> bool:
    """False if the command can be read, and does more than call the entry point's function."""
    if specimen.file is None or specimen.file.endswith(".exe"):
        return True
    module, _, function = str(entry_point.attrs.get("value", "")).partition("[")[0].replace(" ", "").partition(":")
    own = {f"from {module} import {function.partition('.')[0]}", f"sys.exit({function}())", ""}
    body = _after_interpreter(specimen)
    return body is not None and all(
        (line := written.strip().replace('"', "'")) in _LAUNCHER_LINES or line in own
        for written in body.decode("utf-8", "replace").split("\n")
    )


def is_relocated_script(specimen: InputFile, original: Entry) -> bool:
    """Whether a wheel's script differs only in the interpreter that the installer put on its first line."""
    body = _after_interpreter(specimen) if ".data/scripts/" in original.key else None
    return body is not None and any(
        hashlib.sha256(b"#!" + python + end + body).hexdigest() == original.sha256
        for python in (b"python", b"pythonw", b"python3")
        for end in (b"\n", b"\r\n")
    )


def source_of(key: str) -> str | None:
    """The source that a .pyc file was compiled from."""
    if not key.endswith(".pyc"):
        return None
    directory, _, name = key.removesuffix(".pyc").rpartition("/")
    if not directory.endswith("/__pycache__"):
        return key[:-1]
    return f"{directory.removesuffix('__pycache__')}{_CACHE_TAG.sub('', name)}.py"


def _after_interpreter(specimen: InputFile) -> bytes | None:
    contents = specimen.read(_LARGEST_SCRIPT) or b""
    interpreter = _INTERPRETER.match(contents[:1024])
    return contents[interpreter.end() :] if interpreter else None


def _prefix(root: str) -> tuple[str, str]:
    """The environment that holds `root`, and its Python's name. `pip install --target` makes one folder of both."""
    site = _SITE_PACKAGES.search(root)
    return (root[: site.start() + 1], site["python"] or "") if site else (root, "python")


def _scripts(root: str) -> str:
    prefix, python = _prefix(root)
    return prefix + ("bin/" if python else "Scripts/")
