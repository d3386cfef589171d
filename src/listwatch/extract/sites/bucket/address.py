"""From a source's URL to the bucket, the prefix and the API that it may mean."""

import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from listwatch.extract.sites.bucket.options import BucketOptions
from listwatch.text.urls import encode_path

_S3_HOST = re.compile(r"(?:(?P<bucket>.+)\.)?s3(?![.-]website)(?:[.-][a-z0-9-]+){0,2}\.amazonaws\.com(?:\.cn)?")
_GOOGLE_HOST = re.compile(r"(?:(?P<bucket>.+)\.)?storage\.googleapis\.com")
_AZURE_HOST = re.compile(r".+\.blob\.core\.(?:windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)")
_REGION = re.compile(r"(?:^|\.)s3[.-](?:dualstack\.)?([a-z]{2}(?:-[a-z]+)+-[0-9]+)\.")


@dataclass(frozen=True, slots=True)
class Bucket:
    #: "s3", "s3v1" or "azure".
    service: str
    #: The bucket's own URL, without a last slash.
    root: str
    #: What stands before the paths of the entries: empty, or a folder with its last slash.
    base: str
    #: What `url` asks the keys to start with: `base`, unless its query gives a prefix that ends within a name.
    prefix: str

    def list_url(self, prefix: str, cursor: str = "", *, folder_only: bool = False, after: str = "") -> str:
        """`cursor` is the previous page's. `after` is a key to start behind, where the API can."""
        query = {
            "s3": {"list-type": "2", "encoding-type": "url", "continuation-token": cursor, "start-after": after},
            "s3v1": {"marker": cursor or after},
            "azure": {"restype": "container", "comp": "list", "marker": cursor},
        }[self.service] | {"prefix": prefix, "delimiter": "/" * folder_only}
        text = urlencode({name: value for name, value in query.items() if value}, quote_via=quote)
        return f"{self.root}{'' if urlsplit(self.root).path else '/'}{'?' if text else ''}{text}"

    def object_url(self, key: str) -> str:
        return f"{self.root}/{encode_path(key)}"


def known_form(host: str) -> tuple[str, str] | None:
    """The service and style of a large provider's host."""
    if match := _S3_HOST.fullmatch(host) or _GOOGLE_HOST.fullmatch(host):
        return "s3", "host" if match["bucket"] else "path"
    return ("azure", "path") if _AZURE_HOST.fullmatch(host) else None


def region_of(options: BucketOptions) -> str:
    match = _REGION.search(urlsplit(options.url).hostname or "")
    return options.region or (match[1] if match else "us-east-1")


def readings(options: BucketOptions) -> list[Bucket]:
    """What the URL may mean, the likeliest first."""
    parts = urlsplit(options.url)
    query = parse_qs(parts.query, keep_blank_values=True)
    known_service, known_style = known_form(parts.hostname or "") or (None, None)
    is_azure = options.sas_token or "restype" in query
    service = options.service or known_service or ("azure" if is_azure else "s3" if options.access_key else None)
    segments = parts.path.strip("/").split("/") if parts.path.strip("/") else []

    def split(name: str, count: int) -> Bucket:
        root = "/".join([f"{parts.scheme}://{parts.netloc}", *segments[:count]])
        prefix = query["prefix"][0] if "prefix" in query else "".join(f"{unquote(it)}/" for it in segments[count:])
        return Bucket(name, root, prefix[: prefix.rfind("/") + 1], prefix)

    # How many segments of the path belong to the bucket. Azure's emulator has the account before the container.
    counts = {"path": [1], "host": [0], None: [1, 0]}[options.style or known_style]
    azure_counts = [1] if known_service else [1, 2]
    if query.keys() & {"prefix", "list-type", "restype"}:
        counts = azure_counts = [len(segments)]
    s3 = [split("s3", it) for it in counts if it <= len(segments)] or [split("s3", 0)]
    azure = [split("azure", it) for it in azure_counts if it <= len(segments)]
    # Most servers that know only version 1 just answer in it, but some refuse the later parameters.
    old = [replace(it, service="s3v1") for it in s3]
    choices = {"s3": s3 + old, "s3v1": old, "azure": azure or [split("azure", 0)], None: s3 + azure + old}
    return choices[service]
