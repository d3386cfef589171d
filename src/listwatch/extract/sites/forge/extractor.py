"""The `forge` source type.

The list of releases already holds their assets. Each release still becomes a page of its own, which needs no request:
it is then an immutable listing like any other release, and its checksum files are read only when its assets change.
"""

import re
from contextlib import suppress
from dataclasses import astuple, replace
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from listwatch.ecosystems.npm.versions import satisfies
from listwatch.ecosystems.releases import listing_key
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import looks_like_json, parse_html, signature_of
from listwatch.extract.downloads import DownloadExtractor, first_that_answers
from listwatch.extract.packages import is_skipped
from listwatch.extract.release_choice import ReleaseChoice, choose_releases, list_releases
from listwatch.extract.sites.forge.options import ForgeOptions
from listwatch.extract.sites.forge.releases import ForgeRelease, read_releases
from listwatch.extract.sites.forge.repository import (
    API_PATHS,
    GITHUB_API,
    GITHUB_ASSET_HOSTS,
    PUBLIC_FORGES,
    Api,
    possible_apis,
    repository_purl,
    repository_url,
)
from listwatch.extract.sites.forge.slow_lists import TIMED_OUT, releases_of
from listwatch.model.entry import Entry
from listwatch.model.page import Credentials, Extraction, Link, Page
from listwatch.text.times import parse_iso
from listwatch.text.urls import clean_url, host_of, resolve

_WRONG_GUESS = (400, 401, 403, 404, 405)
#: Stages must rise from the oldest release, and the list starts with the newest.
_LAST_PAGE, _STAGES_A_PAGE = 100_000, 1000
_VERSION_IN_TAG = re.compile(r"[0-9]+\.[0-9].*|[0-9]+$")
_EARLY = re.compile(r"[0-9][-._]?(?:alpha|beta|rc|pre|dev)", re.IGNORECASE)
_LIST_ADDRESS = re.compile(r"(?P<base>.+)(?P<api>/api/v[134])/(?:repos|projects)/(?P<name>.+/.+)/releases/?")
#: What only the pages of each kind of forge have.
_SIGNS = {
    "gitea": ".page-content.repository",
    "gitlab": 'meta[property="og:site_name"][content="GitLab"]',
    "github": 'meta[name="octolytics-dimension-repository_nwo"]',
}


