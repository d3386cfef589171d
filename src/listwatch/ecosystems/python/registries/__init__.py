"""Python's indexes: those that pip, uv, Poetry, PDM and Pipenv are set to, and the credentials for each."""

import netrc
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from listwatch.ecosystems.formats import format_of, read_file
from listwatch.ecosystems.manifest import Manifest, Pin, list_at, table_at, text_at, text_or_empty, without_secrets
from listwatch.ecosystems.python.locks import locked_index
from listwatch.ecosystems.python.registries.pip_config import pip_setting
from listwatch.ecosystems.registries import (
    TRUST_ADVICE,
    Checkout,
    InstallerSettings,
    Login,
    Registry,
    RegistryRules,
    config_home,
    home,
    host_of_download,
    is_on_public_host,
    unreadable_settings,
)
from listwatch.text.purl import normalise_project
from listwatch.text.toml import parse_toml
from listwatch.text.urls import host_of

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_POETRY_MARK = re.compile(r"^content-hash = ", re.MULTILINE)


@cache
def default_index() -> str:
    """The simple index of the default repository of pkg:pypi."""
    from packageurl.validate import DEFINITIONS_BY_TYPE

    return f"{DEFINITIONS_BY_TYPE['pypi'].default_repository_url.rstrip('/')}/simple/"


class PythonRegistries(RegistryRules):
    option = "index_url"

    def read_settings(self, project: Checkout | None, *, has_default: bool = False) -> InstallerSettings:
        indexes = _Indexes()
        lock_text = project.read(project.lock) if project and project.lock else ""
        if project and project.lock and format_of(project.lock, lock_text) is None:
            indexes.add_requirements(project, project.lock)
        indexes.add_environment()
        if project:
            indexes.add_project(project)
        user_file = config_home() / "uv" / "uv.toml"
        indexes.add_uv(_tables(user_file, text_or_empty(user_file)), is_trusted=not (project and project.is_home))

        known = indexes.defaults + indexes.others
        found = InstallerSettings(log_in=lambda registry: _log_in(registry, known))
        if not has_default:
            found.default = next(map(found.log_in, indexes.defaults), None)
        for registry in indexes.others if has_default else known:
            found.named.setdefault(registry.url, found.log_in(registry))
        found.named |= {name: found.log_in(registry) for name, registry in indexes.by_variable.items()}
        # Poetry's lock names every index but the public one.
        found.is_public_unless_locked = bool(_POETRY_MARK.search(lock_text))
        if not found.is_public_unless_locked:
            found.extras = list(map(found.log_in, indexes.extras))
            has_own_default = found.default is not None and found.default.url != default_index()
            found.falls_back_to_public = has_own_default and indexes.has_public_extra
            found.routes = {name: found.log_in(registry) for name, registry in indexes.routes.items()}
        return found

    def locked_registry(self, pin: Pin) -> str | None:
        if pin.index:
            return pin.index if "://" in pin.index or pin.index.endswith(":") else f"file://{pin.index}"
        url = next((file.url for file in pin.files if file.url), None)
        if url is None:
            return None
        return default_index() if self.is_public_download(url) else host_of_download(url)

    def names_registry(self, pin: Pin) -> bool:
        return pin.index is not None

    def is_public_download(self, url: str) -> bool:
        return is_on_public_host(url, "pypi", "packages/ab/cd/ef/x-1.0-py3-none-any.whl")


