"""Choosing the registry that is asked for a package, so that a private name never goes to the public one."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Literal

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.registries import Checkout, InstallerSettings, Registry, is_same_registry
from listwatch.errors import UsageError
from listwatch.extract.packages import PackageExtractor
from listwatch.registry.sources import (
    SourceKeys,
    askable,
    package_sources,
    package_type,
    public_registry,
    source_at,
    source_keys,
)
from listwatch.text.purl import Purl

#: Where the configured sources rank beside the installer's settings. With "matching", a source is used only for the
#: credentials and limits of a registry that was chosen otherwise.
SourceRank = Literal["first", "last", "matching"]
_GIVEN = "the registry's address"


class Registries:
    """The registries that a command may ask. Its methods raise UsageError for settings that cannot be used.

    `given` has the user's options by `RegistryRules.option`. Each replaces the default registry of its ecosystems.
    """

    def __init__(
        self,
        config: Config,
        given: Mapping[str, str | None] | None = None,
        project: Checkout | None = None,
        *,
        sources: SourceRank = "last",
    ) -> None:
        self.config = config
        self._given = given or {}
        self._project = project
        self._rank = sources
        self._settings: dict[str, InstallerSettings] = {}
        self._public: dict[str, Registry] = {}
        #: By type, each configured source with the names that it reads.
        self._readers: dict[str, list[tuple[PackageExtractor, set[str]]]] = {}

    def source_at(self, registry: Registry, releases: Sequence[Purl], keys: Mapping[str, Any] | None = None) -> Source:
        """A source of releases of one type, which reaches `registry` as a configured source of it would."""
        extractor = _extractor_of(purl_type := releases[0].type)
        own = {"type": purl_type, **extractor.keys_for_releases(releases), **(keys or {})}
        return source_at(self.config, extractor, registry, own)

    def complete(self, keys: dict[str, Any]) -> SourceKeys:
        """The keys of a new source, with the registries and credentials that the installer has for its packages."""
        extractor = package_type(keys["type"])
        if extractor is None:
            return SourceKeys(keys, {}, {})
        if keys["type"] != extractor.purl_type:
            # The installer's settings say nothing of a service that only describes its packages.
            if not self.is_given(extractor.purl_type):
                return SourceKeys(keys, {}, {})
            service = askable(self.service_for(extractor, keys["type"], Purl(extractor.purl_type, "")))
            return source_keys(keys | {extractor.registry_key: service.url}, service, {})
        settings, keys = self.settings(extractor.purl_type), dict(keys)
        named = [extractor.parse_wanted(it).name for it in keys.get(extractor.packages_key, ())]
        route = named and settings.routes.get(ecosystem_of(extractor.purl_type).registries.route_of(named[0]))
        if extractor.registry_key in keys and not self.is_given(extractor.purl_type):
            registry = settings.log_in(Registry.at(keys[extractor.registry_key], _GIVEN))
        elif route and not self.is_given(extractor.purl_type):
            registry = route
        else:
            registry = settings.default or self.public(extractor.purl_type)
        if askable(registry).url != extractor.public_registry() or self.is_given(extractor.purl_type):
            keys[extractor.registry_key] = registry.url
        # A source for one package needs one registry.
        has_scopes = not named and "scopes" in extractor.Options.model_fields
        return source_keys(keys, registry, settings.routes if has_scopes else {})

    def registries_for(self, purl: Purl, locked: str | None = None) -> list[Registry]:
        """Where to look for a package, in turn. `locked` is the registry that a lock names for it.

        A lock chooses only among the registries that the settings know: any other address in it is never asked.
        """
        settings = self.settings(purl.type)
        if locked and "://" not in locked:
            problem = f"the lock takes it from the registry named {locked[:80]!r}, which the settings do not have"
            return [settings.named.get(locked) or Registry(locked, problem=problem)]
        if self._rank != "first" or self.is_given(purl.type):
            return self._by_settings(purl, locked)
        configured = self._configured(purl.type, purl)
        return [*self._whole_indexes(purl), *([configured] if configured else self._by_settings(purl, locked))]

    def _by_settings(self, purl: Purl, locked: str | None) -> list[Registry]:
        settings, rules = self.settings(purl.type), ecosystem_of(purl.type).registries
        is_public = locked is not None and is_same_registry(locked, self.public(purl.type).url)
        routed = settings.routes.get(rules.route_of(purl.name))
        if routed and (locked is None or rules.routes_overrule_lock):
            return [routed]
        if locked and not is_public and (known := self._known_at(purl.type, locked)):
            return [known]
        if locked:
            return self._defaults(purl)
        fallback = [self.public(purl.type)] if settings.falls_back_to_public else []
        return [*settings.extras, *self._defaults(purl), *fallback]

    def service_for(self, extractor: type[PackageExtractor], source_type: str, purl: Purl) -> Registry:
        """The address for a type that only describes a registry's packages, of which no installer knows."""
        given = self._given.get(ecosystem_of(extractor.purl_type).registries.option)
        if given is not None:
            return Registry.at(given, _GIVEN)
        return self._configured(source_type, purl) or self._unless_private(Registry(extractor.public_registry()))

    def public(self, purl_type: str) -> Registry:
        """The public registry, with any credentials that the user has for it."""
        if purl_type not in self._public:
            url = public_registry(purl_type)
            lacking = Registry("", problem=f"no registry is known for the type {purl_type}: give --registry")
            self._public[purl_type] = self.settings(purl_type).log_in(Registry(url)) if url else lacking
        return self._public[purl_type]

    def settings(self, purl_type: str) -> InstallerSettings:
        """The installer's settings, with the given registry as their default."""
        if purl_type not in self._settings:
            rules = ecosystem_of(purl_type).registries
            given = self._given.get(rules.option)
            try:
                settings = rules.read_settings(self._project, has_default=given is not None)
            except ValueError as error:
                raise UsageError(str(error)) from None
            if given is not None:
                settings.default = settings.log_in(askable(Registry.at(given, _GIVEN)))
            self._settings[purl_type] = settings
        return self._settings[purl_type]

    def is_given(self, purl_type: str) -> bool:
        return self._given.get(ecosystem_of(purl_type).registries.option) is not None

    def _known_at(self, purl_type: str, address: str) -> Registry | None:
        """The registry at an address, if the settings or a configured source name it."""
        known = self.settings(purl_type).known
        known += [Registry(url) for _, reader in package_sources(self.config, purl_type) for url in reader.origins()]
        alike = [it for it in known if is_same_registry(it.url, address)]
        return next((it for it in alike if it.url == Registry.at(address, "").url), alike[0] if alike else None)

    def _defaults(self, purl: Purl) -> list[Registry]:
        default, public = self.settings(purl.type).default, self.public(purl.type)
        if default and (default.url != public.url or self.is_given(purl.type)):
            return [default]
        if self._rank == "matching":
            return [default or public]
        last = self._configured(purl.type, purl) or self._unless_private(default or public)
        return [*self._whole_indexes(purl), last] if self._rank == "last" else [last]

    def _unless_private(self, public: Registry) -> Registry:
        """A source that cannot be read may name a private registry, and the package may be one of its."""
        if faulty := [*self.config.broken, *self.config.unusable]:
            problem = f"the source {faulty[0]} cannot be used (see `listwatch check`)"
            return Registry("", problem=f"{problem}: mend it, or give --index-url or --registry")
        return public

    def _configured(self, source_type: str, purl: Purl) -> Registry | None:
        """The registry of the source that claims the package, else of the first that is no whole index."""
        others = (reader for reader, _ in self._readers_of(source_type) if not reader.globs)
        reader = self._claimant(source_type, purl) or next(others, None)
        return Registry(reader.registry_of(purl.name)) if reader else None

    def _whole_indexes(self, purl: Purl) -> list[Registry]:
        """The private registries that sources list by a glob. Only they can tell whether a name is one of theirs."""
        if self._claimant(purl.type, purl):
            return []
        urls = dict.fromkeys(reader.registry_of(purl.name) for reader, _ in self._readers_of(purl.type) if reader.globs)
        return [Registry(url) for url in urls if url != self.public(purl.type).url]

    def _claimant(self, source_type: str, purl: Purl) -> PackageExtractor | None:
        """The source that names the package, else one with a glob for it that is more than a star."""
        sources = self._readers_of(source_type)
        naming = (reader for reader, names in sources if reader.normalise(purl.name) in names)
        fitting = (reader for reader, _ in sources if reader.fits_narrow_glob(purl.name))
        return next(chain(naming, fitting), None)

    def _readers_of(self, source_type: str) -> list[tuple[PackageExtractor, set[str]]]:
        if source_type not in self._readers:
            readers = (reader for _, reader in package_sources(self.config, source_type))
            self._readers[source_type] = [(reader, reader.package_names()) for reader in readers]
        return self._readers[source_type]


def _extractor_of(purl_type: str) -> type[PackageExtractor]:
    if (extractor := package_type(purl_type)) is None:
        raise UsageError(f"packages of the type {purl_type} are not read")
    return extractor
