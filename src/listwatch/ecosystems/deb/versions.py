"""The order of versions, as dpkg has it."""

import re
from typing import Any

from listwatch.ecosystems.version_order import ComparedVersion, natural_key

_VERSION = re.compile(r"(?:([0-9]{1,9}):)?([0-9A-Za-z.+~-]{1,200}?)(?:-([0-9A-Za-z.+~]{1,200}))?")


def version_key(version: str) -> tuple[Any, ...]:
    """A sort key. What dpkg would refuse comes before all else."""
    from univers.debian import compare_strings

    match = _VERSION.fullmatch(version)
    if not match:
        return -1, natural_key(version)
    epoch, upstream, revision = match.groups("0")
    return int(epoch), ComparedVersion(upstream, compare_strings), ComparedVersion(revision, compare_strings), version
