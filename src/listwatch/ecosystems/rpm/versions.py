"""The order of versions, as rpm has it."""

import re
from typing import Any

from listwatch.ecosystems.version_order import ComparedVersion, natural_key

_VERSION = re.compile(r"(?:([0-9]{1,18}):)?([!-,.-~]{1,200})(?:-([!-,.-~]{1,200}))?")


def version_key(version: str) -> tuple[Any, ...]:
    """A sort key for EPOCH:VERSION-RELEASE. What rpm would refuse comes before all else."""
    from univers.rpm import vercmp

    match = _VERSION.fullmatch(version)
    if not match:
        return -1, natural_key(version)
    epoch, upstream, release = match.groups("")
    return int(epoch or 0), ComparedVersion(upstream, vercmp), ComparedVersion(release, vercmp), version
