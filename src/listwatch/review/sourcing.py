"""Which registry each package of a lock comes from: the one to ask about it, and whether the base had another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Pin, without_secrets
from listwatch.ecosystems.registries import Checkout, InstallerSettings, Registry, is_same_registry
from listwatch.errors import PageError, UsageError
from listwatch.model.alert import Reason
from listwatch.registry.choosing import Registries
from listwatch.registry.client import RegistryClient, RegistryPackage
from listwatch.registry.locked import LockRoutes, UnknownRegistry
from listwatch.registry.pool import NoSuchPackage, RegistryPool
from listwatch.registry.private import private_indexes
from listwatch.registry.sources import package_type
from listwatch.review.changes import LockChange
from listwatch.text.purl import Purl
from listwatch.text.strings import quote


class PackageFinder(Protocol):
    """How a review reaches registries. Both methods raise PageError."""

    async def find(self, change: LockChange) -> RegistryPackage:
        """The package, with the artefacts of the change's versions."""

    async def client_for(self, dependency: Purl, dependent: LockChange) -> RegistryClient:
        """The registry of a package that a changed release depends on."""


class OneRegistry:
    """Asks a watched source's own registry about everything."""

    def __init__(self, client: RegistryClient) -> None:
        self._client = client

    async def find(self, change: LockChange) -> RegistryPackage:
        if package := await self._client.package(change.purl.name, change.versions):
            return package
        raise NoSuchPackage(f"{self._client.registry_of(change.purl.name)} does not have the package")

    async def client_for(self, dependency: Purl, dependent: LockChange) -> RegistryClient:
        return self._client


