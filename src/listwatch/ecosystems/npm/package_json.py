"""An npm release, its dependencies, install hooks and commands as entries, the same from every source."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from listwatch.ecosystems.npm.versions import resolve_alias, split_name
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl

SHRINKWRAP = "npm-shrinkwrap.json"
_SCRIPTS = ("preinstall", "install", "postinstall")
_DEPENDENCY_FIELDS = ("dependencies", "optionalDependencies", "peerDependencies")
#: The package's own folder, or that of a bundled package at any depth.
_FOLDER = r"(?>(?:node_modules/(?:@[^/]+/)?[^/.@][^/]*/)*)"
_PACKAGE_JSON = re.compile(rf"{_FOLDER}package\.json")
_BINDING_GYP = re.compile(rf"({_FOLDER})binding\.gyp")
#: The script that npm puts into the metadata of a package with a binding.gyp.
_GYP_SCRIPT = "node-gyp rebuild"
#: What npm takes off the start of a script when it publishes.
_BIN_PREFIX = re.compile(r"^(?:\.[/\\])?node_modules[/\\]\.bin[/\\]")


def release_entry(name: str, version: str) -> Entry:
    listing = str(Purl("npm", name, version))
    return Entry("release", listing, f"{name}@{version}", attrs={"name": name, "version": version}, listing=listing)


def is_package_json(path: str) -> bool:
    """Whether npm reads this file of a release for scripts to run: its own package.json, or a bundled package's."""
    return path.endswith("package.json") and bool(_PACKAGE_JSON.fullmatch(path))


def steers_installation(path: str) -> bool:
    """Whether a file of a release decides, by its name alone, what an installer runs or fetches."""
    is_build_file = path.endswith("binding.gyp") and bool(_BINDING_GYP.fullmatch(path))
    return is_build_file or path == SHRINKWRAP or is_package_json(path)


def parse_manifest(text: str) -> dict[str, Any]:
    """Raises ValueError, whose message continues a sentence that starts with the file's name."""
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({error})") from None
    if not isinstance(manifest, dict):
        raise ValueError("is not a JSON object")
    return manifest


def installed_fields(name: str, manifest: dict[str, Any]) -> dict[str, Any]:
    """A registry's copy of a package.json, cut down to what `installation` reads."""
    fields = {
        **{field: _table(manifest.get(field)) for field in _DEPENDENCY_FIELDS},
        "peerDependenciesMeta": {alias: {"optional": True} for alias in _optional_peers(manifest)},
        "bundleDependencies": sorted(bundled_names(manifest)),
        "scripts": _scripts(manifest),
        "hasInstallScript": manifest.get("hasInstallScript") is True,
        "bin": _commands({**manifest, "name": name}, ()),
    }
    return {"name": name} | {field: value for field, value in fields.items() if value}


def installation(
    manifests: Mapping[str, dict[str, Any]], paths: Collection[str], metadata: dict[str, Any] | None = None
) -> list[Entry]:
    """What installing a release brings in and runs.

    `manifests` has its package.json files by path, and `paths` are its files. `metadata` is the registry's copy of
    the package.json, which the publisher is free to make another. npm heeds both, so both count.
    """
    own = manifests.get("package.json")
    entries = list(build_hooks(paths))
    for manifest in filter(None, (own, metadata)):
        entries += dependencies(manifest)
        for name, file in _commands(manifest, paths).items():
            entries.append(Entry("entry_point", f"bin:{name}", name, attrs={"group": "bin", "value": file}))
    for path, manifest in manifests.items():
        folder = path.removesuffix("package.json")
        entries += (_hook(folder, name, script=script) for name, script in _scripts(manifest).items())
    if metadata:
        entries += _registry_hooks(metadata, own, paths)
    unique: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        unique.setdefault((entry.kind, entry.key), entry)
    return list(unique.values())


