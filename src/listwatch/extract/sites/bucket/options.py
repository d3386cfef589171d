"""The keys of a `bucket` source."""

from importlib.util import find_spec
from typing import ClassVar, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import SecretStr, model_validator

from listwatch.extract.downloads import DownloadOptions


class BucketOptions(DownloadOptions):
    # Object stores are built for thousands of requests a second, and a large bucket has hundreds of pages.
    default_rate: ClassVar[float] = 10

    service: Literal["s3", "s3v1", "azure"] | None = None
    """The API, if it is not to be found by trying: "s3" (also Google), "s3v1" or "azure"."""
    style: Literal["path", "host"] | None = None
    """Whether the URL's path starts with the bucket's name ("path"), or its host stands for the bucket ("host")."""
    access_key: SecretStr | None = None
    """Signs requests, with `secret_key`. Needs listwatch[s3]. May be ${ENV_VAR}."""
    secret_key: SecretStr | None = None
    """May be ${ENV_VAR}."""
    session_token: SecretStr | None = None
    """For temporary keys. May be ${ENV_VAR}."""
    region: str | None = None
    """The region to sign for. Default: the one in the host's name, else us-east-1."""
    sas_token: SecretStr | None = None
    """For Azure: a shared access signature that may list and read. May be ${ENV_VAR}."""

    @model_validator(mode="after")
    def _credentials(self) -> Self:
        if {name.lower() for name in parse_qs(urlsplit(self.url).query)} & {"sig", "signature", "x-amz-signature"}:
            raise ValueError("`url` holds a signature, and URLs are stored: give `sas_token` or `access_key` instead")
        if bool(self.access_key) != bool(self.secret_key) or (self.session_token and not self.access_key):
            raise ValueError("give both `access_key` and `secret_key`, or for a public bucket neither")
        if self.access_key and (self.sas_token or self.service == "azure"):
            raise ValueError("`access_key` is for S3 and its kin; Azure takes a `sas_token`")
        if self.access_key and not find_spec("botocore"):
            raise ValueError("signing requests needs an extra: pip install 'listwatch[s3]'")
        return self
