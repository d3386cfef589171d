"""The source that reaches a registry: its keys, its credentials, and what a configured source lends it."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import SecretStr

from listwatch.config.loading import Config, source_from_keys
from listwatch.config.source import Source
from listwatch.ecosystems.registries import Login, Registry
from listwatch.errors import UsageError
from listwatch.extract.packages import PackageExtractor
from listwatch.extract.registry import extractor_class, known_types, options_model
from listwatch.fetch.origins import is_loopback
from listwatch.text.urls import host_of

#: Requests a second, and at once. Somebody waits for the answer, and it takes fewer requests than an installation.
_RATE = 50
_AT_ONCE = 8


class SourceKeys(NamedTuple):
    """The keys of a source, with its secrets apart."""

    keys: dict[str, Any]
    #: The keys that hold secrets, with their values. They are never written out.
    secrets: dict[str, Any]
    #: Those of the secrets that come from the environment, as "${NAME}", which may be written.
    references: dict[str, Any]
    #: The registries that the keys name.
    registries: tuple[Registry, ...] = ()

    def source(self, config: Config, name: str) -> Source:
        source = make_source(config, name, self.keys)
        if not all(it.is_trusted for it in self.registries):
            # What [defaults] sends to every source is meant for hosts that the user chose.
            source = replace(source, headers={}, username=None, password=None)
        return _with_secrets(source, self.secrets)


def make_source(config: Config, name: str, keys: dict[str, Any]) -> Source:
    return source_from_keys(name, keys, config.settings, options_model, known_types())


def package_type(source_type: str) -> type[PackageExtractor] | None:
    """None unless there is such a type and it reads packages. An ecosystem's own type has the name of its purl type."""
    found = extractor_class(source_type) if source_type in known_types() else None
    return found if found and issubclass(found, PackageExtractor) else None


def public_registry(purl_type: str) -> str:
    """Empty if the type has none."""
    extractor = package_type(purl_type)
    return extractor.public_registry() if extractor else ""


def package_sources(config: Config, source_type: str) -> list[tuple[Source, PackageExtractor]]:
    """The enabled sources of a type that ask a registry for packages by name, in the order of their names."""
    if (extractor := package_type(source_type)) is None:
        return []
    sources = (it for _, it in sorted(config.sources.items()) if it.type == source_type and it.enabled)
    return [(it, extractor(it.options)) for it in sources if reads_registry(it)]


def reads_registry(source: Source) -> bool:
    """Whether the source looks packages up by name. A type with a key for its registry may also start at a `url`."""
    extractor = package_type(source.type)
    return extractor is not None and (extractor.registry_key == "url" or not getattr(source.options, "url", None))


def askable(registry: Registry) -> Registry:
    """Raises UsageError if the registry cannot be asked."""
    if registry.problem:
        raise UsageError(registry.problem)
    return registry


def source_at(config: Config, extractor: type[PackageExtractor], registry: Registry, keys: Mapping[str, Any]) -> Source:
    """A source with these keys, and no filter, that reaches the registry as a configured source of it would."""
    keys = {**keys, extractor.registry_key: askable(registry).url}
    secrets = secrets_of(registry.login)
    source = SourceKeys(keys, secrets, {}, (registry,)).source(config, "registry")
    address = extractor(source.options).registry_of("")
    for template, reader in package_sources(config, keys["type"]):
        if reader.registry_of("") == address:
            options = make_source(config, "registry", keys | reader.registry_keys()).options
            source = _with_secrets(replace(template, name="registry", options=options, file=None), secrets)
            break
        if address in reader.origins():
            # It is the registry of one of the template's scopes.
            credentials = reader.credentials(address)
            headers = credentials.headers if credentials else {}
            source = replace(source, headers={**source.headers, **headers}, ca_file=template.ca_file)
    if source.rate is None and not is_loopback(host_of(registry.url) or ""):
        source = replace(source, rate=_RATE)
    # A filter in [defaults] is meant for what is watched, and here it would hide files.
    return replace(source, include=(), exclude=(), ignore_fields=(), concurrency=max(source.concurrency, _AT_ONCE))


def source_keys(keys: dict[str, Any], registry: Registry, scopes: Mapping[str, Registry]) -> SourceKeys:
    """`keys` with the credentials of their registry, and with each scope that has a registry of its own."""
    found = SourceKeys(dict(keys), secrets_of(registry.login), {}, (registry, *scopes.values()))
    if registry.login and registry.login.reference:
        found.references["token"] = registry.login.reference
    for scope, own in scopes.items():
        found.keys.setdefault("scopes", {})[scope] = askable(own).url
        if own.login and own.login.reference:
            found.references.setdefault("scope_tokens", {})[scope] = own.login.reference
        if token := own.login and _scope_token(own.login):
            found.secrets.setdefault("scope_tokens", {})[scope] = SecretStr(token)
    return found


def _scope_token(login: Login) -> str:
    if login.username or login.password:
        return "Basic " + base64.b64encode(f"{login.username}:{login.password}".encode()).decode()
    return login.token


def secrets_of(login: Login | None) -> dict[str, Any]:
    if login and login.token:
        return {"token": SecretStr(login.token)}
    if login and (login.username or login.password):
        return {"username": login.username, "password": login.password}
    return {}


def _with_secrets(source: Source, secrets: Mapping[str, Any]) -> Source:
    """Some of the secrets are keys of the source's type, and the others keys that every source has."""
    own = {key: value for key, value in secrets.items() if key in type(source.options).model_fields}
    common = {key: value for key, value in secrets.items() if key not in own}
    if token := common.pop("token", None):
        common["headers"] = {**source.headers, "Authorization": f"Bearer {token.get_secret_value()}"}
    return replace(source, options=source.options.model_copy(update=own), **common)
