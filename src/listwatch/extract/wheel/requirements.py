"""One spelling for a requirement, however a wheel or a site writes it."""

import re

from packaging.markers import Marker

from listwatch.extract.wheel.artefacts import PROJECT_NAME
from listwatch.model.entry import Entry
from listwatch.model.purl import normalise_project

_EXTRAS = re.compile(r" ?\[([^\]]*)\]")
_EXTRA_TEST = re.compile(r'(\bextra [=!]= ")([^"]*)')


def dependency_entry(requirement: str) -> Entry:
    """The dependency that a Requires-Dist value declares.

    Published wheels hold specifiers that `packaging` now refuses, such as ">=3.6.*", so it reads the marker alone.
    """
    text = " ".join(requirement.split())
    start = PROJECT_NAME.match(text)
    if not start:
        return Entry("dependency", text, text)
    name, rest = normalise_project(start[0]), text[start.end() :]
    extras: list[str] = []
    if brackets := _EXTRAS.match(rest):
        extras = sorted({normalise_project(extra.strip()) for extra in brackets[1].split(",")} - {""})
        rest = rest[brackets.end() :]
    url = specifier = ""
    if rest.lstrip().startswith("@"):
        url, _, marker = rest.lstrip()[1:].strip().partition(" ")
        url, marker = url.removesuffix(";"), marker.removeprefix(";")
    else:
        bounds, _, marker = rest.partition(";")
        specifier = ",".join(sorted(set(re.sub(r"[ ()]", "", bounds).split(",")) - {""}))
    marker = _normalise_marker(marker.strip())

    key = name + (f"[{','.join(extras)}]" if extras else "") + (f" @ {url}" if url else _set_apart(specifier))
    if marker:
        key += f" ; {marker}" if url else f"; {marker}"
    attrs = {"specifier": specifier, "extras": extras, "marker": marker, "url": url}
    return Entry("dependency", key, name, attrs={field: value for field, value in attrs.items() if value})


def _set_apart(specifier: str) -> str:
    # The oldest metadata gives a bare version, which would run into the name.
    return f" ({specifier})" if specifier[:1].isalnum() else specifier


def _normalise_marker(text: str) -> str:
    try:
        text = str(Marker(text)) if text else ""
    except (ValueError, SyntaxError, RecursionError):
        text = text.replace("'", '"')
    return _EXTRA_TEST.sub(lambda match: match[1] + normalise_project(match[2]), text)
