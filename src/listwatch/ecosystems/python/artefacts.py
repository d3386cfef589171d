"""What the name of a wheel or an sdist says, and which wheels were built alike."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from packaging.version import Version

from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, normalise_project

PROJECT_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?")

_ARCHIVE = re.compile(r"\.(?:tar(?:\.(?:gz|bz2|xz|lz|lzma|zst|z))?|tgz|tbz2?|txz|zip|egg)$", re.IGNORECASE)
_LONGEST_NAME = 512
_ARCHITECTURE = re.compile(r"(?:[a-z]+(?:1|20\d\d)?_(?:\d+_)*)?(.*)")
_SAME_ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64", "win32": "i686", "i386": "i686"}
_USUAL_WHEEL = "a-1-cp399-cp399-manylinux_2_28_x86_64.whl"


class _Build(NamedTuple):
    """What a wheel's tags say, apart from the numbers that move from release to release."""

    system: str
    architecture: str
    libc: str
    implementation: str
    free_threaded: bool
    stable_abi: bool
    python: int
    platform: str


def is_wheel(file_name: str) -> bool:
    return file_name.endswith(".whl")


def artefact_purl(file_name: str, project: str | None = None) -> Purl | None:
    """None unless the name is that of a wheel, an sdist or an egg, and of `project` where that is given."""
    if len(file_name) > _LONGEST_NAME or not file_name.isprintable() or "/" in file_name:
        return None
    if is_wheel(file_name):
        parts = file_name.split("-")
        if len(parts) < 5:
            return None
        # The last three parts are tags; a build number may stand between them and the version.
        stem = "-".join(parts[:-3])
    elif archive := _ARCHIVE.search(file_name):
        stem = file_name[: archive.start()]
    else:
        return None
    # Both a name and an old version may hold hyphens, so only the project's name tells where one ends.
    for hyphen in re.finditer(r"-(?=[vV]?[0-9])", stem):
        name, version = stem[: hyphen.start()], stem[hyphen.end() :]
        if PROJECT_NAME.fullmatch(name) and normalise_project(name) == normalise_project(project or name):
            if file_name.endswith((".whl", ".egg")):
                version = version.partition("-")[0]
            return Purl("pypi", normalise_project(name), _normalise_version(version), file_name)
    return None


def parse_version(text: str) -> Version | None:
    """None for a version from before PEP 440."""
    try:
        return Version(text)
    except ValueError:
        return None


def release_entry(purl: Purl, **fields: Any) -> Entry:
    return Entry("release", str(purl), purl.file_name or purl.name, listing=str(purl), **fields)


@lru_cache(maxsize=4096)
def _normalise_version(text: str) -> str:
    # Older tools wrote the hyphen of "1.0-1" and the plus of "1.0+cpu" as an underscore in a wheel's name.
    spellings = (text, text.replace("_", "-"), text.replace("_", "+", 1))
    return next((str(version) for version in map(parse_version, spellings) if version), text)


def likeness(own: Purl | None, other: Purl) -> tuple[int, ...]:
    """Higher for a wheel of the same platform, and then for one of the nearest Python."""
    a, b = _build(own.file_name if own else _USUAL_WHEEL), _build(other.file_name)
    return (
        a.system == b.system,
        (a.system == "any") == (b.system == "any"),
        a.architecture == b.architecture,
        a.libc == b.libc,
        _local_part(own) == _local_part(other),
        a.implementation == b.implementation,
        a.free_threaded == b.free_threaded,
        a.stable_abi == b.stable_abi,
        -abs(a.python - b.python),
        a.platform == b.platform,
        len(set(a.platform.split(".")) & set(b.platform.split("."))),
    )


def _local_part(purl: Purl | None) -> str:
    return (purl.version or "").partition("+")[2] if purl else ""


@lru_cache(maxsize=4096)
def _build(file_name: str | None) -> _Build:
    parts = (file_name or "").lower().removesuffix(".whl").split("-")
    python, abi, platform = parts[-3:] if len(parts) >= 5 else ("py3", "none", "any")
    first = platform.partition(".")[0]
    family = re.split(r"[^a-z]", first)[0]
    architecture = _ARCHITECTURE.sub(r"\1", first, count=1)
    newest = python.rpartition(".")[2]
    digits = re.sub(r"[^0-9]", "", newest)[:4]
    return _Build(
        system="linux" if family.endswith("linux") else family,
        architecture=_SAME_ARCHITECTURE.get(architecture, architecture),
        libc=family,
        implementation=newest.rstrip("0123456789"),
        free_threaded=abi.endswith("t"),
        stable_abi=abi.startswith("abi"),
        python=int(digits[:1] or 0) * 1000 + int(digits[1:] or 0),
        platform=platform,
    )
