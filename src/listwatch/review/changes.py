"""Which releases a lock file brings in against its base, and what each is compared with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from listwatch.ecosystems.manifest import LockedFile, Pin
from listwatch.ecosystems.releases import version_key
from listwatch.text.purl import Purl


@dataclass(frozen=True, slots=True)
class LockChange:
    """One release of the new lock. A lock may hold it several times, in several places or from several addresses."""

    pins: Sequence[Pin]
    #: "bumped", "downgraded", "new", "altered" under the same version, "unchanged", or without a base "checked".
    sort: str
    #: The release of the base that it takes the place of.
    before: Sequence[Pin] = ()
    #: By a name that it is installed under, the other package that the base had under that name.
    displaced: Sequence[tuple[str, str]] = ()

    @property
    def purl(self) -> Purl:
        return self.pins[0].purl

    @property
    def versions(self) -> list[str]:
        """Those that a review reads at the registry: its own, and the one that it is compared with."""
        return sorted({pin.version for pin in (*self.pins, *self.before) if not pin.origin})


def compare_locks(base: Sequence[Pin] | None, new: Sequence[Pin]) -> tuple[list[LockChange], list[Purl]]:
    """Each release of `new`, in order, and those of the base that have gone without a successor."""
    old, now = _by_package(base or ()), _by_package(new)
    installed: dict[tuple[str, str], set[str]] = {}
    for pin in base or ():
        installed.setdefault((pin.type, pin.alias or pin.name), set()).add(pin.name)
    changes, replaced = [], set()
    for package, versions in sorted(now.items()):
        for version, pins in sorted(versions.items()):
            # A copy within another package says nothing of what the registry serves under its name.
            earlier = {key: it for key, it in old.get(package, {}).items() if is_bundled(pins) or not is_bundled(it)}
            displaced = [
                (it.alias or it.name, min(had))
                for it in pins
                if (had := installed.get((it.type, it.alias or it.name))) and it.name not in had
            ]
            if base is None:
                changes.append(LockChange(pins, "checked"))
            elif version in earlier:
                sort = "altered" if displaced or _differs(earlier[version], pins) else "unchanged"
                changes.append(LockChange(pins, sort, earlier[version], displaced))
            elif earlier:
                before = _nearest(version, [it for it in earlier if it not in versions] or list(earlier))
                replaced.add((package, before))
                sort = "downgraded" if version and before > version else "bumped"
                changes.append(LockChange(pins, sort, earlier[before], displaced))
            else:
                changes.append(LockChange(pins, "new", (), displaced))
    gone = {(package, it) for package, versions in old.items() for it in versions if it not in now.get(package, ())}
    return changes, [old[package][version][0].purl for package, version in sorted(gone - replaced)]


def all_digests(pins: Iterable[Pin]) -> frozenset[str]:
    return frozenset(digest for pin in pins for digest in pin.digests)


def is_bundled(pins: Iterable[Pin]) -> bool:
    return all(pin.bundled_in for pin in pins)


def _by_package(pins: Iterable[Pin]) -> dict[tuple[str, str], dict[tuple[Any, ...], list[Pin]]]:
    found: dict[tuple[str, str], dict[tuple[Any, ...], list[Pin]]] = {}
    for pin in pins:
        # The spelling counts too: 1.0.0+a may be another download than 1.0.0+b.
        version = (version_key(pin.type, pin.version), pin.version) if pin.version else ()
        found.setdefault((pin.type, pin.name), {}).setdefault(version, []).append(pin)
    return found


def _nearest(version: tuple[Any, ...], candidates: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return max((it for it in candidates if it and it < version), default=min(filter(None, candidates), default=()))


def _differs(before: Sequence[Pin], pins: Sequence[Pin]) -> bool:
    """Whether the pins of one version allow a download that the base did not, or hold it less tightly."""
    files, had = [file for pin in before for file in pin.files], all_digests(before)
    for pin in pins:
        if pin in before or pin.bundled_in:
            continue
        if pin.origin not in {it.origin for it in before} or pin.index not in {None, *(it.index for it in before)}:
            return True
        if pin.built_by and not any(it.built_by for it in before):
            return True
        if (had and not pin.digests) or not all(any(_covers(old, new) for old in files) for new in pin.files):
            return True
    # Without its builds, a release is built from source.
    return not (had <= all_digests(pins) or is_bundled(pins)) and len(files) > len(before)


def _covers(old: LockedFile, new: LockedFile) -> bool:
    is_as_tight = new.digests <= old.digests and bool(new.digests) == bool(old.digests)
    return is_as_tight and new.url in (None, old.url) and new.name in (None, old.name)
