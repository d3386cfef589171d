"""Leaving out of a watched lock the packages that it takes from another registry than the one that is watched."""

from collections.abc import Callable, Collection
from pathlib import Path

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Manifest, Pin, index_address
from listwatch.ecosystems.registries import Checkout, InstallerSettings, LockedRegistries, is_same_registry

_NAMES_SHOWN = 3
_ADVICE = "if the two hold the same packages, add that address to `mirrors`, and else the names to `skip`"


def leave_out_foreign(
    manifest: Manifest,
    path: Path,
    pins: Collection[Pin],
    public: str,
    watched_at: Callable[[str], str],
    mirrors: Collection[str],
) -> None:
    """Report those of `pins` whose namesake would be watched in their place, and take them out of `wanted`.

    `watched_at` gives the registry at which a name is watched, and `mirrors` are other addresses of that.
    """
    if not pins:
        return
    rules = ecosystem_of(next(iter(pins)).type).registries
    used = LockedRegistries(rules, pins, public)
    try:
        settings = rules.read_settings(Checkout.at(path.parent, lock=path))
    except ValueError:
        settings = InstallerSettings()
    foreign: dict[str, set[str]] = {}
    for pin in pins:
        asked, locked = watched_at(pin.name), rules.locked_registry(pin)
        if locked in settings.named and "://" not in locked:
            address, is_foreign = settings.named[locked].url, True
        elif locked is None and (routed := settings.routes.get(rules.route_of(pin.name))):
            address, is_foreign = routed.url, not routed.is_trusted
        else:
            address = locked or asked
            # A download that has not even the usual form is no mirror's.
            is_odd = not rules.names_registry(pin) and rules.usual_download(asked, pin) is not None
            is_foreign = "://" not in address or is_odd or used.is_foreign(address, asked, is_chosen=asked != public)
        if is_foreign and not any(is_same_registry(address, it) for it in (asked, *mirrors)):
            foreign.setdefault(index_address(address), set()).add(pin.name)
    for address, names in sorted(foreign.items()):
        problem = f"{path}: {_listed(names)} from {address}, and not from the source's registry; {_ADVICE}"
        manifest.problems.append(problem)
        manifest.indexes[problem] = address
        manifest.foreign |= names
    manifest.wanted = [it for it in manifest.wanted if it.name not in manifest.foreign]


def _listed(names: set[str]) -> str:
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN])
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return f"{shown}{more} " + ("is not watched: it comes" if len(names) == 1 else "are not watched: they come")
