"""What the npm-shrinkwrap.json inside a release does to its dependencies. npm 11 and earlier obey it over any lock."""

from collections.abc import Callable
from pathlib import Path

from listwatch.ecosystems.manifest import Manifest, without_secrets
from listwatch.ecosystems.npm.locks.package_lock import read_npm_lock_text
from listwatch.ecosystems.npm.package_json import SHRINKWRAP
from listwatch.model.entry import Entry


def redirected_dependencies(text: str, is_registry: Callable[[str], bool]) -> list[Entry]:
    """A dependency for each package that the file takes from elsewhere than the registry, or under another's name.

    Raises ValueError.
    """
    manifest = Manifest(admits=lambda _: False)
    read_npm_lock_text(manifest, Path(SHRINKWRAP), text)
    found = {}
    for pin in manifest.pins:
        foreign = (file.url for file in pin.files if file.url and not is_registry(file.url))
        if address := pin.origin or next(foreign, None):
            wanted = version = without_secrets(address)
        elif pin.alias:
            wanted, version = f"npm:{pin.name}@{pin.version}", pin.version
        else:
            continue
        key = f"{pin.alias or pin.name}@{wanted}; shrinkwrap"
        found[key] = Entry("dependency", key, pin.name, attrs={"type": "shrinkwrap", "range": version})
    return list(found.values())