class ForgeExtractor(DownloadExtractor):
    Options = ForgeOptions
    options: ForgeOptions
    version = 2
    history_roles = ("first", "next")

    def start(self) -> Extraction:
        return Extraction(links=self._first_links()[:1])

    def origins(self) -> list[str]:
        api = self._apis()[0].url
        return [api, self.options.url, *(GITHUB_ASSET_HOSTS if api == GITHUB_API and self.options.checksums else ())]

    def credentials(self, url: str) -> Credentials | None:
        token = self.options.token
        return Credentials({"Authorization": f"Bearer {token.get_secret_value().strip()}"}) if token else None

    def address_of(self, entry: Entry) -> str | None:
        api = self._apis()[0]
        # GitHub honours a token only at the asset's address in the API.
        if self.options.token and api.kind == "github" and (number := entry.attrs.get("upload_id")):
            return f"{api.url}/repos/{quote(api.repository)}/releases/assets/{number}"
        return entry.url

    def download_link(self, url: str) -> Link:
        return Link(url, api=True, accept="application/octet-stream")

    def extract(self, page: Page) -> Extraction:
        if page.link.role == "release":
            return Extraction(_asset_entries(page.link.data["assets"]))
        if page.status == HTTPStatus.UNPROCESSABLE_ENTITY:
            return self._past_the_cap(page.link)
        if page.link.role == "next":
            return self._list_page(page, releases_of(page, page))
        advice = "check `url`, `api_url` and `token`" if self.options.token else "a private repository needs a `token`"
        answer, releases = first_that_answers(
            page,
            self._first_links()[1:],
            lambda it: (it, releases_of(it, page)),
            advice if self.options.token else f"check `url` and `api_url`; {advice}",
        )
        answer.history = page.history
        result = self._list_page(answer, releases)
        if not result.links and all(release["is_draft"] for release in releases):
            result.unmet += _unwatched_tags(page, Api(*answer.link.data["api"]))
        return result

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        with suppress(ValueError):
            url = clean_url(url).replace(f"{GITHUB_API}/repos/", "https://github.com/", 1)
            if (host_of(url) or "").removeprefix("www.") in PUBLIC_FORGES and not urlsplit(url).path.startswith(
                "/api/"
            ):
                return {"url": repository_url(url)}
        return None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        with suppress(ValueError, NotRecognised):
            if not looks_like_json(page):
                return _options_for_html(page)
            if match := _LIST_ADDRESS.fullmatch(unquote(page.url.partition("?")[0])):
                read_releases(page)
                return {"url": f"{match['base']}/{match['name']}", "api_url": match["base"] + match["api"]}
        return None

    def _apis(self) -> list[Api]:
        return possible_apis(self.options.url, self.options.api_url)

    def _first_links(self) -> list[Link]:
        return [
            Link(
                api.list_url(),
                role="first",
                data={"api": list(astuple(api)), "number": 1, "newer": 0, "listed": 0},
                accept="application/json",
                api=True,
                tolerated=_WRONG_GUESS + _time_outs(api),
            )
            for api in self._apis()
        ]

    def _list_page(self, page: Page, rows: list[ForgeRelease]) -> Extraction:
        data = page.link.data
        api, project = Api(*data["api"]), repository_purl(self.options.url)
        releases = {str(replace(project, version=it["tag"])): it for it in rows if not it["is_draft"]}
        entries = {listing: self._release_entry(listing, api, it) for listing, it in releases.items()}
        choice, newer = self._choose(page, api, releases, entries)

        def assets_link(entry: Entry) -> Link:
            # Any difference in the data unseals the release.
            facts = {"assets": releases[entry.listing]["assets"], "checksums": self.options.checksums}
            return Link(entry.url or "", role="release", data=facts, immutable=True, inline=True)

        in_order = {listing: [entries[listing]] for listing in sorted(entries, key=listing_key)}
        first_stage = max(_LAST_PAGE - data["number"], 1) * _STAGES_A_PAGE
        result = list_releases(in_order, choice, assets_link, first_stage=first_stage, updates_passed=False)
        result.passed.sort()
        result.signature = signature_of(releases or [data["number"]])
        if onward := _next_url(page, api, len(rows)):
            data = data | {"number": data["number"] + 1, "newer": newer, "listed": data["listed"] + len(rows)}
            tolerated = (HTTPStatus.UNPROCESSABLE_ENTITY.value, *_time_outs(api))
            result.links.append(replace(page.link, url=onward, role="next", data=data, tolerated=tolerated))
        return result

    def _choose(
        self, page: Page, api: Api, releases: dict[str, ForgeRelease], entries: dict[str, Entry]
    ) -> tuple[ReleaseChoice, int]:
        """The listings to index, and how many releases up to the page's end count towards a number in `versions`."""
        wanted, skip, newer = self.options.versions, self.options.skip, page.link.data["newer"]
        shown = [
            it for it in releases if not (is_skipped(releases[it]["tag"], skip) or is_skipped(api.repository, skip))
        ]
        final = [it for it in shown if not _is_prerelease(releases[it])]
        if isinstance(wanted, int):
            selected = final[: max(wanted - newer, 0)]
        else:
            selected = [it for it in shown if wanted == "all" or satisfies(_version_in(releases[it]["tag"]), wanted)]
        # To go on watching a release's assets costs no request.
        selected += [it for it in shown if page.history and it in page.history.indexed]
        in_order = {listing: [entries[listing]] for listing in sorted(shown, key=listing_key)}
        followed = final if self.options.catch_up is not False else ()
        return choose_releases(in_order, selected, followed, page.history), newer + len(final)

    def _release_entry(self, listing: str, api: Api, release: ForgeRelease) -> Entry:
        name, tag = api.repository.lower(), release["tag"]
        path = f"-/releases/{quote(tag, safe='')}" if api.kind == "gitlab" else f"releases/tag/{quote(tag)}"
        attrs = {"name": name, "version": tag, "prerelease": release["is_prerelease"], "commit": release["commit"]}
        modified, url = parse_iso(release["published"]), f"{self.options.url}/{path}"
        return Entry("release", listing, f"{name}@{tag}", modified=modified, url=url, attrs=attrs, listing=listing)

    def _past_the_cap(self, link: Link) -> Extraction:
        """GitHub ends a long list with a 422. What slides past that end has not been removed."""
        wanted, listed = self.options.versions, link.data["listed"]
        if isinstance(wanted, int) and wanted <= listed:
            return Extraction(window=True)
        said = f"the forge lists only the newest {listed:,} releases, so older ones are not watched"
        return Extraction(window=True, unmet=[f"{said}; set versions = {listed} to accept that"])


