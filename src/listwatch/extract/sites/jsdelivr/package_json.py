"""What installing an npm release brings in and runs."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from listwatch.extract.sites.jsdelivr.packages import Release, split_name
from listwatch.model.compare import sizes_agree
from listwatch.model.entry import Entry, file_entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.strings import decode_file

_SCRIPTS = ("preinstall", "install", "postinstall")


def with_installation(page: Page, release: Release, entries: list[Entry]) -> Extraction:
    """A release's files, with its hooks and dependencies. package.json is fetched if it has a URL."""
    result = Extraction(entries=[*entries, *build_hooks(release, entries)])
    listed = _root_file(release, entries, "package.json")
    if listed and listed.url:
        body = page.part(Link(listed.url, api=page.link.api, if_missing="skip")).body
        try:
            manifest = _verified(body, listed)
        except ValueError as error:
            result.problems.append(f"the dependencies and hooks of {release} are unknown: {listed.url} {error}")
        else:
            result.entries += [*_dependencies(manifest), *_script_hooks(manifest)]
    return result


def build_hooks(release: Release, entries: list[Entry]) -> list[Entry]:
    """npm compiles a package that has a binding.gyp, though no script says so."""
    if not _root_file(release, entries, "binding.gyp"):
        return []
    return [Entry("hook", "binding.gyp", "binding.gyp", attrs={"file": "binding.gyp"})]


def parse_manifest(body: bytes) -> dict[str, Any]:
    """Raises ValueError, whose message continues a sentence that starts with the file's name."""
    try:
        manifest = json.loads(decode_file(body))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({error})") from None
    if not isinstance(manifest, dict):
        raise ValueError("is not a JSON object")
    return manifest


def resolve_alias(name: str, wanted: str) -> tuple[str, str]:
    """The package and range that a dependency really installs: "npm:other@^1" stands for another package."""
    return split_name(wanted.removeprefix("npm:")) if wanted.startswith("npm:") else (name, wanted)


def _root_file(release: Release, entries: list[Entry], name: str) -> Entry | None:
    if release.package.registry != "npm":
        return None
    return next((entry for entry in entries if entry.kind == "file" and entry.key == name), None)


def _verified(body: bytes, listed: Entry) -> dict[str, Any]:
    if not body:
        raise ValueError("is missing or empty")
    if listed.sha256 and hashlib.sha256(body).hexdigest() != listed.sha256:
        raise ValueError("does not have the SHA-256 that the file list gives")
    if not listed.sha256 and not sizes_agree(listed, file_entry(listed.key, size=len(body))):
        raise ValueError("does not have the size that the listing gives")
    return parse_manifest(body)


def _dependencies(manifest: dict[str, Any]) -> Iterator[Entry]:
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


def _script_hooks(manifest: dict[str, Any]) -> Iterator[Entry]:
    scripts = _table(manifest.get("scripts"))
    for name in _SCRIPTS:
        if script := scripts.get(name, "").strip():
            yield Entry("hook", name, name, attrs={"script": script})


def _table(value: Any) -> dict[str, str]:
    """A field's names and strings. Early packages list dependencies in an array, which npm still installs."""
    if isinstance(value, list):
        value = dict(split_name(item) for item in value if isinstance(item, str))
    if not isinstance(value, dict):
        return {}
    return {name: text for name, text in value.items() if name and isinstance(text, str)}