class OwnRegistries:
    """Asks about each package at the registry that the settings and the lock give it."""

    def __init__(
        self,
        registries: Registries,
        pool: RegistryPool,
        base: Sequence[Pin],
        new: Sequence[Pin],
        origins: tuple["Origins", "Origins"],
        skips: Callable[[Purl], bool],
    ) -> None:
        """`origins` are those of the base, and of the change."""
        self._routes = LockRoutes(registries, [*base, *new])
        self._registries = registries
        self._pool = pool
        self._origins = origins
        self._skips = skips
        self._locked = {(pin.type, pin.name): pin for pin in new}
        self._found_at: dict[Purl, Registry] = {}

    async def find(self, change: LockChange) -> RegistryPackage:
        pin = next(pin for pin in change.pins if not pin.origin)
        registry, package = await self._pool.find(self._choose(pin, change.before), pin.purl, change.versions)
        self._found_at[pin.purl.project] = registry
        return package

    async def client_for(self, dependency: Purl, dependent: LockChange) -> RegistryClient:
        if self._skips(dependency):
            raise PageError("it is skipped")
        pin = self._locked.get((dependency.type, dependency.name))
        if pin and pin.origin:
            raise PageError("the lock does not take it from a registry")
        if dependency in self._found_at:
            return await self._pool.client_at(self._found_at[dependency], dependency)
        # What the lock lacks may be as private as the package that needs it.
        candidates = self._choose(pin or replace(dependent.pins[0], name=dependency.name, files=()), ())
        registry = candidates[0] if len(candidates) == 1 else (await self._pool.find(candidates, dependency))[0]
        return await self._pool.client_at(registry, dependency)

    def would_ask(self, change: LockChange) -> list[Registry]:
        try:
            return self._choose(next(pin for pin in change.pins if not pin.origin), change.before)
        except UnknownRegistry:
            return []

    def kept_from(self, change: LockChange) -> list[Registry]:
        """The extra indexes that are not asked about the package, since it is skipped and they may be public."""
        pin = next(pin for pin in change.pins if not pin.origin)
        if not self._skips(pin.purl) or ecosystem_of(pin.type).registries.locked_registry(pin):
            return []
        indexes, origin = self.would_ask(change), self._origins[0].of(pin)
        is_users_default = origin and origin.is_trusted and not self._registries.settings(pin.type).falls_back_to_public
        private = private_indexes(indexes, self._registries.public(pin.type), origin if is_users_default else None)
        return [it for it in indexes[:-1] if it not in private]

    async def passing_an_extra_index(self, change: LockChange) -> list[Reason]:
        """A reason if an extra index has the package and not the release, which another index would then supply.

        Anybody may have published that one. It is no news if the base's version came from there too, but the last index
        is not asked that about a skipped package, whose name may be private. Raises PageError.
        """
        pin = next(pin for pin in change.pins if not pin.origin)
        if len(indexes := self.would_ask(change)) < 2 or ecosystem_of(pin.type).registries.locked_registry(pin):
            return []
        last, unasked = indexes[-1], self.kept_from(change)
        if not (extras := [it for it in indexes[:-1] if it not in unasked]):
            return []
        try:
            holder, package = await self._pool.find(extras, pin.purl)
        except NoSuchPackage:
            return []
        earlier = [it.purl for it in change.before if _is_downloaded(it)]
        if package.artefacts_of(pin.purl):
            return await self._between_extras(extras, earlier, holder) if len(extras) > 1 else []
        if not self._skips(pin.purl):
            for release in earlier:
                if not await self._holder_of(extras, release) and await self._holder_of([last], release):
                    return []
        text = f"{quote(holder.url)} has the package and not this version, so it would come from {quote(last.url)}"
        return [Reason("registry-changed", "high", text, None, "registry", last.url)]

    async def _between_extras(
        self, extras: Sequence[Registry], earlier: Sequence[Purl], holder: Registry
    ) -> list[Reason]:
        """A reason if the base's versions are found at another of the extra indexes than `holder`."""
        before = [found for release in earlier if (found := await self._holder_of(extras, release))]
        if not before or holder in before:
            return []
        text = f"it now comes from {quote(holder.url)}, and in the base from {quote(before[0].url)}"
        return [Reason("registry-changed", "high", text, None, "registry", holder.url)]

    async def _holder_of(self, registries: Sequence[Registry], release: Purl) -> Registry | None:
        """The first of the registries that has the release."""
        try:
            registry, package = await self._pool.find(registries, release)
        except NoSuchPackage:
            return None
        return registry if package.artefacts_of(release) else None

    def _choose(self, pin: Pin, before: Sequence[Pin]) -> list[Registry]:
        base, new = self._origins
        earlier = [origin.url for it in before if _is_downloaded(it) and (origin := base.of(it))]
        # A package that comes with a new extra index may well be that index's.
        added = next(iter(_without(new.extras_for(pin), base.extras_for(pin))), None)
        return self._routes.registries_for(pin, routed=new.routed(pin) or added, earlier=earlier)


