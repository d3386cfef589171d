"""Releases as the forges' APIs describe them. Whatever moves by itself, such as a download count, is left out."""

from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import describe, looks_like_json, parse_html, parse_json
from listwatch.model.page import Page
from listwatch.text.digests import parse_digest
from listwatch.text.urls import resolve

_LONGEST_TAG = 1024


class Asset(TypedDict):
    """JSON values, since a release travels in `Link.data`. None is unknown."""

    name: str
    url: str | None
    size: int | None
    sha256: str | None
    created: str | None
    #: A forge gives each upload a new id, also under an old name.
    upload_id: str | None
    #: On GitLab an asset is a link to anywhere.
    is_link: NotRequired[bool]


class ForgeRelease(TypedDict):
    tag: str
    is_draft: bool
    is_prerelease: bool | None
    published: str | None
    #: Only GitLab says which commit the tag is at. The others' `target_commitish` is where it was first made.
    commit: str | None
    assets: list[Asset]


def read_releases(page: Page) -> list[ForgeRelease]:
    """Raises NotRecognised unless the page is a list of releases, each with its list of assets."""
    if page.status != HTTPStatus.OK:
        raise NotRecognised(f"HTTP {page.status} {HTTPStatus(page.status).phrase}")
    if not looks_like_json(page):
        raise NotRecognised(f"got {describe(parse_html(page))}, not a list of releases")
    rows = parse_json(page)
    if not isinstance(rows, list):
        raise NotRecognised("the page is JSON, but not a list of releases")
    return [_release(row, page.url) for row in rows]


def _release(row: Any, base: str) -> ForgeRelease:
    fields = row if isinstance(row, dict) else {}
    tag, assets, is_draft = _text(fields, "tag_name"), fields.get("assets"), fields.get("draft") is True
    are_links = isinstance(assets, dict)
    assets = assets.get("links") if isinstance(assets, dict) else assets
    is_tag = tag and len(tag) <= _LONGEST_TAG and tag.isprintable() and tag == tag.strip("/ ")
    if not is_draft and not (is_tag and isinstance(assets, list)):
        raise NotRecognised(f"a row is not a release with a tag and a list of assets: {ascii(row)[:80]}")
    prerelease = fields.get("prerelease")
    return ForgeRelease(
        tag=tag or "",
        is_draft=is_draft,
        is_prerelease=prerelease if isinstance(prerelease, bool) else None,
        published=_text(fields, "published_at") or _text(fields, "released_at"),
        commit=_text(fields.get("commit"), "id"),
        assets=[] if is_draft else _assets(assets or [], base, are_links),
    )


def _assets(rows: list[Any], base: str, are_links: bool) -> list[Asset]:
    if not all(_text(row, "name") for row in rows):
        raise NotRecognised("an asset has no name")
    # GitHub lists an upload that is under way, or that broke off, in another state.
    rows = [row for row in rows if row.get("state") in (None, "uploaded")]
    rows.sort(key=lambda row: row["id"] if type(row.get("id")) is int else 0)
    return [_link(row, base) if are_links else _upload(row, base) for row in rows]


def _upload(row: dict[str, Any], base: str) -> Asset:
    size, number, sha256 = row.get("size"), row.get("id"), None
    if (digest := _text(row, "digest") or "").startswith("sha256:"):
        try:
            sha256 = parse_digest(digest, "sha256")
        except ValueError as error:
            raise NotRecognised(str(error)) from None
    return Asset(
        name=row["name"],
        url=_url(row, "browser_download_url", base),
        size=size if type(size) is int else None,
        sha256=sha256,
        created=_text(row, "created_at"),
        upload_id=str(number) if type(number) is int else None,
    )


def _link(row: dict[str, Any], base: str) -> Asset:
    url = _url(row, "url", base) or _text(row, "url")
    return Asset(name=row["name"], url=url, size=None, sha256=None, created=None, upload_id=None, is_link=True)


def _url(row: dict[str, Any], name: str, base: str) -> str | None:
    return resolve(base, text) if (text := _text(row, name)) else None


def _text(row: Any, name: str) -> str | None:
    value = row.get(name) if isinstance(row, dict) else None
    return value if isinstance(value, str) and value else None
