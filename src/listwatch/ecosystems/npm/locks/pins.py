"""What the readers of all npm's formats share: adding a package to a manifest, or saying why it cannot be."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from listwatch.ecosystems.manifest import (
    BundledIn,
    LockedFile,
    Manifest,
    Pin,
    Wanted,
)
from listwatch.ecosystems.npm.package_json import parse_manifest
from listwatch.ecosystems.npm.versions import NAME, clean_selector, exact_version, resolve_alias
from listwatch.text.digests import parse_labelled

_NUMBER = "(?:0|[1-9][0-9]*)"
_RELEASE_TARBALL = re.compile(rf"/-/[^?#]*-{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:[-+][\w.+-]*)?\.tgz(?:$|[?#])")


def add_dependency(manifest: Manifest, path: Path, alias: str, wanted: Any) -> None:
    """Add what a package.json asks for."""
    name, selector = resolve_alias(alias, wanted.strip()) if isinstance(wanted, str) else (alias, "")
    if isinstance(wanted, str):
        add_pin(manifest, path, Pin("npm", name, selector, alias=alias if alias != name else None))
    else:
        manifest.report(path, None, f"{alias[:214]!r} is not watched: it has no version", alias)


def add_pin(manifest: Manifest, path: Path, pin: Pin, *, is_asked_by_version: bool = False) -> None:
    """Add a package, or say why it cannot be watched. Its version may turn out to be a range or an address.

    If the file shows that it `is_asked_by_version`, an address of any form may be the one that its registry gave.
    """
    version, label = pin.version, pin.alias or pin.name
    if any(mark in version for mark in ":/") or version.endswith((".tgz", ".tar.gz")) or version[:1] == ".":
        pin = replace(pin, version="", origin=version)
    unusual = next((it.url for it in pin.files if it.url and not is_registry_tarball(it.url, pin.name, version)), None)
    if unusual and not (pin.origin or (is_asked_by_version and _may_be_registrys(unusual, version))):
        pin = replace(pin, origin=unusual)
    if origin := pin.origin:
        reason = f"{label[:214]!r} is not watched: it comes from {origin!r}, not from the registry"
        manifest.report(path, None, reason, label, pin if pin.name else None)
        return
    if unusual and NAME.fullmatch(pin.name) and _RELEASE_TARBALL.search(unquote(unusual)):
        # It has the usual form of another release's address. Only the registry can say if it is this one's.
        reason = f"{label[:214]!r} is not watched: it comes from {unusual!r}, which seems to be another release"
        manifest.report(path, None, reason, label, replace(pin, version=exact_version(version) or version))
        return
    try:
        if not NAME.fullmatch(pin.name):
            raise ValueError(f"{pin.name[:80]!r} is not the name of a package")
        manifest.wanted.append(Wanted(pin.name, clean_selector(version, pin.name)))
    except ValueError as error:
        manifest.report(path, None, f"{label[:214]!r} is not watched: {error}", label)
    else:
        if exact := exact_version(version):
            manifest.pins.append(replace(pin, version=exact))
        else:
            manifest.loose.append(manifest.wanted[-1])


def _may_be_registrys(url: str, version: str) -> bool:
    return url.startswith(("https://", "http://")) and exact_version(version) is not None


def is_registry_tarball(url: str, name: str, version: str) -> bool:
    """Whether a URL has the form in which a registry or its mirror serves that very release."""
    path = unquote(url.partition("#")[0].partition("?")[0])
    in_folder = f"/{name}/-/" in path or f"/{name}/download/" in path
    # GitHub's registry ends the address with a digest.
    is_named = path.rpartition("/")[0].endswith(f"/download/{name}/{version}")
    is_file = in_folder and path.endswith(f"/{name.rpartition('/')[2]}-{version}.tgz")
    return not url.startswith(("file:", "git")) and (is_file or is_named)


def add_locked(
    manifest: Manifest,
    path: Path,
    alias: str,
    name: str,
    version: str,
    file: LockedFile,
    origin: str = "",
    bundled_in: BundledIn | None = None,
    *,
    is_asked_by_address: bool = False,
    registry: str | None = None,
) -> None:
    """`registry` is the name that the settings give the package's registry, with a colon."""
    name, version = resolve_alias(name, version)
    if not (version or file.url or origin):
        manifest.report(path, None, f"{alias[:214]!r} is not watched: it has no version", alias)
        return
    files = (file,) if any(file) else ()
    other_name = alias if alias != name else None
    pin = Pin("npm", name, version, files, registry, origin or None, other_name, bundled_in)
    add_pin(manifest, path, pin, is_asked_by_version=not is_asked_by_address)


def locked_tarball(integrity: str, url: str = "") -> LockedFile:
    return LockedFile(parse_labelled([integrity]), url or None)


def load_json(text: str) -> dict[str, Any]:
    try:
        return parse_manifest(text)
    except ValueError as error:
        raise ValueError(f"the file {error}") from None


def checked_table(manifest: Manifest, path: Path, document: dict[str, Any], key: str) -> dict[str, Any]:
    value = document.get(key) or {}
    if isinstance(value, dict):
        return value
    manifest.report(path, None, f"`{key}` is not a {'mapping' if path.suffix == '.yaml' else 'JSON object'}")
    return {}
