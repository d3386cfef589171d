"""The packages that a CycloneDX or SPDX 2 document in JSON lists."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import LockedFile, Manifest, Pin, list_at, table_at, text_at
from listwatch.text.digests import parse_labelled

#: Only a library is expected to have a purl. A scanner also lists files, systems and the application itself.
_LIBRARIES = ("library", "framework", "")
_NO_LOCATION = ("", "NOASSERTION", "NONE")
#: These tools give neither address nor digest for a workspace's member, or for what another package bundles.
_TOOLS_THAT_GIVE_ADDRESSES = ("npm", "pnpm")
_REVISION = re.compile(r"@[^/@:#]+(?:#.*)?$|#(?:commit=)?[0-9a-f]{7,64}$")


class _Component(NamedTuple):
    name: str
    version: str
    purl: str
    sort: str
    files: list[LockedFile]


def read_sbom(manifest: Manifest, path: Path, text: str, purl_type: str | None) -> None:
    """Raises ValueError. With `purl_type`, the packages of other types become pins, but are not wanted."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the file is not valid JSON ({error})") from None
    gives_addresses = not _tools(document).isdisjoint(_TOOLS_THAT_GIVE_ADDRESSES)
    own_packages = cache(lambda purl_type: ecosystem_of(purl_type).own_packages(manifest, path.parent))
    for component in _spdx(document) if text_at(document, "spdxVersion") else _cyclonedx(document):
        if gives_addresses and not component.files:
            continue
        try:
            pin = _pin(component)
        except ValueError:
            if component.purl or component.sort in _LIBRARIES:
                reason = f"{component.name[:214]!r} is not watched: it has no valid purl"
                manifest.report(path, None, reason, component.name)
            continue
        if _is_own(pin, own_packages(pin.type)):
            continue
        if purl_type in (None, pin.type):
            ecosystem_of(pin.type).add_pin(manifest, path, pin)
        else:
            manifest.pins.append(pin)


def _pin(component: _Component) -> Pin:
    from packageurl import PackageURL

    purl = PackageURL.from_string(component.purl)
    name = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    # A purl folds the letter case that some old names need.
    name = component.name if component.name.lower() == name else name
    # Tools also put there the repository that a published package names. Only a revision tells of an install from it.
    repository = text_at(purl.qualifiers, "vcs_url")
    origin = repository if _REVISION.search(repository) else text_at(purl.qualifiers, "download_url")
    is_plain_download = any(file.url == origin for file in component.files) and origin.startswith("http")
    index = text_at(purl.qualifiers, "repository_url") or None
    version = purl.version or component.version
    return Pin(purl.type, name, version, tuple(component.files), index, None if is_plain_download else origin or None)


def _is_own(pin: Pin, own: dict[str, str]) -> bool:
    """Whether a component is one of the project's own packages, which scanners list like any other."""
    version = own.get(pin.name, own.get(pin.name.lower()))
    return version is not None and not pin.files and (not version or pin.version in (version, "", "UNKNOWN"))


def _cyclonedx(document: Any) -> Iterator[_Component]:
    pending = [*list_at(document, "components")]
    for item in pending:
        pending += list_at(item, "components")
        if any(text_at(it, "name") == "uv:workspace:path" for it in list_at(item, "properties")):
            continue
        own = _digests(list_at(item, "hashes"), "alg", "content")
        files = [
            LockedFile(_digests(list_at(it, "hashes"), "alg", "content") or own, text_at(it, "url") or None)
            for it in list_at(item, "externalReferences")
            if text_at(it, "type") == "distribution"
        ]
        name = "/".join(filter(None, (text_at(item, "group"), text_at(item, "name"))))
        if own and not files:
            files = [LockedFile(own)]
        yield _Component(name, text_at(item, "version"), text_at(item, "purl"), text_at(item, "type"), files)


def _spdx(document: Any) -> Iterator[_Component]:
    relations = list_at(document, "relationships")
    roots = [text_at(it, "relatedSpdxElement") for it in relations if text_at(it, "relationshipType") == "DESCRIBES"]
    described = {it for it in (*roots, *list_at(document, "documentDescribes")) if isinstance(it, str)}
    for item in list_at(document, "packages"):
        # A document describes one project, or else, from some tools, every package that it lists.
        if len(described) == 1 and text_at(item, "SPDXID") in described:
            continue
        references = list_at(item, "externalRefs")
        purl = next(
            (text_at(it, "referenceLocator") for it in references if text_at(it, "referenceType") == "purl"), ""
        )
        digests = _digests(list_at(item, "checksums"), "algorithm", "checksumValue")
        url = None if (location := text_at(item, "downloadLocation")) in _NO_LOCATION else location
        sort = text_at(item, "primaryPackagePurpose").lower()
        files = [LockedFile(digests, url)] if digests or url else []
        yield _Component(text_at(item, "name"), text_at(item, "versionInfo"), purl, sort, files)


def _digests(items: list[Any], algorithm: str, value: str) -> frozenset[str]:
    """Those in the algorithms that registries use. The standards allow many more."""
    named = [(text_at(it, algorithm).lower().replace("-", ""), text_at(it, value)) for it in items]
    return parse_labelled(f"{name}:{text}" for name, text in named if name in ("md5", "sha1", "sha256", "sha512"))


def _tools(document: Any) -> set[str]:
    """The names of the programs that wrote the document."""
    metadata = table_at(document, "metadata")
    names = {text_at(tool, "vendor") for tool in list_at(metadata, "tools")}
    # CycloneDX's own tool names npm among its components, and may give no address at all.
    names |= {text_at(tool, "name") for tool in list_at(table_at(metadata, "tools"), "components")} - {"npm"}
    for creator in list_at(table_at(document, "creationInfo"), "creators"):
        if match := re.match(r"Tool: (\w+)", str(creator)):
            names.add(match[1])
    return names