def _time_outs(api: Api) -> tuple[int, ...]:
    return TIMED_OUT if api.kind == "github" else ()


def _unwatched_tags(page: Page, api: Api) -> list[str]:
    """What to report of a repository without releases. Nothing, if it has no tags either and so may just be new."""
    tags = page.part(Link(api.tags_url, accept="application/json", api=True, tolerated=_WRONG_GUESS))
    tags.next_url = ""  # Only whether there are any is asked.
    if tags.status == HTTPStatus.OK and tags.body.strip() == b"[]":
        return []
    return [
        "the repository has no release, so nothing is watched. "
        f'A tag alone is none: to watch tags, write a source of type "custom" for {api.tags_url}'
    ]


def _next_url(page: Page, api: Api, count: int) -> str | None:
    number = page.link.data["number"]
    if not page.next_url:
        # A proxy may drop the Link header, and at its cap GitHub may leave it out.
        return api.list_url(number + 1) if count >= api.page_size else None
    query = urlsplit(page.next_url).query
    if parse_qs(query).get("page", [str(number + 1)]) != [str(number + 1)] or page.next_url == page.link.url:
        raise NotRecognised(f"page {number} does not lead to page {number + 1}: a cache may drop the query")
    # A forge behind a proxy often has a wrong idea of its own address.
    own_origin = urlsplit(page.next_url)[:2] == urlsplit(page.url)[:2]
    return page.next_url if own_origin else f"{page.url.partition('?')[0]}?{query}"


def _version_in(tag: str) -> str:
    """A tag such as tool-v1.2 as the version 1.2.0, which a range can be asked about."""
    match = _VERSION_IN_TAG.search(tag)
    version = match[0] if match else ""
    return version + ".0" * (2 - version.count(".")) if version.replace(".", "").isdigit() else version


def _is_prerelease(release: ForgeRelease) -> bool:
    """GitLab has no such mark, so there the tag tells."""
    return bool(_EARLY.search(release["tag"])) if release["is_prerelease"] is None else release["is_prerelease"]


def _asset_entries(assets: list[dict[str, Any]]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for asset in assets:
        name = asset["name"]
        # Gitea takes a second upload under one name, and goes on serving the first.
        key = f"{name} ({asset['upload_id'] or len(entries)})" if name in entries else name
        attrs = {"target": asset["url"]} if asset.get("is_link") else {"upload_id": asset["upload_id"]}
        facts = {"size": asset["size"], "sha256": asset["sha256"], "modified": parse_iso(asset["created"])}
        entries[key] = Entry("file", key, name, key, url=asset["url"], attrs=attrs, **facts)
    return list(entries.values())


def _options_for_html(page: Page) -> dict[str, Any] | None:
    if not re.search(rb"(?i)gitea|forgejo|gitlab|github", page.body):
        return None
    tree = parse_html(page)
    kind = next((kind for kind, sign in _SIGNS.items() if tree.css_first(sign)), None)
    if kind == "gitlab" and (body := tree.css_first("body[data-project-full-path]")):
        name = body.attributes["data-project-full-path"]
        base, found, _ = page.url.partition(f"/{name}")
        return {"url": base + found, "api_url": base + API_PATHS[kind]} if found else None
    # Only the repository's own pages link to its releases from below its address.
    for link in tree.css('a[href$="/releases"]'):
        url = (resolve(page.url, link.attributes["href"] or "") or "").removesuffix("/releases")
        if kind and url and f"{page.url.partition('?')[0]}/".lower().startswith(f"{url}/".lower()):
            return {"url": repository_url(url), "api_url": url.rsplit("/", 2)[0] + API_PATHS[kind]}
    return None
