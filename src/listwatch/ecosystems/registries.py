"""Which registry an installer asks for a package, and with whose credentials, in one shape for every ecosystem."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from listwatch.ecosystems.manifest import Pin, text_or_empty
from listwatch.text.urls import clean_url

TRUST_ADVICE = "if the checkout is your own, give --trust-project"
_PROJECT_MARKS = (".git", "package.json", "node_modules", "pyproject.toml")
_SHORT_HTTPS_ORIGIN = re.compile(r"https://[a-z]+\.[a-z]+\.[a-z]+/")


@dataclass(frozen=True, slots=True)
class Checkout:
    """A checkout whose installer settings are read. Unless it is trusted, they may use nothing of the environment."""

    folder: Path
    is_trusted: bool = False
    #: The lock file or manifest in `folder`, which tells whose settings count. Without one, every installer's do.
    lock: Path | None = None
    #: Whether it is the base of a change under review, and so not that change's own.
    is_base: bool = False
    #: Gives a file's text, or nothing if it is absent. For a git revision, it fetches the file.
    read: Callable[[Path], str] = text_or_empty
    #: Whether the user's home directory is this checkout, so that the settings there came with it.
    is_home: bool = False

    @classmethod
    def at(cls, folder: Path, *, is_trusted: bool = False, lock: Path | None = None) -> "Checkout":
        """The checkout in which a folder lies."""
        folder = folder.absolute()
        top = next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), folder)
        # Some CI systems make the checkout the home directory. Any other home directory is no project by itself.
        is_project = lock is not None or any(os.path.lexists(top / name) for name in _PROJECT_MARKS)
        is_home = is_project and not is_trusted and os.path.realpath(top) == os.path.realpath(home())
        return cls(folder, is_trusted, lock and lock.absolute(), is_home=is_home)

    @property
    def folders(self) -> list[Path]:
        """Its folder and those above, nearest first."""
        folder = self.folder.absolute()
        return [folder, *folder.parents]


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    """A token, or else a user and password."""

    token: str = ""
    username: str = ""
    password: str = ""
    #: "${NAME}", if the token comes from that variable. Unlike the token, this may be written to a file.
    reference: str = ""


@dataclass(frozen=True, slots=True)
class Registry:
    #: With a last slash and without credentials. With a `problem`, it is what the settings say, and may be no URL.
    url: str
    login: Login | None = None
    #: False if only a checkout that is not trusted names it.
    is_trusted: bool = True
    #: Why it cannot be asked. No other registry may be asked in its place.
    problem: str | None = None
    #: Whether credentials were kept from it because the checkout is not trusted.
    lacks_login: bool = False

    @classmethod
    def at(cls, address: str, what: str, *, is_trusted: bool = True) -> "Registry":
        """The registry at an address that may hold a user and password. `what` names the setting in a problem."""
        try:
            parts = urlsplit(address.strip())
            url = clean_url(parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl())
        except ValueError:
            return cls("", problem=f"{what} is not a valid http(s) URL")
        login = None
        if parts.username is not None:
            login = Login(username=unquote(parts.username), password=unquote(parts.password or ""))
        return cls(url if url.lower().endswith((".html", ".htm")) else url.rstrip("/") + "/", login, is_trusted)

    def with_login(self, login: Login | None) -> "Registry":
        """A login in its address takes precedence."""
        return replace(self, login=self.login or login)


@dataclass(slots=True)
class InstallerSettings:
    #: Where packages come from unless something below says otherwise. None is the public registry.
    default: Registry | None = None
    #: By `RegistryRules.route_of` a package's name.
    routes: dict[str, Registry] = field(default_factory=dict)
    #: Those that are searched before the default for a package whose lock names no registry.
    extras: list[Registry] = field(default_factory=list)
    #: Whether such a package is looked for in the public registry too, after a default that is another.
    falls_back_to_public: bool = False
    #: Those that a lock may name for a package: by their address, or by their key here.
    named: dict[str, Registry] = field(default_factory=dict)
    #: Whether a package for which the lock names no registry comes from the public one, whatever is set.
    is_public_unless_locked: bool = False
    #: Gives a registry the credentials that the settings tie to its address.
    log_in: Callable[[Registry], Registry] = lambda registry: registry

    @property
    def known(self) -> list[Registry]:
        return [*filter(None, [self.default]), *self.routes.values(), *self.extras, *self.named.values()]


class RegistryRules:
    """How an ecosystem's registries are found and addressed. The defaults suit one whose installer has no settings."""

    #: The option by which a user gives the registry: "registry" or "index_url".
    option = "registry"
    #: Whether the installer goes by its settings where a lock names the public registry, or any for a routed package.
    routes_overrule_lock = False

    def read_settings(self, project: Checkout | None, *, has_default: bool = False) -> InstallerSettings:
        """The user's settings, with those of `project`. With `has_default`, the user gives that registry itself.

        Raises ValueError for a file that cannot be read.
        """
        return InstallerSettings()

    def route_of(self, name: str) -> str:
        """The key under which the settings may give a package a registry of its own."""
        return name

    def locked_registry(self, pin: Pin) -> str | None:
        """Where the lock itself says that a package comes from: an address, or a key of `InstallerSettings.named`."""
        return pin.index

    def names_registry(self, pin: Pin) -> bool:
        """False if `locked_registry` is only the host of a download, which may be a second host of any registry."""
        return True

    def is_public_download(self, url: str) -> bool:
        """Whether the public registry serves files at this address, which may be on a second host of its own."""
        return False

    def usual_download(self, registry: str, pin: Pin) -> str | None:
        """The address that an installer makes up for a release, whichever the registry gives."""
        return None


