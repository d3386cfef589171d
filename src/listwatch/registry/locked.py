"""Choosing the registry for a package that a lock pins, whose name must not go where the lock kept it from."""

from collections.abc import Sequence

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Pin, without_secrets
from listwatch.ecosystems.registries import LockedRegistries, Registry, is_same_registry
from listwatch.errors import PageError
from listwatch.registry.choosing import Registries


class UnknownRegistry(PageError):
    """A package comes from a registry that no setting names, so its name may be private."""


class LockRoutes:
    """The registries for the pins of some locks."""

    def __init__(self, registries: Registries, pins: Sequence[Pin]) -> None:
        self._registries = registries
        self._pins = pins
        self._used: dict[str, LockedRegistries] = {}

    def registries_for(self, pin: Pin, *, routed: str | None = None, earlier: Sequence[str] = ()) -> list[Registry]:
        """Where to look for a pin, in turn. Raises UnknownRegistry.

        `routed` is where settings that are not asked send it, and `earlier` where the base of a change took it from.
        """
        rules, public = ecosystem_of(pin.type).registries, self._registries.public(pin.type)
        locked = rules.locked_registry(pin)
        chosen = self._registries.registries_for(pin.purl, locked)
        settings = self._registries.settings(pin.type)
        asked = next((it for it in chosen if it.url == (settings.default or public).url), None)
        if asked is None or asked.problem or (locked and "://" not in locked):
            return chosen
        is_known_there = any(is_same_registry(it, other.url) for it in earlier for other in (asked, public))
        if locked is None:
            is_routed_alike = routed is None or any(is_same_registry(routed, it.url) for it in (*chosen, public))
            if is_routed_alike or is_known_there or rules.route_of(pin.name) in settings.routes:
                return chosen
            raise _unknown("the checkout's settings take", routed or "", asked, "give --trust-project once you agree")
        if not self._is_foreign(pin, locked, asked, public):
            return chosen
        if is_same_registry(locked, public.url):
            return [*chosen, public]
        if is_known_there:
            return chosen
        option = f"--{rules.option.replace('_', '-')}"
        raise _unknown("the lock takes", locked, asked, f"name it in the installer's settings, or give it as {option}")

    def _is_foreign(self, pin: Pin, locked: str, asked: Registry, public: Registry) -> bool:
        rules = ecosystem_of(pin.type).registries
        is_chosen = asked.url != public.url or self._registries.is_given(pin.type)
        if is_chosen and not rules.names_registry(pin):
            # An address that is only a download's may be one that the registry itself gives.
            return False
        if pin.type not in self._used:
            self._used[pin.type] = LockedRegistries(rules, [it for it in self._pins if it.type == pin.type], public.url)
        return self._used[pin.type].is_foreign(locked, asked.url, is_chosen=is_chosen)


def _unknown(who_takes: str, address: str, asked: Registry, remedy: str) -> UnknownRegistry:
    return UnknownRegistry(
        f"{who_takes} it from {without_secrets(address)}, which no setting in force names, and a name that may be "
        f"private is not sent to {asked.url}: {remedy}"
    )