class _Indexes:
    """Collects the indexes that the settings name, the strongest first."""

    def __init__(self) -> None:
        #: Those that take the public index's place, and all the rest.
        self.defaults: list[Registry] = []
        self.others: list[Registry] = []
        #: Of the rest, those that are searched for any package, and those that a project ties a package to.
        self.extras: list[Registry] = []
        self.routes: dict[str, Registry] = {}
        #: Whether the public index is named as one that is searched for any package.
        self.has_public_extra = False
        #: Those whose address holds a variable, under the name that a lock has for each.
        self.by_variable: dict[str, Registry] = {}

    def add_requirements(self, project: Checkout, path: Path) -> None:
        manifest = read_file(path, "pypi", "", Manifest(admits=lambda file: bool(project.read(file))))
        for option, address in manifest.index_options:
            registry = _index(address, f"{option} in {path.name}", is_trusted=project.is_trusted)
            if not (project.is_trusted or project.is_base or registry.url == default_index()):
                why = f"only {path.name} names the index {without_secrets(address)}, and no address in it is fetched"
                registry = replace(registry, problem=f"{why}: give --index-url, or {TRUST_ADVICE}")
            if option == "--index-url":
                self.defaults.insert(0, registry)
            else:
                self._add_extra(registry)

    def add_environment(self) -> None:
        if address := pip_setting("index-url"):
            what = "PIP_INDEX_URL" if os.environ.get("PIP_INDEX_URL") else "pip's `index-url`"
            self.defaults.append(_index(address, what))
        for address in pip_setting("extra-index-url").split():
            self._add_extra(_index(address, "pip's `extra-index-url`"))
        for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"):
            for value in os.environ.get(variable, "").split():
                name, address = value.split("=", 1) if re.match(r"[\w.-]+=", value) else ("", value)
                registry = _named(_index(address, variable), _uv_login(name))
                if variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL"):
                    self.defaults.append(registry)
                else:
                    self._add_extra(registry)

    def add_project(self, project: Checkout) -> None:
        """The nearest project's settings, and those of the workspace that it may lie in."""
        for folder in project.folders:
            tool = table_at(_tables(folder / "pyproject.toml", project.read(folder / "pyproject.toml")), "tool")
            own = _tables(folder / "uv.toml", project.read(folder / "uv.toml"))
            by_name = self.add_uv(table_at(tool, "uv"), is_trusted=project.is_trusted)
            by_name |= self.add_uv(own, is_trusted=project.is_trusted)
            by_name |= self._add_sources(table_at(tool, "poetry"), is_trusted=project.is_trusted)
            by_name |= self._add_sources(table_at(tool, "pdm"), is_trusted=project.is_trusted)
            by_name |= self._add_sources(
                _tables(folder / "Pipfile", project.read(folder / "Pipfile")), is_trusted=project.is_trusted
            )
            for name, index in _tied_packages(tool):
                if index in by_name:
                    self.routes.setdefault(normalise_project(name), by_name[index])

    def add_uv(self, table: dict[str, Any], *, is_trusted: bool) -> dict[str, Registry]:
        """Gives the indexes by their names."""
        by_name = {}
        for item in list_at(table, "index"):
            name, address = text_at(item, "name"), text_at(item, "url")
            if "://" not in address or text_at(item, "format") == "flat":
                continue
            registry = by_name[name] = _named(_index(address, "uv's `index`", is_trusted=is_trusted), _uv_login(name))
            if item.get("default") is True:
                self.defaults.append(registry)
            else:
                self._add_extra(registry, is_explicit=item.get("explicit") is True)
        for older in (table, table_at(table, "pip")):
            if address := text_at(older, "index-url"):
                self.defaults.append(_index(address, "uv's `index-url`", is_trusted=is_trusted))
            for address in map(str, list_at(older, "extra-index-url")):
                self._add_extra(_index(address, "uv's `extra-index-url`", is_trusted=is_trusted))
        return by_name

    def _add_sources(self, table: dict[str, Any], *, is_trusted: bool) -> dict[str, Registry]:
        """The `source` tables of Poetry, PDM and Pipenv. Gives the indexes by their names."""
        by_name = {}
        for item in list_at(table, "source"):
            name, address = text_at(item, "name"), text_at(item, "url")
            if "://" in address or _VARIABLE.search(address):
                registry = _index(address, f"the source {name[:80]!r}", is_trusted=is_trusted)
                by_name[name] = _named(registry, _poetry_login(name))
                if locked_index(address) != address:
                    self.by_variable[locked_index(address)] = by_name[name]
                # Nearly every Pipfile lists the public index, for which the user's own default stands in.
                if not _is_public(registry):
                    self._add_extra(by_name[name], is_explicit=text_at(item, "priority") == "explicit")
        return by_name

    def _add_extra(self, registry: Registry, *, is_explicit: bool = False) -> None:
        if _is_public(registry):
            # It is never searched before a private one.
            self.has_public_extra |= not is_explicit
            return
        self.others.append(registry)
        if not is_explicit:
            self.extras.append(registry)


def _is_public(registry: Registry) -> bool:
    """Whether it is on the public index's host, by whichever scheme and path."""
    return not registry.problem and urlsplit(registry.url).netloc == urlsplit(default_index()).netloc


def _index(address: str, what: str, *, is_trusted: bool = True) -> Registry:
    if variable := _VARIABLE.search(address):
        if not is_trusted:
            problem = f"{what} uses a variable, which a checkout may not: {TRUST_ADVICE}"
            return Registry(without_secrets(address), problem=problem)
        expanded = _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), address)
        if variable := _VARIABLE.search(expanded):
            problem = f"{what} needs the environment variable {variable[1]}, which is not set"
            return Registry(without_secrets(address), problem=problem)
        address = expanded
    return Registry.at(address, what, is_trusted=is_trusted)


def _named(registry: Registry, login: Login | None) -> Registry:
    """Credentials that go by an index's name follow that name anywhere, so only a trusted file may give it."""
    return registry.with_login(login) if registry.is_trusted else replace(registry, lacks_login=login is not None)


def _uv_login(name: str) -> Login | None:
    return _login_in_environment(f"UV_INDEX_{_in_variable(name)}") if name else None


def _poetry_login(name: str) -> Login | None:
    if login := _login_in_environment(f"POETRY_HTTP_BASIC_{_in_variable(name)}"):
        return login
    folders = (os.environ.get("POETRY_CONFIG_DIR"), config_home() / "pypoetry")
    for file in (Path(folder, "auth.toml") for folder in folders if folder):
        if table := table_at(table_at(_tables(file, text_or_empty(file)), "http-basic"), name):
            return Login(username=text_at(table, "username"), password=text_at(table, "password"))
    return None


def _login_in_environment(prefix: str) -> Login | None:
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    return Login(username=user, password=password) if user or password else None


def _in_variable(name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", name.upper())


def _log_in(registry: Registry, known: list[Registry]) -> Registry:
    """The registry with the credentials that any setting gives for its address, or else .netrc for its host."""
    registry = registry.with_login(next((it.login for it in known if it.url == registry.url and it.login), None))
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        # Not `authenticators`, which would give the file's `default` entry to any host that a checkout names.
        hosts = netrc.netrc(os.environ.get("NETRC") or home() / ".netrc").hosts
        if (host := host_of(registry.url)) != "default" and (entry := hosts.get(host or "")):
            return registry.with_login(Login(username=entry[0], password=entry[2]))
    return registry


def _tied_packages(tool: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each package that a pyproject.toml takes from one index, with the name of that index."""
    poetry = table_at(tool, "poetry")
    groups = [poetry, *table_at(poetry, "group").values()]
    tables = [(table_at(table_at(tool, "uv"), "sources"), "index")]
    tables += [(table_at(group, "dependencies"), "source") for group in groups]
    for table, key in tables:
        for name, value in table.items():
            for alternative in value if isinstance(value, list) else [value]:
                if index := text_at(alternative, key):
                    yield name, index


def _tables(path: Path, text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except ValueError as error:
        raise unreadable_settings(path, error) from None
