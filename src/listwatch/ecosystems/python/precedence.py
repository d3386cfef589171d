"""Which of a version's artefacts an installer prefers."""

import re
from typing import Any, NamedTuple

from listwatch.ecosystems.python.artefacts import is_wheel

_PLATFORM = re.compile(r"([a-z]+)(1|20\d\d)?(?:_(\d+)_(\d+))?_?(.*)")
_LEGACY_GLIBC = {"1": (2, 5), "2010": (2, 12), "2014": (2, 17)}
_FAT_BINARIES = ("universal2", "universal", "intel", "fat64")


class _Tag(NamedTuple):
    implementation: str
    #: The digits of the Python version: "3" or "311".
    python: str
    abi: str
    system: str
    system_version: tuple[int, int]
    architecture: str
    build: tuple[int, str]

    @property
    def rank(self) -> tuple[Any, ...]:
        """Of two wheels that both fit a machine, an installer takes the one that ranks higher."""
        return (
            self.system != "any",
            {"none": 0, "abi3": 1}.get(self.abi, 2),
            self.implementation != "py",
            # Where py3 ranks among py39 and py311 depends on the machine.
            0 if self.implementation == "py" else int(self.python[1:] or 0),
            self.system != "linux",
            self.system_version,
            self.architecture not in _FAT_BINARIES,
            self.build,
        )


def displaces(wheel: str, other: str) -> bool:
    """Whether, on some machine that both files fit, an installer may take the first. They are given by name."""
    if not is_wheel(other):
        return is_wheel(wheel)
    return any(a.rank >= b.rank and _fit_one_machine(a, b) for a in _tags(wheel) for b in _tags(other))


def _fit_one_machine(a: _Tag, b: _Tag) -> bool:
    """`a` is the more particular tag."""
    if b.implementation == "py":
        python = a.python[:1] == b.python[:1]
    elif b.abi == "abi3":
        python = a.implementation == b.implementation and not a.abi.endswith("t")
        python &= a.abi == "abi3" or int(a.python[1:] or 0) >= int(b.python[1:] or 0)
    else:
        python = (a.implementation, a.python) == (b.implementation, b.python) and b.abi in (a.abi, "none")
    system = a.system == b.system or (b.system == "linux" and a.system.endswith("linux"))
    architecture = a.architecture == b.architecture or not {a.architecture, b.architecture}.isdisjoint(_FAT_BINARIES)
    return python and (b.system == "any" or (system and architecture))


def _tags(wheel: str) -> list[_Tag]:
    parts = wheel.lower().removesuffix(".whl").split("-")
    if len(parts) < 5:
        return []
    number = re.fullmatch(r"(\d+)(.*)", parts[2]) if len(parts) > 5 else None
    build = (int(number[1]), number[2]) if number else (-1, "")
    tags = []
    for match in filter(None, map(_PLATFORM.fullmatch, parts[-1].split("."))):
        system, legacy, major, minor, architecture = match.groups()
        version = _LEGACY_GLIBC.get(legacy) or (int(major or 0), int(minor or 0))
        tags += [
            _Tag(python.rstrip("0123456789"), re.sub(r"\D", "", python), abi, system, version, architecture, build)
            for python in parts[-3].split(".")
            for abi in parts[-2].split(".")
        ]
    return tags
