"""The keys of a `forge` source."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from listwatch.config.values import Url
from listwatch.extract.downloads import DownloadOptions
from listwatch.extract.packages import CatchUp, NpmVersions, Skip
from listwatch.extract.sites.forge.repository import repository_url


class ForgeOptions(DownloadOptions):
    url: Annotated[Url, AfterValidator(repository_url)]
    """The repository's page."""
    api_url: Annotated[Url, AfterValidator(lambda url: url.partition("?")[0].rstrip("/"))] | None = None
    """The forge's API, such as https://git.example.org/api/v1. Default: found by trying the usual places."""
    token: SecretStr | None = None
    """An access token that may read the repository. May be ${ENV_VAR}."""
    versions: NpmVersions = "all"
    """How many of the newest releases to index, a range such as ">=2.1 <4", or "all"."""
    catch_up: CatchUp = True
    skip: Annotated[Skip, Field(description='Globs of tags to leave out, such as "nightly".')] = ()
