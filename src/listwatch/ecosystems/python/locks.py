"""What Python's lock files share, and Pipfile.lock."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from listwatch.ecosystems.manifest import LockedFile, Manifest, Pin, index_address, list_at, table_at, text_at
from listwatch.ecosystems.python.artefacts import artefact_purl, parse_version
from listwatch.ecosystems.python.locations import take_as_own
from listwatch.ecosystems.python.versions import parse_wanted, pinned_version
from listwatch.text.digests import parse_labelled
from listwatch.text.purl import normalise_project

_ELSEWHERE = ("git", "hg", "svn", "bzr", "file", "path")


def locked_file(digests: Iterable[str], url: str = "", name: str = "") -> LockedFile:
    name = name or unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2])
    return LockedFile(parse_labelled(digests), url or None, name or None)


def locked_index(address: str) -> str:
    """Pipenv leaves a variable in an index's address. That makes it a name, whose address only the settings give."""
    plain = index_address(address)
    return f"{plain.replace('://', ':')}:" if "${" in plain else address


def want_pin(manifest: Manifest, pin: Pin) -> None:
    """Add a locked version of a project on an index. Raises ValueError."""
    wanted = parse_wanted(f"{pin.name}{'==' if parse_version(pin.version) else '==='}{pin.version}")
    manifest.wanted.append(wanted)
    manifest.pins.append(replace(pin, name=wanted.name, version=pinned_version(wanted.specifier) or pin.version))


def add_pin(manifest: Manifest, path: Path, pin: Pin) -> None:
    """Add a package of an SBOM or a Pipfile.lock, or say why it cannot be watched."""
    pin = replace(pin, name=normalise_project(pin.name), files=tuple(map(_as_download, pin.files)))
    try:
        if pin.origin:
            manifest.report(path, None, f"{pin.name} does not come from an index", pin.name, pin)
        elif pin.version[:1].isalnum():
            want_pin(manifest, pin)
        else:
            manifest.wanted.append(parse_wanted(pin.name + pin.version))
            manifest.loose.append(manifest.wanted[-1])
    except ValueError as error:
        manifest.report(path, None, str(error), pin.name)


def _as_download(file: LockedFile) -> LockedFile:
    """Where it knows no file's address, an SBOM gives that of the project's page."""
    name = locked_file((), file.url or "").name
    return file._replace(name=name) if name and artefact_purl(name) else LockedFile(file.digests)


def read_pipfile_lock(manifest: Manifest, path: Path, text: str) -> None:
    """Raises ValueError."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the file is not valid JSON ({error})") from None
    sources = list_at(table_at(document, "_meta"), "sources")
    indexes = {text_at(source, "name"): locked_index(text_at(source, "url")) for source in sources}
    # Beside "default" and "develop" there is a table for each category of the user's own.
    for category in [it for it in document if it != "_meta"] if isinstance(document, dict) else []:
        for name, item in table_at(document, category).items():
            place = next(filter(None, (text_at(item, key) for key in _ELSEWHERE)), "")
            if place and take_as_own(manifest, path, place, editable=item.get("editable") is True, name=name):
                continue
            files = tuple(locked_file([it]) for it in list_at(item, "hashes") if isinstance(it, str))
            index = indexes.get(text_at(item, "index")) or next(iter(indexes.values()), None)
            origin = f"{place} {text_at(item, 'ref')}".strip() if place else None
            version = text_at(item, "version").removeprefix("===").removeprefix("==").strip("*")
            add_pin(manifest, path, Pin("pypi", name, version, files, None if origin else index, origin))
