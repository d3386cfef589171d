"""The keys of an `npm` source."""

import re
from typing import Annotated, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from listwatch.config.values import LocalPath, Size, Url
from listwatch.ecosystems.manifest import Wanted
from listwatch.ecosystems.npm.registries import default_registry
from listwatch.ecosystems.npm.versions import NAME, clean_selector, split_name
from listwatch.extract.base import Options
from listwatch.extract.package_lists import is_glob
from listwatch.extract.packages import REGISTRY_RATE, CatchUp, Mirrors, NpmVersions, OneOrMany, Skip


def parse_package(text: str) -> Wanted:
    """Read "lit", "@scope/x@^2", a purl, or "npm/lit" as `jsdelivr` has it. Raises ValueError."""
    rest = text.strip()
    if rest[:4].lower() == "pkg:":
        # Not parse_purl, which folds the letter case that some old names need.
        rest = unquote(re.split("[?#]", rest)[0])
    name, selector = split_name(re.sub(r"^(?:pkg:)?/*npm/", "", rest, flags=re.IGNORECASE).rstrip("/"))
    if not NAME.fullmatch(name := name.strip()):
        raise ValueError(f'{text[:200]!r} is not a package: write "NAME" or "@SCOPE/NAME", with or without "@VERSION"')
    return Wanted(name, clean_selector(selector, name))


def clean_package(text: str) -> str:
    return "@".join(filter(None, parse_package(text)))


def clean_registry(url: str) -> str:
    if urlsplit(url).query:
        raise ValueError("the URL of a registry has no query: give it as npm's --registry takes it")
    return url.rstrip("/?") + "/"


def _scope(text: str) -> str:
    scope = "@" + text.strip().removeprefix("@").removesuffix("/")
    if not NAME.fullmatch(f"{scope}/x"):
        raise ValueError(f'{text[:80]!r} is not a scope such as "@acme"')
    return scope


_Registry = Annotated[Url, AfterValidator(clean_registry)]
_Scope = Annotated[str, AfterValidator(_scope)]


class NpmOptions(Options):
    default_rate: ClassVar[float] = REGISTRY_RATE
    #: The public registry lets a packument grow to 100 MB.
    default_max_page_size: ClassVar[int] = 128 * 1024**2

    url: _Registry = Field(default_factory=default_registry)
    """The registry, as npm's --registry takes it."""
    token: SecretStr | None = None
    """An access token for that registry, such as "${NPM_TOKEN}"."""
    scopes: dict[_Scope, _Registry] = Field(default_factory=dict)
    """The registry of each scope that has its own."""
    scope_tokens: dict[_Scope, SecretStr] = Field(default_factory=dict)
    """The access token for a scope's registry. For a user and password, "Basic " and the base64 of USER:PASSWORD."""
    packages: Annotated[tuple[Annotated[str, AfterValidator(clean_package)], ...], OneOrMany] = ()
    """Names, with a version, range or tag if you like: "lit", "@scope/x@^2". A glob such as "*" lists the registry."""
    manifest: LocalPath | None = Field(default=None, alias="from")
    """A package.json or lock file that names more packages. It is read on every crawl."""
    versions: NpmVersions = 1
    """How many of each package's newest versions to index, an npm range, or "all"."""
    catch_up: CatchUp = True
    skip: Skip = ()
    mirrors: Mirrors = ()
    files: bool = True
    """Whether to read each release's tarball, to list its files. Otherwise only the metadata is read."""
    max_unpacked_size: Annotated[Size, Field(gt=0)] = 2 * 1024**3
    """The most to read of one tarball, packed or unpacked."""
    max_files: int = Field(default=500_000, gt=0)
    """The most files to list of one tarball."""

    @model_validator(mode="after")
    def _names_packages(self) -> Self:
        if not self.packages and self.manifest is None:
            raise ValueError('give `packages = ["NAME"]`, `packages = ["*"]` for all, or `from = "PATH"`')
        if default_registry() in self.listed_registries():
            raise ValueError("the public registry gives no list of its packages: set `url` to your own, or use no glob")
        if lacking := self.scope_tokens.keys() - self.scopes.keys():
            raise ValueError(f"`scope_tokens` has {min(lacking)}, but `scopes` gives no registry for it")
        return self

    @property
    def is_whole_index(self) -> bool:
        return bool(self.listed_registries())

    def has_quick_crawls(self) -> bool:
        return self.is_whole_index

    def listed_registries(self) -> list[str]:
        """The registries that could have a package which a glob in `packages` fits."""
        registries = set()
        for glob in filter(is_glob, (parse_package(text).name for text in self.packages)):
            start = glob.partition("*")[0]
            if "/" in start:
                registries.add(self.registry_of(glob))
            else:
                registries.update([self.url], (url for scope, url in self.scopes.items() if scope.startswith(start)))
        return sorted(registries)

    def registry_of(self, name: str) -> str:
        return self.scopes.get(name.partition("/")[0], self.url)
