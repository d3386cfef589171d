"""From npm's own settings to the keys with which a source reaches the same registries."""

import base64
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from listwatch.ecosystems.npm.npmrc import NpmConfig, expand, read_npm_config
from listwatch.extract.base import RegistryAccess
from listwatch.extract.sites.npm.options import clean_registry, default_registry, parse_package
from listwatch.text.urls import clean_url

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\??\}")


def access_from_npmrc(keys: dict[str, Any], project: Path | None) -> RegistryAccess:
    """`keys` with the registry, if they lack it, and with the scopes and credentials. Raises ValueError."""
    config, access = read_npm_config(project), RegistryAccess(dict(keys), {}, {})
    scopes, registry = config.scopes, config.registry
    if packages := keys.get("packages"):
        # A source for one package needs one registry, so a private one's key is `token` even for a scope.
        scopes, registry = {}, scopes.get(parse_package(packages[0]).name.partition("/")[0], registry)
    if "url" not in keys and registry:
        url, login = _address(registry, "registry")
        access.secrets.update(login)
        if url != default_registry():
            access.keys["url"] = url
    url = access.keys.get("url", default_registry())
    if token := config.credential(url, "_authToken"):
        _add_token(access.secrets, access.references, "token", token)
    else:
        access.secrets.update(_login(config, url))
    secrets: dict[str, Any] = {}
    references: dict[str, Any] = {}
    for scope, address in sorted(scopes.items()):
        url = access.keys.setdefault("scopes", {})[scope] = _address(address, f"{scope}:registry")[0]
        if token := config.credential(url, "_authToken"):
            _add_token(secrets, references, scope, token)
    for table, tokens in ((access.secrets, secrets), (access.references, references)):
        if tokens:
            table["scope_tokens"] = tokens
    return access


def _address(text: str, key: str) -> tuple[str, dict[str, str]]:
    """A registry's URL, and apart from it any user and password that it holds."""
    if unset := _REFERENCE.search(text):
        raise ValueError(f"npm's setting `{key}` needs the environment variable {unset[1]}, which is not set")
    try:
        parts = urlsplit(text)
        url = clean_registry(clean_url(parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()))
    except ValueError:
        raise ValueError(f"npm's setting `{key}` is not a valid http(s) URL") from None
    login = {"username": unquote(parts.username or ""), "password": unquote(parts.password or "")}
    return url, login if parts.username else {}


def _add_token(secrets: dict[str, Any], references: dict[str, Any], key: str, written: str) -> None:
    if variable := _REFERENCE.fullmatch(written):
        references[key] = f"${{{variable[1]}}}"
    token = expand(written).strip()
    if token and token.isascii() and token.isprintable() and not _REFERENCE.search(token):
        secrets[key] = SecretStr(token)


def _login(config: NpmConfig, url: str) -> dict[str, str]:
    """The user and password of `_auth`, or of `username` and `_password`. npm keeps them in base64."""
    pair, user, password = (expand(config.credential(url, it) or "") for it in ("_auth", "username", "_password"))
    with suppress(ValueError):
        if pair:
            user, _, password = base64.b64decode(pair).decode().partition(":")
            return {"username": user, "password": password}
        if user and password:
            return {"username": user, "password": base64.b64decode(password).decode()}
    return {}