class Origins:
    """Where one side of a change takes its packages from, by its lock and its project's settings."""

    def __init__(self, registries: Registries | None = None, project: Checkout | None = None) -> None:
        """Without `registries`, only what the lock itself says is known."""
        self._registries = registries
        # Nothing is sent on these settings' word, and what they say is printed, so no variable is filled in.
        self._project = project and replace(project, is_trusted=False)
        self._settings: dict[str, InstallerSettings] = {}

    def of(self, pin: Pin) -> Registry | None:
        """It `is_trusted` if the user's own default decides, and neither the lock nor the project."""
        rules = ecosystem_of(pin.type).registries
        locked = rules.locked_registry(pin)
        if locked and "://" in locked:
            return Registry(without_secrets(locked), is_trusted=False)
        if self._registries is None or package_type(pin.type) is None:
            return Registry(locked, is_trusted=False) if locked else None
        settings = self._settings_of(pin.type, self._registries)
        if locked:
            return Registry(settings.named[locked].url if locked in settings.named else locked, is_trusted=False)
        if settings.is_public_unless_locked:
            return Registry(self._registries.public(pin.type).url, is_trusted=False)
        if routed := settings.routes.get(rules.route_of(pin.name)):
            return Registry(routed.url, is_trusted=False)
        if settings.default and (settings.default.problem or not settings.default.is_trusted):
            return Registry(settings.default.url, is_trusted=False)
        given = self._registries.settings(pin.type).default if self._registries.is_given(pin.type) else None
        return Registry((given or settings.default or self._registries.public(pin.type)).url)

    def routed(self, pin: Pin) -> str | None:
        """Where the project's settings send a package, unless that is their default and the user gave another."""
        if self._registries is None or package_type(pin.type) is None:
            return None
        settings = self._settings_of(pin.type, self._registries)
        registry = settings.routes.get(ecosystem_of(pin.type).registries.route_of(pin.name))
        # A default that needs a variable is not known here, and may be the very one that is asked.
        is_overruled = self._registries.is_given(pin.type) or settings.is_public_unless_locked
        if registry is None and settings.default and not (is_overruled or settings.default.problem):
            registry = settings.default
        return registry.url if registry and (registry.problem or not registry.is_trusted) else None

    def extras_for(self, pin: Pin) -> list[str]:
        """The indexes in which an installer looks for a package beside the default one."""
        if self._registries is None or package_type(pin.type) is None or not _is_downloaded(pin):
            return []
        rules, settings = ecosystem_of(pin.type).registries, self._settings_of(pin.type, self._registries)
        if rules.locked_registry(pin) or rules.route_of(pin.name) in settings.routes:
            return []
        return [registry.url for registry in settings.extras]

    def public(self, purl_type: str) -> str:
        return self._registries.public(purl_type).url if self._registries and package_type(purl_type) else ""

    def known(self, purl_type: str) -> set[str]:
        """The addresses of all registries that the settings name."""
        return {it.url for it in self._settings_of(purl_type, self._registries).known} if self._registries else set()

    def _settings_of(self, purl_type: str, registries: Registries) -> InstallerSettings:
        if purl_type not in self._settings:
            try:
                self._settings[purl_type] = ecosystem_of(purl_type).registries.read_settings(self._project)
            except ValueError as error:
                raise UsageError(str(error)) from None
        return self._settings[purl_type]


def registry_changes(change: LockChange, base: Origins, new: Origins) -> Iterator[Reason]:
    """A reason for each registry from which the change takes a package that the base took from another."""
    earlier = [origin for pin in change.before if _is_downloaded(pin) and (origin := base.of(pin))]
    if not earlier:
        return
    public = base.public(change.purl.type)
    extras = [address for pin in change.before for address in base.extras_for(pin)]
    for pin in filter(_is_downloaded, change.pins):
        if (origin := new.of(pin)) is None:
            continue
        if not any(_is_same_origin(it, origin, public) for it in earlier):
            text = f"it now comes from {quote(origin.url)}, and in the base from {quote(earlier[0].url)}"
        elif dropped := _without(extras, [origin.url, *new.extras_for(pin)]):
            text = f"it now comes from {quote(origin.url)}, and in the base it may have come from {quote(dropped[0])}"
        else:
            continue
        yield Reason("registry-changed", "high", text, None, "registry", origin.url)


def left_the_registry(change: LockChange) -> Iterator[Reason]:
    """For a skipped package, of which `lock-mismatch` says nothing."""
    if any(map(_is_downloaded, change.before)):
        for origin in {pin.origin for pin in change.pins if pin.origin} - {pin.origin for pin in change.before}:
            shown = without_secrets(origin)
            text = f"it now comes from {quote(shown)}, and in the base from a registry"
            yield Reason("registry-changed", "high", text, None, "registry", shown)


def _is_downloaded(pin: Pin) -> bool:
    return not (pin.origin or pin.bundled_in)


def _without(addresses: Sequence[str], others: Sequence[str]) -> list[str]:
    return [address for address in addresses if not any(is_same_registry(address, it) for it in others)]


def _is_same_origin(before: Registry, after: Registry, public: str) -> bool:
    """The user's own default is taken for a mirror of the public registry: the change has no say in it."""
    pairs = ((before, after), (after, before))
    is_mirrored = any(one.is_trusted and is_same_registry(other.url, public) for one, other in pairs)
    return is_mirrored or is_same_registry(before.url, after.url)
