"""Versions and requirements as pip reads them, and which of a project's versions a requirement selects."""

from collections.abc import Callable, Mapping
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from listwatch.ecosystems.manifest import Wanted
from listwatch.ecosystems.python.artefacts import parse_version
from listwatch.ecosystems.version_order import semver_key
from listwatch.text.purl import normalise_project


def version_key(version: str) -> tuple[Any, ...]:
    """The order of PEP 440. A version from before it sorts first."""
    return (1, parsed) if (parsed := parse_version(version)) else (0, semver_key(version))


def public_version(version: str) -> str:
    """The version without its local part: "2.9.0" and "2.9.0+cpu" are builds of one release."""
    return version.partition("+")[0] if parse_version(version) else version


def public_key(version: str) -> tuple[Any, ...]:
    return version_key(public_version(version))


def parse_wanted(text: str) -> Wanted:
    """Raises ValueError. Extras and markers are dropped: a project is watched wherever it might be installed."""
    try:
        requirement = Requirement(text)
    except (ValueError, SyntaxError, RecursionError):
        requirement = None
    if requirement is None or requirement.name.endswith((".whl", ".tar.gz", ".zip")):
        raise ValueError(f'{text!r} is not a project on an index, such as "requests" or "requests==2.32.4"')
    if requirement.url:
        raise ValueError(f"{requirement.name} comes from a URL, not from an index")
    return Wanted(normalise_project(requirement.name), str(requirement.specifier))


def is_pin(specifier: str) -> bool:
    return any(it.operator in ("==", "===") and not it.version.endswith("*") for it in SpecifierSet(specifier))


def pinned_version(specifier: str) -> str | None:
    """The one version that a specifier allows, as the index spells it."""
    exact = (it.version for it in SpecifierSet(specifier) if is_pin(str(it)))
    return next((str(parse_version(version) or version) for version in exact), None)


def fits_pin(version: str, pin: str) -> bool:
    """Whether pip takes `version` for "==pin", as it takes 1.0.0 and 1.0+cpu for 1.0."""
    return _within(version, f"=={pin}", True) if parse_version(pin) else version == pin


def range_test(text: str) -> Callable[[str], bool]:
    """The test for a version or a specifier. Raises ValueError."""
    if text[:1].isalnum() and not set(text) & set("*,<>= "):
        return lambda version: fits_pin(version, text)
    try:
        specifier = str(SpecifierSet(f"=={text}" if text[:1].isdigit() else text))
    except ValueError:
        raise ValueError(f'{text[:80]!r} is not a version or a range such as ">=2,<3"') from None
    return lambda version: _within(version, specifier, True)


def names_prerelease(specifier: str) -> bool:
    return bool(SpecifierSet(specifier).prereleases)


def select(yanked: Mapping[str, bool], specifier: str, versions: int | str, prereleases: bool) -> list[str]:
    """The versions that one requirement selects. `yanked` tells of each version whether all its files are.

    As with pip, pre-releases count where there is nothing else.
    """
    return _select(yanked, specifier, versions, prereleases) or _select(yanked, specifier, versions, True)


def _select(yanked: Mapping[str, bool], specifier: str, versions: int | str, prereleases: bool) -> list[str]:
    if is_pin(specifier):
        return [version for version in yanked if _within(version, specifier, True)]
    if isinstance(versions, str):
        both = ",".join(filter(None, (specifier, "" if versions == "all" else versions)))
        return [version for version in yanked if _within(version, both, prereleases or names_prerelease(both))]
    prereleases = prereleases or names_prerelease(specifier)
    keys = {
        version: public_key(version)
        for version, withdrawn in yanked.items()
        if not withdrawn and _within(version, specifier, prereleases)
    }
    # "1.0" and "1.0.0" are one version.
    newest = set(sorted(set(keys.values()))[-versions:])
    return [version for version, key in keys.items() if key in newest]


def _within(version: str, specifier: str, prereleases: bool) -> bool:
    if parsed := parse_version(version):
        return SpecifierSet(specifier).contains(parsed, prereleases=prereleases)
    return specifier in ("", f"==={version}")
