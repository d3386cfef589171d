"""The keys of a `jsdelivr` source."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, model_validator

from listwatch.config.values import LocalPath, Url
from listwatch.extract.base import Options
from listwatch.extract.package_lists import is_glob
from listwatch.extract.packages import CatchUp, Mirrors, NpmVersions, OneOrMany, Skip
from listwatch.extract.sites.jsdelivr.packages import PUBLIC_API, PUBLIC_CDN, parse_address, parse_spec


def directory_url(url: str) -> str:
    """The URL with its last slash, without which the CDN serves a file. Raises ValueError."""
    parse_address(url)
    return url.partition("?")[0].rstrip("/") + "/"


def _base(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


def _api_base(url: str) -> str:
    return _base(url) if urlsplit(url).path.strip("/") else f"{_base(url)}/v1"


_SpecText = Annotated[str, AfterValidator(lambda text: str(parse_spec(text)))]


class JsdelivrOptions(BaseModel):
    model_config = Options.model_config

    url: Annotated[Url, AfterValidator(directory_url)] | None = None
    """A directory page of the CDN, to be read with all below it."""
    packages: Annotated[tuple[_SpecText, ...], OneOrMany] = ()
    """Packages to read through the data API: "npm/lit", "npm/@scope/x@1.2.0", "gh/user/repo" or purls."""
    manifest: LocalPath | None = Field(None, alias="from")
    """A package.json or package-lock.json that names more packages. It is read on every crawl."""
    versions: NpmVersions = 1
    """How many of each package's newest versions to index, an npm range, or "all"."""
    catch_up: CatchUp = None
    skip: Skip = ()
    mirrors: Mirrors = ()
    api_url: Annotated[Url, AfterValidator(_api_base)] | None = None
    """The data API, if not the public one."""
    cdn_url: Annotated[Url, AfterValidator(_base)] | None = None
    """The CDN that serves each release's package.json, if not the public one."""

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        named = bool(self.packages or self.manifest)
        if self.url and named:
            raise ValueError("give `url` or else `packages` and `from`; for a server of your own, set `api_url`")
        if not self.url and not named:
            raise ValueError("give the `url` of a directory page, a list of `packages`, or a manifest as `from`")
        if any(is_glob(parse_spec(text).package.name) for text in self.packages):
            raise ValueError('jsDelivr gives no list of its packages: for a glob, use type = "npm" and your registry')
        if self.url and self.versions != 1:
            raise ValueError("`versions` needs `packages` or `from`: a `url` names one version")
        if self.url and (self.catch_up or self.skip):
            raise ValueError("`catch_up` and `skip` need `packages` or `from`: a `url` names one version")
        return self

    @property
    def api(self) -> str:
        return self.api_url or PUBLIC_API

    @property
    def cdn(self) -> str | None:
        """The CDN's address. None with a private API alone, whose package names must not reach the public CDN."""
        if self.url:
            return parse_address(self.url).base
        return self.cdn_url or (PUBLIC_CDN if self.api == PUBLIC_API else None)