class LockedRegistries:
    """The registries that a lock names, to tell a second registry from a mirror of the one that is asked."""

    def __init__(self, rules: RegistryRules, pins: Iterable[Pin], public: str) -> None:
        self._rules = rules
        self._public = public
        self._named = set(filter(None, map(rules.locked_registry, pins)))

    def is_foreign(self, locked: str, asked: str, *, is_chosen: bool) -> bool:
        """Whether a package that the lock takes from `locked` may be another than the one that `asked` has.

        It passes for a mirror only if the user chose `asked`, and the lock takes nothing from there.
        """
        if is_same_registry(locked, asked):
            return False
        uses_asked = any(is_same_registry(it, asked) for it in self._named)
        if is_same_registry(locked, self._public):
            return uses_asked and not self._rules.routes_overrule_lock
        return uses_asked or not is_chosen


def is_same_registry(one: str, other: str) -> bool:
    """Whether two addresses are one registry's. A host alone, as a download tells it, stands for any on that host."""
    shorter, longer = sorted((_comparable(one), _comparable(other)), key=len)
    return shorter == longer or (shorter.count("/") == 3 and longer.startswith(shorter))


@lru_cache(maxsize=256)
def _comparable(address: str) -> str:
    """devpi serves an index both at its own address and at +simple/ below it."""
    return (Registry.at(address, "").url or address).removesuffix("+simple/")


def unreadable_settings(path: Path, error: ValueError) -> ValueError:
    """Names the line and no more: a parser's own message may quote a password."""
    # YAML's parser first says where the value began, and then where it failed.
    place = ["it", *re.findall(r"\bline \d+", str(error))][-1]
    return ValueError(f"the installer's settings in {path.name} cannot be read: {place} is not valid")


def home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's own raises where there is no home)


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or home() / ".config")


def host_of_download(url: str) -> str:
    """The address of a download's host, for where nothing else tells its registry."""
    return "/".join(url.split("/")[:3]) + "/" if "://" in url else f"file://{url}"


def is_on_public_host(url: str, purl_type: str, usual_path: str) -> bool:
    """Whether the purl library takes a download at `usual_path` on the host of `url` for a package of the type."""
    # The library's patterns would also take a longer name that only starts like the registry's.
    origin = _SHORT_HTTPS_ORIGIN.match(url)
    return origin is not None and _purl_type_at(origin[0] + usual_path) == purl_type


@lru_cache(maxsize=256)
def _purl_type_at(url: str) -> str | None:
    from packageurl.contrib.url2purl import url2purl

    found = url2purl(url)  # type: ignore[no-untyped-call]
    return str(found.type) if found else None
