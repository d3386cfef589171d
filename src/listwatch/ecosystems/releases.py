"""The order of a project's releases, and which of its artefacts are alike."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from listwatch.ecosystems.semver import semver_key
from listwatch.text.purl import Purl, parse_purl

_ARCHITECTURE = re.compile(r"(?:[a-z]+(?:1|20\d\d)?_(?:\d+_)*)?(.*)")
_SAME_ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64", "win32": "i686", "i386": "i686"}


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


@lru_cache(maxsize=16384)
def version_key(purl_type: str, version: str) -> tuple[Any, ...]:
    """Sorts the versions of one purl type in that ecosystem's order. What it cannot read sorts first."""
    if purl_type != "pypi":
        return (1, semver_key(version))
    from packaging.version import Version

    try:
        return (1, Version(version))
    except ValueError:
        return (0, semver_key(version))


def listing_key(listing: str) -> tuple[Any, ...]:
    """Sorts releases by project, then version, then artefact."""
    purl = parse_purl(listing)
    return purl.type, purl.name, version_key(purl.type, purl.version or ""), listing


def is_same_release(a: Purl, b: Purl) -> bool:
    """Whether two purls name one version of one project, as 1.0 and 1.0.0 do in Python."""
    return a.project == b.project and version_key(a.type, a.version or "") == version_key(b.type, b.version or "")


def is_sdist(purl: Purl) -> bool:
    return purl.type == "pypi" and purl.file_name is not None and not purl.file_name.endswith(".whl")


def preceding(listing: str, others: Mapping[str, bool]) -> str | None:
    """The listing that a release is compared with. `others` tells which of its project's listings have contents."""
    own = parse_purl(listing)
    if own.version is None:
        return None
    ceiling = version_key(own.type, own.version)
    earlier = {}
    for name, filled in others.items():
        other = parse_purl(name)
        # An sdist lists no files, so a wheel is never compared with one, even if it holds a hook.
        usable = is_sdist(own) or (filled and not is_sdist(other))
        if usable and other.version is not None and (key := version_key(own.type, other.version)) < ceiling:
            earlier[name] = key
    if not earlier:
        return None
    highest = max(earlier.values())
    artefacts = [name for name, key in earlier.items() if key == highest]
    if is_sdist(own):
        return max(artefacts, key=lambda name: (is_sdist(parse_purl(name)), others[name], name))
    return closest(listing, artefacts)


def closest(listing: str, artefacts: Iterable[str]) -> str:
    """The artefact that was built most like `listing`: for the same platform, then for the nearest Python."""
    own = _build(listing)
    return max(artefacts, key=lambda name: (_likeness(own, _build(name)), name))


def _likeness(a: _Build, b: _Build) -> tuple[int, ...]:
    return (
        a.system == b.system,
        (a.system == "any") == (b.system == "any"),
        a.architecture == b.architecture,
        a.libc == b.libc,
        a.implementation == b.implementation,
        a.free_threaded == b.free_threaded,
        a.stable_abi == b.stable_abi,
        -abs(a.python - b.python),
        a.platform == b.platform,
        len(set(a.platform.split(".")) & set(b.platform.split("."))),
    )


@lru_cache(maxsize=4096)
def _build(listing: str) -> _Build:
    parts = (parse_purl(listing).file_name or "").lower().removesuffix(".whl").split("-")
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
