"""npm's registries: which one has a package, the credentials for it, and the forms of its addresses."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from urllib.parse import unquote

from listwatch.ecosystems.manifest import Pin, without_secrets
from listwatch.ecosystems.npm.registries.settings import VARIABLE, Setting, expand, read_settings
from listwatch.ecosystems.registries import (
    TRUST_ADVICE,
    Checkout,
    InstallerSettings,
    Login,
    Registry,
    RegistryRules,
    host_of_download,
    is_on_public_host,
)

_SCOPE_KEY = re.compile(r"(@[^:/\s]+):(?:registry|_authToken|_ident)")
_NAMED_KEY = re.compile(r"([\w.-]+:)named")
_CREDENTIALS = ("_authToken", "_auth", "_ident", "username", "_password")
_Settings = dict[str, list[Setting]]


@cache
def default_registry() -> str:
    """The default repository of pkg:npm."""
    from packageurl.validate import DEFINITIONS_BY_TYPE

    return f"{DEFINITIONS_BY_TYPE['npm'].default_repository_url.rstrip('/')}/"


class NpmRegistries(RegistryRules):
    routes_overrule_lock = True

    def read_settings(self, project: Checkout | None, *, has_default: bool = False) -> InstallerSettings:
        settings = read_settings(project)
        default = self._registry(settings, "registry", (":", "*:"))
        found = InstallerSettings(log_in=partial(_log_in_at, settings, default))
        found.default = None if has_default else default
        # pnpm knows the public registry by this name without being told.
        found.named["npmjs:"] = found.log_in(Registry(default_registry()))
        for key in sorted(settings):
            if scope := _SCOPE_KEY.fullmatch(key):
                own = f"{scope[1]}:registry" if f"{scope[1]}:registry" in settings else "registry"
                # A scope may have credentials of its own at the default registry.
                if own != "registry" or not has_default:
                    found.routes[scope[1]] = self._registry(settings, own, (f"{scope[1]}:", "*:"))
            elif named := _NAMED_KEY.fullmatch(key):
                found.named[named[1]] = self._registry(settings, key, ())
        return found

    def route_of(self, name: str) -> str:
        return name.partition("/")[0]

    def locked_registry(self, pin: Pin) -> str | None:
        url = next((file.url for file in pin.files if file.url), None)
        if pin.index or url is None:
            return pin.index
        if self.is_public_download(url):
            return default_registry()
        # A registry may serve its tarballs at any address, and then only the host tells.
        return _registry_of(url, pin.name) or host_of_download(url)

    def names_registry(self, pin: Pin) -> bool:
        return pin.index is not None or any(_registry_of(file.url or "", pin.name) for file in pin.files)

    def is_public_download(self, url: str) -> bool:
        return is_on_public_host(url, "npm", "x/-/x-1.0.0.tgz")

    def usual_download(self, registry: str, pin: Pin) -> str:
        return f"{registry}{pin.name}/-/{pin.name.rpartition('/')[2]}-{pin.version}.tgz"

    def _registry(self, settings: _Settings, key: str, owners: tuple[str, ...]) -> Registry:
        """The one that a key names, or else the public one."""
        if key not in settings:
            return _log_in(settings, owners, Registry(default_registry()))
        setting = settings[key][0]
        what, written = f"npm's setting `{key}`", without_secrets(setting.text)
        if setting.is_contested:
            both = " or ".join(without_secrets(it.text) for it in settings[key][:2])
            return Registry(both, problem=f"two of the project's files give {what} different values: keep one")
        if not setting.is_usable:
            return Registry(written, problem=f"{what} uses a variable, which a checkout may not: {TRUST_ADVICE}")
        address = expand(setting.text)
        if unset := VARIABLE.search(address):
            return Registry(written, problem=f"{what} needs the environment variable {unset[1]}, which is not set")
        registry = Registry.at(address, what, is_trusted=setting.is_trusted)
        return _log_in(settings, owners, registry, setting.origin)


def _registry_of(url: str, name: str) -> str | None:
    """The registry in a tarball's address, if that has one of the usual forms."""
    address = unquote(url)
    marks = (f"/{name}/-/", f"/download/{name}/", f"/{name}/download/")
    return next((address.partition(mark)[0] + "/" for mark in marks if mark in address and "://" in address), None)


def _log_in_at(settings: _Settings, default: Registry, registry: Registry) -> Registry:
    """The default registry keeps its credentials when the user gives its address too."""
    registry = _log_in(settings, (), registry)
    return registry.with_login(default.login) if registry.url == default.url else registry


def _log_in(settings: _Settings, owners: tuple[str, ...], registry: Registry, origin: str = "") -> Registry:
    """The registry with its credentials. `owners` start the keys of those that are tied to no address.

    Such a credential goes wherever the registry is said to be, so one file must have both, or both must be trusted.
    """
    is_withheld = False
    for owner in (*owners[:1], *_address_keys(registry.url), *owners[1:]):
        usable = {}
        for name in _CREDENTIALS:
            for setting in settings.get(owner + name, ()):
                is_tied = owner.startswith("//") or setting.origin == origin
                if setting.is_usable and (is_tied or (setting.is_trusted and registry.is_trusted)):
                    usable[name] = setting.text
                    break
                is_withheld = True
        if login := _login(usable):
            return registry.with_login(login)
    return replace(registry, lacks_login=is_withheld)


def _address_keys(url: str) -> Iterator[str]:
    """npm takes the credentials whose address is the longest start of the URL."""
    address = url.partition("://")[2].rstrip("/")
    while address:
        yield f"//{address}/:"
        yield f"//{address}:"
        address = address.rpartition("/")[0]


def _login(written: dict[str, str]) -> Login | None:
    token, pair, ident, user, password = (expand(written.get(name, "")).strip() for name in _CREDENTIALS)
    variable = VARIABLE.fullmatch(written.get("_authToken", ""))
    if token:
        is_set = token.isascii() and token.isprintable() and not VARIABLE.search(token)
        return Login(token if is_set else "", reference=f"${{{variable[1]}}}" if variable else "")
    with suppress(ValueError):
        if pair or ident:
            # Yarn takes the pair as it is, or in base64 as npm does.
            plain = ident if ":" in ident else base64.b64decode(pair or ident).decode()
            user, _, password = plain.partition(":")
            return None if VARIABLE.search(plain) else Login(username=user, password=password)
        if user and password:
            return Login(username=user, password=base64.b64decode(password).decode())
    return None
