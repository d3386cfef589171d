"""What the name of a wheel or an sdist says."""

import re
from typing import Any

from packaging.version import Version

from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, normalise_project

PROJECT_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?")

_ARCHIVE = re.compile(r"\.(?:tar(?:\.(?:gz|bz2|xz|lz|lzma|zst|z))?|tgz|tbz2?|txz|zip|egg)$", re.IGNORECASE)
_LONGEST_NAME = 512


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


def _normalise_version(text: str) -> str:
    # Older tools wrote the hyphen of "1.0-1" and the plus of "1.0+cpu" as an underscore in a wheel's name.
    spellings = (text, text.replace("_", "-"), text.replace("_", "+", 1))
    return next((str(version) for version in map(parse_version, spellings) if version), text)
