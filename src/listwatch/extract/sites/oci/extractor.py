"""The extractor of `oci` sources: the list of an image's tags, and the digest of each tag's manifest."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from listwatch.errors import NotRecognised
from listwatch.extract.base import Extractor
from listwatch.extract.documents.parsing import parse_json
from listwatch.extract.sites.oci.options import OciOptions, split_image
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.strings import quote

#: Offered fewer, a registry answers 404, or gives the digest of one platform's manifest or of a converted one.
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
#: The tags under which signatures and attestations are filed, by the digest of their image.
_REFERRER = re.compile(r"sha256-[0-9a-f]{64}(?:\.\w+)?")
_SHA256 = re.compile(r"sha256:([0-9a-f]{64})")
_EVERY = "15m"


class OciExtractor(Extractor):
    Options = OciOptions
    options: OciOptions
    parses_html = False

    def start(self) -> Extraction:
        return Extraction(links=[_tag_list(self.options.url)])

    def is_immutable(self, entry: Entry) -> bool:
        return _matches(entry.key, self.options.immutable)

    def extract(self, page: Page) -> Extraction:
        if page.link.role == "tag":
            return Extraction([_tag_entry(page)])
        found = Extraction()
        tags = _read_tags(page)
        for tag in tags:
            if not _TAG.fullmatch(tag):
                found.problems.append(f"the registry lists {quote(tag)}, which is no tag")
            elif self._wants(tag):
                found.links.append(self._tag_link(tag))
            else:
                found.passed_sections.append(tag)
        is_whole_list = not (page.next_url or page.link.by_header)
        if is_whole_list and self.options.tags and not found.links:
            found.unmet.append(f"no tag matches `tags` ({', '.join(self.options.tags)})")
        return found

    def _wants(self, tag: str) -> bool:
        if _REFERRER.fullmatch(tag):
            return _matches(tag, (glob for glob in self.options.tags if glob.startswith("sha256-")))
        return not self.options.tags or _matches(tag, self.options.tags)

    def _tag_link(self, tag: str) -> Link:
        # A registry may send the request on to its storage, on another host.
        return Link(
            f"{_api_url(self.options.url)}/manifests/{tag}",
            section=tag,
            role="tag",
            accept=", ".join(_MANIFEST_TYPES),
            method="HEAD",
            if_missing="skip",
            api=True,
            any_host=True,
            gets_token=True,
        )

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        image = split_image(url) if re.fullmatch(r"https?://[^/]+/v2/.+/tags/list/?", url) else None
        return {"url": "/".join(image), "every": _EVERY} if image else None

    @classmethod
    def options_nearby(cls, page: Page) -> dict[str, Any] | None:
        """A registry has nothing at an image's own address, or a page for people that no other type reads."""
        folder, _, name = page.link.url.rpartition("/")
        name, _, tag = name.partition(":")
        url = f"{folder}/{name}"
        if page.status == 200 or not (image := split_image(url)):
            return None
        with suppress(NotRecognised):
            _read_tags(page.part(_tag_list(url)))
            return {"url": "/".join(image), **({"tags": [tag]} if tag else {}), "every": _EVERY}
        return None


def _api_url(url: str) -> str:
    origin, name = split_image(url) or (url, "")
    return f"{origin}/v2/{name}"


def _tag_list(url: str) -> Link:
    return Link(
        f"{_api_url(url)}/tags/list",
        section="all tags",
        accept="application/json",
        api=True,
        any_host=True,
        gets_token=True,
    )


def _read_tags(page: Page) -> list[str]:
    document = parse_json(page)
    tags = document.get("tags", 0) if isinstance(document, dict) else 0
    # An image without tags has null.
    if tags is not None and not (isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)):
        raise NotRecognised("the page is not an image registry's list of tags")
    return list(dict.fromkeys(tags or ()))


def _tag_entry(page: Page) -> Entry:
    announced = _SHA256.fullmatch((page.head and page.head.digest) or "")
    media_type = page.content_type.partition(";")[0].strip()
    if announced and "html" not in media_type:
        digest = announced[1]
    else:
        manifest = page.part(replace(page.link, method="GET", if_missing="fail"))
        document = parse_json(manifest)
        if not isinstance(document, dict) or "schemaVersion" not in document:
            raise NotRecognised("the page is not an image's manifest")
        digest = hashlib.sha256(manifest.body).hexdigest()
    tag = page.link.section
    attrs = {"media_type": media_type} if media_type in _MANIFEST_TYPES else {}
    return Entry("tag", tag, tag, sha256=digest, url=page.link.url, attrs=attrs)


def _matches(tag: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(tag, glob) for glob in globs)