def dependencies(manifest: dict[str, Any]) -> Iterator[Entry]:
    plain, optional, peers = (_table(manifest.get(field)) for field in _DEPENDENCY_FIELDS)
    # An optional dependency overrides a plain one of its name, and npm copies it there on publishing.
    plain = {name: wanted for name, wanted in plain.items() if name not in optional}
    bundled, optional_peers = bundled_names(manifest), set(_optional_peers(manifest))
    for sort, table in (("runtime", plain), ("optional", optional), ("peer", peers)):
        for alias, text in table.items():
            wanted = " ".join(text.split()) or "*"
            name, version = resolve_alias(alias, wanted)
            attrs: dict[str, Any] = {"type": sort, "range": version or "*"}
            if sort == "peer" and alias in optional_peers:
                attrs["optional"] = True
            if sort != "peer" and alias in bundled:
                attrs["bundled"] = True
            key = f"{alias}@{wanted}" + ("" if sort == "runtime" else f"; {sort}")
            yield Entry("dependency", key, name or alias, attrs=attrs)


def build_hooks(paths: Iterable[str]) -> Iterator[Entry]:
    """npm compiles a package that has a binding.gyp, though no script says so."""
    for path in paths:
        if path.endswith("binding.gyp") and (match := _BINDING_GYP.fullmatch(path)):
            yield _hook(match[1], "binding.gyp", file=path)


def _hook(folder: str, name: str, **attrs: Any) -> Entry:
    if folder:
        name = f"{folder[:-1]}:{name}"
        attrs["bundled"] = f"/{folder[:-1]}".rpartition("/node_modules/")[2]
    return Entry("hook", name, name, attrs=attrs)


def _registry_hooks(metadata: dict[str, Any], own: dict[str, Any] | None, paths: Collection[str]) -> Iterator[Entry]:
    """The metadata's scripts that the tarball lacks. `own` is the tarball's package.json, or None if it is unread."""
    scripts, known = _scripts(metadata), _scripts(own or {})
    for name, script in scripts.items():
        if _BIN_PREFIX.sub("", known.get(name, "")) == _BIN_PREFIX.sub("", script):
            continue
        # npm adds this script for any *.gyp file, but without a binding.gyp only the metadata says that it runs.
        if (name, script) == ("install", _GYP_SCRIPT) and (own is None or "binding.gyp" in paths):
            yield _hook("", "binding.gyp", file="binding.gyp")
        elif own is None:
            yield _hook("", name, script=script)
        else:
            yield _hook("", f"registry:{name}" if name in known else name, script=script, registry_only=True)
    if own is None and not scripts and metadata.get("hasInstallScript"):
        # A mirror that drops `scripts` may still say that there is one.
        yield _hook("", "install")


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    scripts = _table(manifest.get("scripts"))
    return {name: script for name in _SCRIPTS if (script := scripts.get(name, "").strip())}


def _commands(manifest: dict[str, Any], paths: Iterable[str]) -> dict[str, str]:
    """The file of each command that npm links, by the command's name."""
    given, directories = manifest.get("bin"), manifest.get("directories")
    if isinstance(given, str):
        given = {manifest["name"]: given} if isinstance(manifest.get("name"), str) else {}
    elif not given and isinstance(directories, dict) and isinstance(directories.get("bin"), str) and directories["bin"]:
        folder = f"{_inside(directories['bin'])}/".lstrip("/")
        given = [path for path in paths if path.startswith(folder) and "/." not in f"/{path}"]
    if isinstance(given, list):
        given = {file: file for file in given if isinstance(file, str)}
    commands = {
        _inside(re.split(r"[/\\:]", name.rstrip("/\\:"))[-1]): _inside(file) for name, file in _table(given).items()
    }
    return {name: file for name, file in commands.items() if name and file}


def _inside(path: str) -> str:
    """A path as npm confines it to the package's folder."""
    return posixpath.normpath("/" + path.replace("\\", "/")).lstrip("/")


def bundled_names(manifest: dict[str, Any]) -> set[str]:
    given = manifest.get("bundleDependencies", manifest.get("bundledDependencies"))
    if given is True:
        given = _table(manifest.get("dependencies"))
    return {name for name in given if isinstance(name, str)} if isinstance(given, list | dict) else set()


def _optional_peers(manifest: dict[str, Any]) -> list[str]:
    table = manifest.get("peerDependenciesMeta")
    items = table.items() if isinstance(table, dict) else ()
    return [alias for alias, about in items if isinstance(about, dict) and about.get("optional")]


def _table(value: Any) -> dict[str, str]:
    """A field's names and strings. Early packages list dependencies in an array, which npm still installs."""
    if isinstance(value, list):
        value = dict(split_name(item) for item in value if isinstance(item, str))
    if not isinstance(value, dict):
        return {}
    return {name: text for name, text in value.items() if name and isinstance(text, str)}
