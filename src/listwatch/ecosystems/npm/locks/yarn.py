"""yarn.lock: Yarn 1's own format, and the YAML of Yarn 2 and later."""

import re
from pathlib import Path
from urllib.parse import unquote

from listwatch.ecosystems.manifest import (
    LockedFile,
    Manifest,
    table_at,
    text_at,
)
from listwatch.ecosystems.npm.locks.pins import add_locked, locked_tarball
from listwatch.ecosystems.npm.locks.yarn_syntax import YarnEntry, parse_yarn_lock
from listwatch.ecosystems.npm.versions import resolve_alias, split_name
from listwatch.ecosystems.npm.workspaces import is_member, package_json_in, workspace_patterns
from listwatch.ecosystems.npm.yaml_files import load_yaml

_KNOWN_FIELDS = frozenset(
    {"name", "version", "uid", "resolved", "integrity", "registry", "permissions", "prebuiltVariants"}
    | {"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}
    | {"dependenciesMeta", "peerDependenciesMeta"}
)
_SHA1_FRAGMENT = re.compile(r"#([0-9a-f]{40})$")


def read_yarn_lock(manifest: Manifest, path: Path, text: str) -> None:
    # Yarn 2 and later read the old format too, if the file says that it is that.
    if re.search(r'^"?__metadata"?:', text, re.MULTILINE) and not re.search(r"(?im)^# +yarn +lockfile +v1", text):
        _read_berry_lock(manifest, path, text)
        return
    workspaces = workspace_patterns(package_json_in(manifest, path.parent))
    for entry in parse_yarn_lock(text):
        if unknown := sorted(entry.fields.keys() - _KNOWN_FIELDS):
            # Yarn may take it for a field that it knows, and so install what was not read here.
            label = entry.descriptors[0][:214]
            manifest.report(path, None, f"the entry {label!r} has the unknown field {unknown[0][:80]!r}")
        if not _is_member(manifest, path, entry, workspaces):
            _add_entry(manifest, path, entry)


def _is_member(manifest: Manifest, path: Path, entry: YarnEntry, workspaces: list[str]) -> bool:
    """Yarn itself leaves a workspace's members out of the file. Bun and npm list them, each in its own way."""
    scheme, _, folder = text_at(entry.fields, "resolved").partition(":")
    if scheme == "workspace":
        return manifest.is_in_project(path, folder)
    # To Yarn, "file:" may as well name a tarball.
    is_listed = scheme == "file" and is_member(manifest, path, folder, workspaces)
    return is_listed and bool(package_json_in(manifest, path.parent / folder))


def _add_entry(manifest: Manifest, path: Path, entry: YarnEntry) -> None:
    url, integrity = text_at(entry.fields, "resolved"), text_at(entry.fields, "integrity")
    if url.startswith("http") and ".git#" not in url and (sha1 := _SHA1_FRAGMENT.search(url)):
        url, integrity = url[: sha1.start()], f"{integrity} sha1:{sha1[1]}"
    file, version = locked_tarball(integrity, url), text_at(entry.fields, "version")
    for alias, wanted in map(split_name, entry.descriptors):
        name, selector = resolve_alias(alias, wanted)
        is_local = not url and selector.startswith(("file:", "link:", ".", "/"))
        origin, is_address = selector if is_local else "", any(mark in selector for mark in ":/")
        add_locked(manifest, path, alias, name, version, file, origin, is_asked_by_address=is_address)


def _read_berry_lock(manifest: Manifest, path: Path, text: str) -> None:
    document = next(iter(load_yaml(text)), None)
    cache_key = text_at(table_at(document, "__metadata"), "cacheKey")
    for key, item in document.items() if isinstance(document, dict) else ():
        name, reference = split_name(text_at(item, "resolution"))
        checksum = text_at(item, "checksum")
        if reference.startswith("patch:"):
            # The patch is the project's or Yarn's own, and the checksum is that of its result.
            name, reference = split_name(unquote(reference.removeprefix("patch:").partition("#")[0]))
            checksum = ""
        scheme, _, folder = reference.partition(":")
        if key == "__metadata" or (scheme == "workspace" and manifest.is_in_project(path, folder)):
            continue
        # The checksum is that of a zip which Yarn makes, in a way that the key names. No registry knows it.
        made_by, _, value = checksum.rpartition("/")
        digests = frozenset([f"yarn-{made_by or cache_key}:{value}"] if value else [])
        selector, _, parameters = reference.partition("::")
        archive = re.search(r"(?:^|&)__archiveUrl=([^&]*)", parameters)
        file = LockedFile(digests, unquote(archive[1]) if archive else None)
        from_registry = selector.startswith("npm:")
        version = unquote(selector.removeprefix("npm:")) if from_registry else text_at(item, "version")
        for alias, _ in _descriptors(key):
            add_locked(manifest, path, alias, name, version, file, "" if from_registry else selector)


def _descriptors(key: str) -> list[tuple[str, str]]:
    """The names and ranges that one key of the YAML stands for."""
    return [split_name(it.strip(' "')) for it in key.split(", ") if "@" in it.strip(' "')[1:]] or [(key, "")]
