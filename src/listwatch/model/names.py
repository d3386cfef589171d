"""What a file's name says about it."""

import re
from collections.abc import Sequence

# The store keeps the verdicts with each name, so a change to these rules needs a migration.
_BINARY = re.compile(
    r"\.(?:so(?:\.[0-9][0-9a-z]*)*|dylib|dll|pyd|node|a|lib|o|ko|jnilib|bundle|exe|scr|msi|elf|bin|appimage|wasm)$"
)
_BINARY_DIRECTORY = re.compile(r"(?:^|/)(?:s?bin|libexec|[^/]+\.data/scripts)/[^/.]+$")


def extension_of(name: str) -> str:
    """What follows the last dot, in lower case; empty for "Makefile" and ".gitignore"."""
    stem, _, extension = name.rpartition(".")
    return extension.lower() if stem else ""


def is_binary(path: str) -> bool:
    """Whether a file's path suggests a native library, an executable or WebAssembly."""
    name = path.rpartition("/")[2]
    return bool(_BINARY.search(name.lower()) if "." in name else _BINARY_DIRECTORY.search(path.lower()))


def are_binary(paths: Sequence[str]) -> list[bool]:
    """`is_binary` of each. Most paths end in one of a few extensions, which settle it."""
    endings = [path.rpartition(".")[2] for path in paths]
    harmless = {it for it in set(endings) if it.isalpha() and not _BINARY.search(f".{it.lower()}")}
    return [ending not in harmless and is_binary(path) for path, ending in zip(paths, endings, strict=True)]
