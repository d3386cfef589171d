"""The dependencies and install hooks of an npm release as entries, the same from every source."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from listwatch.ecosystems.npm.versions import resolve_alias, split_name
from listwatch.model.entry import Entry

_SCRIPTS = ("preinstall", "install", "postinstall")


def parse_manifest(text: str) -> dict[str, Any]:
    """Raises ValueError, whose message continues a sentence that starts with the file's name."""
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({error})") from None
    if not isinstance(manifest, dict):
        raise ValueError("is not a JSON object")
    return manifest


def dependencies(manifest: dict[str, Any]) -> Iterator[Entry]:
    optional = _table(manifest.get("optionalDependencies"))
    # An optional dependency overrides a plain one of its name, and npm copies it there on publishing.
    plain = {name: wanted for name, wanted in _table(manifest.get("dependencies")).items() if name not in optional}
    peers = _table(manifest.get("peerDependencies"))
    for sort, table in (("runtime", plain), ("optional", optional), ("peer", peers)):
        for alias, text in table.items():
            wanted = " ".join(text.split()) or "*"
            name, version = resolve_alias(alias, wanted)
            key = f"{alias}@{wanted}" + ("" if sort == "runtime" else f"; {sort}")
            yield Entry("dependency", key, name or alias, attrs={"type": sort, "range": version or "*"})


def script_hooks(manifest: dict[str, Any]) -> Iterator[Entry]:
    scripts = _table(manifest.get("scripts"))
    for name in _SCRIPTS:
        if script := scripts.get(name, "").strip():
            yield Entry("hook", name, name, attrs={"script": script})


def build_hooks(entries: Iterable[Entry]) -> Iterator[Entry]:
    """npm compiles a package that has a binding.gyp, though no script says so."""
    if any(entry.kind == "file" and entry.key == "binding.gyp" for entry in entries):
        yield Entry("hook", "binding.gyp", "binding.gyp", attrs={"file": "binding.gyp"})


def _table(value: Any) -> dict[str, str]:
    """A field's names and strings. Early packages list dependencies in an array, which npm still installs."""
    if isinstance(value, list):
        value = dict(split_name(item) for item in value if isinstance(item, str))
    if not isinstance(value, dict):
        return {}
    return {name: text for name, text in value.items() if name and isinstance(text, str)}
