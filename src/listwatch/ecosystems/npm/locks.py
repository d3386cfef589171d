"""The lock files of npm, Yarn, pnpm and Bun. Each reader raises ValueError for a file that it cannot parse."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from listwatch.ecosystems.manifest import (
    BundledIn,
    LockedFile,
    Manifest,
    Pin,
    Wanted,
    digests_of,
    table_at,
    text_at,
    text_or_empty,
)
from listwatch.ecosystems.npm.package_json import parse_manifest
from listwatch.ecosystems.npm.versions import NAME, clean_selector, exact_version, resolve_alias, split_name
from listwatch.ecosystems.npm.yaml_files import load_yaml

_MODULES = "node_modules/"
_YARN_FIELDS = {"matches", "name", "version", "uid", "resolved", "integrity", "dependencies", "optionalDependencies"}
_SHA1_FRAGMENT = re.compile(r"#([0-9a-f]{40})$")
#: "/name/1.0.0_peers" in format 5; "/name@1.0.0(peers)" in 6, and without the slash in 9. A host may come first.
_PNPM_5_KEY = re.compile(r"[^/]*/((?:@[^/]+/)?[^/@]+)/(\d[^/_(]*)(?:[_(].*)?")
_PNPM_KEY = re.compile(r"(?:[^/@]*/)?((?:@[^/]+/)?[^/@]+)@([^(]+)(?:\(.*)?")
_PNPM_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")


def add_dependency(manifest: Manifest, path: Path, alias: str, wanted: Any) -> None:
    """Add what a package.json asks for."""
    name, selector = resolve_alias(alias, wanted.strip()) if isinstance(wanted, str) else (alias, "")
    if isinstance(wanted, str):
        add_pin(manifest, path, Pin("npm", name, selector, alias=alias if alias != name else None))
    else:
        manifest.report(path, None, f"{alias[:214]!r} is not watched: it has no version", alias)


def add_pin(manifest: Manifest, path: Path, pin: Pin) -> None:
    """Add a package, or say why it cannot be watched. Its version may turn out to be a range or an address."""
    version, label = pin.version, pin.alias or pin.name
    if any(mark in version for mark in ":/") or version.endswith((".tgz", ".tar.gz")) or version[:1] == ".":
        pin = replace(pin, version="", origin=version)
    elsewhere = (it.url for it in pin.files if it.url and not is_registry_tarball(it.url, pin.name, version))
    if origin := pin.origin or next(elsewhere, None):
        reason = f"{label[:214]!r} is not watched: it comes from {origin!r}, not from the registry"
        manifest.report(path, None, reason, label, replace(pin, origin=origin) if pin.name else None)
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


def is_registry_tarball(url: str, name: str, version: str) -> bool:
    """Whether a URL has the form in which a registry or its mirror serves that very release."""
    path = unquote(url.partition("#")[0].partition("?")[0])
    in_folder = f"/{name}/-/" in path or f"/{name}/download/" in path
    # GitHub's registry ends the address with a digest.
    is_named = path.rpartition("/")[0].endswith(f"/download/{name}/{version}")
    is_file = in_folder and path.endswith(f"/{name.rpartition('/')[2]}-{version}.tgz")
    return not url.startswith(("file:", "git")) and (is_file or is_named)


def _add_locked(
    manifest: Manifest,
    path: Path,
    alias: str,
    name: str,
    version: str,
    file: LockedFile,
    origin: str = "",
    bundled_in: BundledIn | None = None,
) -> None:
    name, version = resolve_alias(name, version)
    if not (version or file.url or origin):
        manifest.report(path, None, f"{alias[:214]!r} is not watched: it has no version", alias)
        return
    files = (file,) if any(file) else ()
    other_name = alias if alias != name else None
    add_pin(manifest, path, Pin("npm", name, version, files, None, origin or None, other_name, bundled_in))


def _file(integrity: str, url: str = "") -> LockedFile:
    return LockedFile(digests_of([integrity]), url or None)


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


def workspace_patterns(root: Any) -> Iterator[str]:
    patterns = root.get("workspaces") if isinstance(root, dict) else None
    patterns = patterns.get("packages") if isinstance(patterns, dict) else patterns
    for pattern in patterns if isinstance(patterns, list) else ():
        if isinstance(pattern, str):
            yield pattern.removeprefix("./").rstrip("/")


def _read_package_lock(manifest: Manifest, path: Path, text: str) -> None:
    document = load_json(text)
    if "packages" not in document:
        _read_first_lock_format(manifest, path, document)
        return
    # Versions 2 and 3 key each copy by its place in the project.
    packages = checked_table(manifest, path, document, "packages")
    workspaces = list(workspace_patterns(packages.get("")))
    for place, item in packages.items():
        _, installed, name = f"/{place}".rpartition(f"/{_MODULES}")
        if not installed:
            continue
        if isinstance(item, dict) and item.get("link"):
            target = text_at(item, "resolved")
            if not any(fnmatchcase(target, pattern) for pattern in workspaces):
                add_dependency(manifest, path, name, f"file:{target}")
        else:
            _add_installed(manifest, path, name, place, packages)


def _read_first_lock_format(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    # This format does not mark workspaces, so the package.json beside it tells them from other local packages.
    beside = path.with_name("package.json")
    try:
        project = load_json(text_or_empty(beside)) if manifest.admits(beside) else None
    except ValueError:
        project = None
    workspaces = [f"file:{it}" for it in workspace_patterns(project)]
    pending, packages = [("", root)], {}
    while pending:
        folder, parent = pending.pop()
        for name, item in checked_table(manifest, path, parent, "dependencies").items():
            packages[place := f"{folder}{_MODULES}{name}"] = item
            pending.append((f"{place}/", item if isinstance(item, dict) else {}))
            if not any(fnmatchcase(text_at(item, "version"), pattern) for pattern in workspaces):
                _add_installed(manifest, path, name, place, packages)


def _add_installed(manifest: Manifest, path: Path, alias: str, place: str, packages: dict[str, Any]) -> None:
    item = packages[place]
    file = _file(text_at(item, "integrity"), text_at(item, "resolved"))
    name, bundled_in = text_at(item, "name") or alias, None if any(file) else _bundled_in(place, packages)
    _add_locked(manifest, path, alias, name, text_at(item, "version"), file, "", bundled_in)


def _bundled_in(place: str, packages: dict[str, Any]) -> BundledIn | None:
    outer = place
    while outer and any(table_at(packages, outer).get(flag) for flag in ("inBundle", "bundled")):
        outer = outer.rpartition(f"/{_MODULES}")[0]
    # What the project itself or a workspace bundles is downloaded like any other package.
    if outer == place or _MODULES not in outer:
        return None
    item = packages.get(outer)
    name, version = resolve_alias(text_at(item, "name") or outer.rpartition(_MODULES)[2], text_at(item, "version"))
    return BundledIn(name, version, f"{place[len(outer) + 1 :]}/package.json")


def _read_yarn_lock(manifest: Manifest, path: Path, text: str) -> None:
    # Yarn 2 and later read the old format too, if the file says that it is that.
    if re.search(r'^"?__metadata"?:', text, re.MULTILINE) and not re.search(r"(?im)^# +yarn +lockfile +v1", text):
        _read_berry_lock(manifest, path, text)
        return
    from yarnlock import yarnlock_parse

    try:
        entries: dict[str, Any] = yarnlock_parse(text)
    except ValueError as error:
        raise ValueError(f"the file is not a valid yarn.lock ({error})") from None
    for key, item in entries.items():
        if "@" not in key[1:]:
            # The parser repeats each entry under its bare name.
            continue
        if unknown := sorted(item.keys() - _YARN_FIELDS):
            # Yarn may take it for a field that it knows, and so install what was not read here.
            manifest.report(path, None, f"the entry {key[:214]!r} has the unknown field {unknown[0][:80]!r}")
        url = text_at(item, "resolved")
        sha1 = _SHA1_FRAGMENT.search(url) if url.startswith("http") and ".git#" not in url else None
        file = _file(f"{text_at(item, 'integrity')} {f'sha1:{sha1[1]}' if sha1 else ''}", url[: sha1 and sha1.start()])
        for alias, wanted in _descriptors(key):
            name, selector = resolve_alias(alias, wanted)
            is_local = not url and selector.startswith(("file:", "link:", ".", "/"))
            _add_locked(manifest, path, alias, name, text_at(item, "version"), file, selector if is_local else "")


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
        if key == "__metadata" or reference.startswith("workspace:"):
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
            _add_locked(manifest, path, alias, name, version, file, "" if from_registry else selector)


def _descriptors(key: str) -> list[tuple[str, str]]:
    """The names and ranges that one entry of a yarn.lock stands for."""
    return [split_name(it.strip(' "')) for it in key.split(", ") if "@" in it.strip(' "')[1:]] or [(key, "")]


def _read_pnpm_lock(manifest: Manifest, path: Path, text: str) -> None:
    # The newest pnpm puts a document for its own tools before the project's.
    for document in filter(None, load_yaml(text)):
        major = text_at(document, "lockfileVersion").partition(".")[0]
        if major not in ("5", "6", "7", "9"):
            raise ValueError(f"the file is not a pnpm-lock.yaml of format 5 to 9: its lockfileVersion is {major!r}")
        pattern = _PNPM_5_KEY if major == "5" else _PNPM_KEY
        aliases = _pnpm_aliases(document, pattern)
        packages = checked_table(manifest, path, document, "packages")
        for key, item in packages.items():
            match, resolution = pattern.fullmatch(key), table_at(item, "resolution")
            name, version = (match[1], match[2]) if match else (key, "")
            if version.startswith("runtime:"):
                # Node.js itself, which is no package.
                continue
            origin = "#".join(filter(None, (text_at(resolution, it) for it in ("repo", "commit", "directory", "url"))))
            file = _file(text_at(resolution, "integrity"), text_at(resolution, "tarball"))
            if not exact_version(version):
                # Only for a package from elsewhere does pnpm go by these fields and not by the key.
                name, version = text_at(item, "name") or name, text_at(item, "version") or version
                origin = origin or file.url or key
            for alias in sorted({name, *aliases.get((name, version), ())}):
                _add_locked(manifest, path, alias, name, version, file, origin)
        for key, item in table_at(document, "snapshots").items():
            if isinstance(item, dict) and "resolution" in item:
                manifest.report(path, None, f"the snapshot {key[:214]!r} has a resolution of its own")


def _pnpm_aliases(document: dict[str, Any], pattern: re.Pattern[str]) -> dict[tuple[str, str], set[str]]:
    """By name and version, the other names under which the project or a package installs a release."""
    found: dict[tuple[str, str], set[str]] = {}
    users = [it for table in ("importers", "packages", "snapshots") for it in table_at(document, table).values()]
    for user in (document, *users):
        for alias, wanted in (it for group in _PNPM_GROUPS for it in table_at(user, group).items()):
            if match := pattern.fullmatch(wanted if isinstance(wanted, str) else text_at(wanted, "version")):
                found.setdefault((match[1], match[2]), set()).add(alias)
    return found


def _read_bun_lock(manifest: Manifest, path: Path, text: str) -> None:
    import pyjson5

    try:
        document = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        raise ValueError(f"the file is not a valid bun.lock ({error.message})") from None
    packages = checked_table(manifest, path, document if isinstance(document, dict) else {}, "packages")
    for place, item in packages.items():
        # A package from a registry is [name@version, address or "", dependencies, integrity]. Others are shorter.
        fields = [it if isinstance(it, str) else "" for it in (item if isinstance(item, list) else [])] + [""] * 4
        name, version = split_name(fields[0])
        if version.startswith(("workspace:", "root:")):
            continue
        alias = "/".join(last if (last := place.split("/")[-2:])[0].startswith("@") else last[-1:])
        file = _file(fields[3], fields[1]) if exact_version(version) else _file(fields[2] * ("://" in version))
        _add_locked(manifest, path, alias, name, version, file)


READERS: dict[str, Callable[[Manifest, Path, str], None]] = {
    "package-lock.json": _read_package_lock,
    "yarn.lock": _read_yarn_lock,
    "pnpm-lock.yaml": _read_pnpm_lock,
    "bun.lock": _read_bun_lock,
}
