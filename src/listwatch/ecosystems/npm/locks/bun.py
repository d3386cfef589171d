"""Bun's bun.lock."""

from pathlib import Path

import jsonc

from listwatch.ecosystems.manifest import (
    Manifest,
)
from listwatch.ecosystems.npm.locks.pins import add_locked, checked_table, locked_tarball
from listwatch.ecosystems.npm.versions import exact_version, split_name


def read_bun_lock(manifest: Manifest, path: Path, text: str) -> None:
    try:
        document = jsonc.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the file is not a valid bun.lock ({error})") from None
    packages = checked_table(manifest, path, document if isinstance(document, dict) else {}, "packages")
    for place, item in packages.items():
        # A package from a registry is [name@version, address or "", dependencies, integrity]. Others are shorter.
        fields = [it if isinstance(it, str) else "" for it in (item if isinstance(item, list) else [])] + [""] * 4
        name, version = split_name(fields[0])
        scheme, _, folder = version.partition(":")
        if scheme in ("workspace", "root") and manifest.is_in_project(path, folder):
            continue
        alias = "/".join(last if (last := place.split("/")[-2:])[0].startswith("@") else last[-1:])
        if exact_version(version):
            file = locked_tarball(fields[3], fields[1])
        else:
            # A tarball's third field is its digest, and a repository's is a tag of Bun's own.
            file = locked_tarball(fields[2] if "://" in version else "")
        add_locked(manifest, path, alias, name, version, file)
