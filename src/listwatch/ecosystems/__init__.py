"""What differs between package ecosystems, in a table keyed by purl type.

The layers above ask `ecosystem_of` and name no ecosystem themselves. Only a source type imports its own directly.
"""

from functools import cache
from importlib import import_module

from listwatch.ecosystems.base import Ecosystem
from listwatch.ecosystems.version_order import semver_key

#: The subpackage whose ECOSYSTEM holds a type's rules, imported on first use. npm also installs from GitHub's tags.
_SUBPACKAGES = {"pypi": "python", "npm": "npm", "github": "npm"}
#: Of these types nothing is known but that their versions follow SemVer.
_SEMVER_TYPES = ("cargo", "golang", "hex", "pub")


@cache
def ecosystem_of(purl_type: str) -> Ecosystem:
    if purl_type not in _SUBPACKAGES:
        return Ecosystem(version_key=semver_key) if purl_type in _SEMVER_TYPES else Ecosystem()
    ecosystem: Ecosystem = import_module(f"{__name__}.{_SUBPACKAGES[purl_type]}").ECOSYSTEM
    return ecosystem


def all_ecosystems() -> list[Ecosystem]:
    """Each ecosystem once, for questions about a file whose purl is not known."""
    return list(dict.fromkeys(map(ecosystem_of, _SUBPACKAGES)))
