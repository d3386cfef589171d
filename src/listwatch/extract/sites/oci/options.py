"""The keys of an `oci` source."""

import re
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from listwatch.config.common import Text
from listwatch.config.values import Url
from listwatch.extract.base import Options

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*")
_API_PATH = re.compile(r"v2/(.+)/tags/list")


def split_image(url: str) -> tuple[str, str] | None:
    """The registry's origin and the image's name, from the image's address or that of its list of tags."""
    parts = urlsplit(url)
    path = parts.path.strip("/")
    name = api[1] if (api := _API_PATH.fullmatch(path)) else path
    return (f"{parts.scheme}://{parts.netloc}", name) if _NAME.fullmatch(name) else None


def _with_scheme(text: object) -> object:
    """An image is usually written without a scheme, or with one of its tools' own."""
    if not isinstance(text, str) or re.match(r"\s*https?://", text, re.IGNORECASE):
        return text
    return "https://" + re.sub(r"^(?:docker|oci)://", "", text.strip())


def _image_url(url: str) -> str:
    if not (image := split_image(url)):
        raise ValueError(
            "must be a registry and an image's name in lower case, as in https://images.example.org/acme/tool. "
            "A tag belongs in `tags`"
        )
    return "/".join(image)


class OciOptions(Options):
    default_rate: ClassVar[float] = 10

    url: Annotated[Url, BeforeValidator(_with_scheme), AfterValidator(_image_url)]
    """The registry, and the image's name without a tag."""
    tags: tuple[Text, ...] = ()
    """Globs of the tags to watch, such as "1.*". Each tag costs a request in every crawl. Default: all."""
    immutable: tuple[Text, ...] = ()
    """Globs of the tags that must never move. A change to one is `mutated`."""
