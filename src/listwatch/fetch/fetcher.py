"""Fetching a link: the origin policy, robots.txt, retries and redirects."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from aiohttp.abc import AbstractResolver
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from listwatch.config.source import Source
from listwatch.errors import FetchError, PageError
from listwatch.fetch import heads, robots
from listwatch.fetch.browser.traffic import Traffic
from listwatch.fetch.content_encoding import ACCEPT_ENCODING
from listwatch.fetch.failures import Dropped, Transient, error_text, is_transient, status_failure
from listwatch.fetch.identity import Identity
from listwatch.fetch.origins import Origin, OriginPolicy, origin_of
from listwatch.fetch.pacing import Pacer, quota_pause, requested_pause
from listwatch.fetch.pages import belies_not_modified, is_same_resource, page_from
from listwatch.fetch.tokens import BearerTokens, Challenged, token_url_in
from listwatch.fetch.transport import WITH_CONTENT, Request, Response, Transport
from listwatch.model.budget import LONGEST_WAIT, HostBudget, long_pause
from listwatch.model.page import BodyReader, Credentials, Link, Page
from listwatch.text.urls import resolve

if TYPE_CHECKING:
    from listwatch.fetch.browser.chromium import Chromium

_ACCEPT = "text/html, application/xhtml+xml, */*;q=0.8"
_REDIRECTS = (301, 302, 303, 307, 308)
_ROBOTS_REDIRECTS = 5
_MAX_TOKEN_ANSWER = 1024**2
#: The host's pause, in seconds, after a 429 that names none.
_UNSTATED_PAUSE = 0.5
#: What GitHub asks for after its secondary limit, where no header says.
_SECONDARY_PAUSE = 60
_IF_TRANSIENT = retry_if_exception_type(Transient)

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class _Redirect:
    url: str
    #: False if a POST goes on as a GET.
    keeps_method: bool


class _AskAfresh(Exception):
    """A 304 cannot be taken at its word."""


class Fetcher:
    """The requests of one crawl: `async with Fetcher(...) as fetcher`. Workers may share it.

    `origins` are URLs whose origins may be contacted; credentials go to the first. `intervals` is a result of
    `strictest_rates`, and is read anew for each request. `credentials` gives what the source's type adds for a URL.
    """

    def __init__(
        self,
        source: Source,
        origins: list[str],
        budget: HostBudget,
        *,
        intervals: Mapping[str, float] | None = None,
        resolver: AbstractResolver | None = None,
        credentials: Callable[[str], Credentials | None] = lambda _: None,
    ) -> None:
        self._source = source
        self._credentials = credentials
        self._policy = OriginPolicy(origins, source.allow_hosts)
        self._identity = Identity(source)
        self._pacer = Pacer(source, budget, {} if intervals is None else intervals)
        self._robots = robots.RobotsCache()
        self._tokens = BearerTokens(self._download_token)
        self._transport = Transport(source, self._policy.first, resolver)
        self._browser: Chromium | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._browser:
                await self._browser.release()
        finally:
            await self._transport.close()

    def allows(self, link: Link) -> bool:
        """Whether the origin policy lets the link be followed."""
        origin = origin_of(link.url)
        return origin is not None and (link.any_host or self._policy.allows(origin))

    def interval(self, url: str) -> float:
        """The least time between two requests to the URL's host: by the rates, and by a Crawl-delay once it is read."""
        origin = origin_of(url)
        return self._pacer.interval(origin.host) if origin else 0

    async def fetch(
        self,
        link: Link,
        etag: str | None = None,
        last_modified: str | None = None,
        *,
        new_reader: Callable[[], BodyReader | None] | None = None,
    ) -> Page | None:
        """The whole page, or None if the validators still hold. Raises FetchError or Barred.

        `new_reader` may give a reader that takes the body in as a stream. Each attempt gets a new one.
        """
        if link.inline:
            return Page(link, link.url, b"")
        given = {"If-None-Match": etag, "If-Modified-Since": last_modified}
        conditions = {name: value for name, value in given.items() if value}
        url = link.url
        for hop in range(self._source.max_redirects + 1):
            if hop and heads.is_file_target(link, url) and not self.allows(replace(link, url=url)):
                return heads.page_of_target(link, url)
            validators = conditions if is_same_resource(link.url, url) else {}
            request = await self._request(link, url, validators, new_reader, redirected=hop > 0)
            try:
                result = await (self._ask_with_token if link.gets_token else self._ask)(link, request)
            except _AskAfresh:
                return await self.fetch(link, new_reader=new_reader)
            if not isinstance(result, _Redirect):
                return result
            url = result.url
        raise self._too_many_redirects()

    async def draw(self, page: Page, skipped: Sequence[str]) -> tuple[Page, Traffic]:
        """The page once a browser has run its scripts, which may not ask for what is `skipped`. Raises PageError."""
        try:
            from listwatch.fetch.browser import chromium, drawing
        except ImportError:
            raise PageError("render = true needs the extra `browser`: pip install 'listwatch[browser]'") from None
        self._browser = self._browser or chromium.Chromium.acquire()
        return await drawing.draw(page, self._source, self, self._browser, skipped)

    async def relay(self, link: Link, method: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        """The answer to a request that a page's script makes, after any redirects. Raises FetchError or Barred.

        The source's own headers count before the script's.
        """
        url = link.url
        for hop in range(self._source.max_redirects + 1):
            request = await self._request(link, url, {}, None, redirected=hop > 0)
            own = {name.lower() for name in request.headers}
            added = {name: value for name, value in headers.items() if name.lower() not in own}
            request = replace(request, method=method, body=body, headers={**added, **request.headers})
            result = await self._exchange(request, self._successful)
            if not isinstance(result, _Redirect):
                return result
            url = result.url
            if not result.keeps_method:
                method, body = "GET", None
        raise self._too_many_redirects()

    async def _request(
        self,
        link: Link,
        url: str,
        conditions: Mapping[str, str],
        new_reader: Callable[[], BodyReader | None] | None,
        *,
        redirected: bool,
    ) -> Request:
        """The request for one address on a link's way, if the origin policy and robots.txt allow it."""
        origin = self._admit(url, link, redirected=redirected)
        if self._source.robots and not link.api:
            await self._obey_robots(url, origin, link)
        headers = {**self._headers(origin, link), **conditions}
        limit, guarded = self._source.max_page_size, self._guards(origin, link)
        request = Request(url, origin, headers, limit, guarded=guarded, tolerated=link.tolerated, new_reader=new_reader)
        if (added := self._credentials(url)) and (added.is_bound or self._policy.trusts(origin)):
            return replace(request, headers={**headers, **added.headers}, secret_query=added.query)
        return request

    def _too_many_redirects(self) -> FetchError:
        return FetchError(f"more redirects than max_redirects ({self._source.max_redirects}); they may form a loop")

    def _successful(self, _: Request, response: Response) -> Response:
        if response.status >= 300:
            raise self._failure(response)
        return response

    async def _ask(self, link: Link, request: Request) -> Page | _Redirect | None:
        """Ask one address, in the way that the link's `method` names."""
        if heads.starts_with_head(link, request.url) and (
            answer := await self._exchange(heads.as_head(link, request), partial(self._head, link))
        ):
            return answer
        if link.method != "GET":
            request = heads.as_get(link, request)
        return await self._exchange(request, partial(self._page, link))

    async def _ask_with_token(self, link: Link, request: Request) -> Page | _Redirect | None:
        """`_ask`, with the token that the source's own origin demands. No other origin sees it, or may demand one."""
        if not self._policy.trusts(request.origin):
            return await self._ask(link, request)
        token = await self._tokens.current()
        try:
            return await self._ask(link, _bearing(request, token))
        except Challenged as challenge:
            await self._tokens.renew(challenge.token_url, token)
        try:
            return await self._ask(link, _bearing(request, await self._tokens.current()))
        except Challenged as challenge:
            raise challenge.failure from None

    async def _download_token(self, url: str) -> bytes:
        """The answer of the token service that a registry names. Of the source's secrets it gets only the password."""
        link = Link(url, accept="application/json", any_host=True)
        origin = self._admit(url, link, redirected=False)
        headers = self._headers(origin, link)
        if self._identity.basic and not self._policy.trusts(origin):
            if origin.scheme != "https":
                raise FetchError(f"the registry's token service, {origin}, has no https, so it is sent no password")
            headers["Authorization"] = self._identity.basic
        request = Request(url, origin, headers, _MAX_TOKEN_ANSWER, guarded=self._guards(origin, link))
        try:
            result = await self._exchange(request, self._successful)
        except FetchError as error:
            # Its status is not the page's: a 404 here is no sign that a tag has gone.
            raise FetchError(f"the registry's token service, {origin}, failed: {error}") from error
        if isinstance(result, _Redirect):
            raise FetchError(f"the registry's token service, {origin}, redirects, which is not followed")
        return result.body

    def _admit(self, url: str, link: Link, *, redirected: bool) -> Origin:
        origin = origin_of(url)
        if origin is None:
            raise FetchError("the link is not an http(s) URL with a host and without credentials")
        if not link.any_host and not self._policy.allows(origin):
            raise FetchError(
                f"{'a redirect' if redirected else 'the link'} leads to {origin}, outside the source's origin; "
                f'to follow it, add "{origin.authority}" to allow_hosts'
            )
        return origin

    def _guards(self, origin: Origin, link: Link) -> bool:
        return link.any_host and not self._policy.lists(origin)

    def _headers(self, origin: Origin, link: Link) -> dict[str, str]:
        headers = {"Accept": _ACCEPT, **self._identity.public}
        if self._policy.trusts(origin):
            headers |= self._identity.private
        headers["Accept-Encoding"] = "identity" if link.byte_range or link.digests else ACCEPT_ENCODING
        if link.byte_range:
            first, last = link.byte_range
            headers["Range"] = f"bytes={first}" if first < 0 else f"bytes={first}-{last}"
        if link.accept:
            headers["Accept"] = link.accept
        return headers

    def _head(self, link: Link, request: Request, response: Response) -> Page | None:
        """None if the answer to a HEAD is not enough: the method was refused, or the body is wanted."""
        if response.status in request.tolerated or heads.wants_body(link, response):
            return None
        return self._page(link, request, response)

    def _page(self, link: Link, request: Request, response: Response) -> Page | None:
        if response.status == 304 and request.headers.keys() & {"If-None-Match", "If-Modified-Since"}:
            if belies_not_modified(request.url, response, request.headers.get("If-Modified-Since")):
                raise _AskAfresh
            return None
        if response.status in (*WITH_CONTENT, 204):
            if not heads.wants_body(link, response):
                return heads.page_of_headers(link, request.url, response)
            return page_from(link, request.url, response)
        is_challenge = response.status == 401 and link.gets_token and self._policy.trusts(request.origin)
        if is_challenge and (token_url := token_url_in(response.headers.get("WWW-Authenticate", ""), request.url)):
            raise Challenged(token_url, self._failure(response))
        if response.status in link.tolerated:
            return Page(link, request.url, response.body, status=response.status)
        raise self._failure(response)

    async def _obey_robots(self, url: str, origin: Origin, link: Link) -> None:
        rules = await self._robots.rules(origin, partial(self._download_robots, any_host=link.any_host))
        rules.check(url)
        if rules.crawl_delay > LONGEST_WAIT:
            raise FetchError(f"{rules.url} has a Crawl-delay of {rules.crawl_delay:g} s, too long for a crawl to keep")
        self._pacer.slow_down(origin.host, rules.crawl_delay)

    async def _download_robots(self, url: str, *, any_host: bool) -> bytes:
        """A robots.txt file; empty where the RFC says that there are no rules: after a 4xx, or too many redirects."""
        link = Link(url, accept="text/plain, */*;q=0.8", any_host=any_host)
        for hop in range(_ROBOTS_REDIRECTS + 1):
            origin = self._admit(url, link, redirected=hop > 0)
            headers, guarded = self._headers(origin, link), self._guards(origin, link)
            request = Request(url, origin, headers, robots.MAX_SIZE, truncate=True, guarded=guarded)
            result = await self._exchange(request, lambda _, response: response.body if response.status < 300 else b"")
            if not isinstance(result, _Redirect):
                return result
            url = result.url
        return b""

    async def _exchange(self, request: Request, read: Callable[[Request, Response], _Result]) -> _Result | _Redirect:
        """Send a request until it has a final answer, and `read` that unless it is a redirect."""
        try:
            return await self._attempt(request, read)
        except Transient as error:
            return await self._retry(error, request, read)

    async def _retry(
        self, first: Transient, request: Request, read: Callable[[Request, Response], _Result]
    ) -> _Result | _Redirect:
        """Tenacity takes over only after a failure, since it costs a fifth of a request on loopback."""
        retrying = AsyncRetrying(
            retry=_IF_TRANSIENT,
            stop=self._has_no_retry_left,
            wait=lambda state: back_off(state.attempt_number),
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first
                result = await self._attempt(request, read)
        return result

    def _has_no_retry_left(self, state: RetryCallState) -> bool:
        # A kept-alive connection that went stale is no fault of the page, even with retries = 0.
        was_dropped = state.outcome is not None and isinstance(state.outcome.exception(), Dropped)
        return state.attempt_number > max(self._source.retries, 1 if was_dropped else 0)

    async def _attempt(self, request: Request, read: Callable[[Request, Response], _Result]) -> _Result | _Redirect:
        await self._pacer.wait(request.origin.host)
        response = await self._transport.send(request, partial(self._heed, request.origin.host))
        if _is_secondary_limit(response):
            # Asking again meanwhile can get the token banned, so the page fails and waits for the next crawl.
            await self._pacer.pause(request.origin.host, _SECONDARY_PAUSE)
            raise FetchError(f"HTTP {response.status}: a secondary rate limit was hit; lower the source's rate", 429)
        if _is_rate_limited(response):
            raise Transient(str(self._failure(response)), 429)
        if response.status in request.tolerated and "Location" not in response.headers:
            return read(request, response)
        if is_transient(response.status) or response.status >= 500:
            raise self._failure(response)
        return _redirect(request, response) if response.status in _REDIRECTS else read(request, response)

    async def _heed(self, host: str, response: Response) -> None:
        is_limited = _is_rate_limited(response)
        if not is_limited and response.status != 503:
            # This request was answered, but the next would not be.
            if seconds := quota_pause(response.headers):
                await self._pacer.pause(host, seconds)
            return
        seconds = requested_pause(response.headers)
        if seconds is None and is_limited:
            seconds = _UNSTATED_PAUSE
        if seconds:
            await self._pacer.pause(host, seconds)
            if seconds > LONGEST_WAIT:
                raise FetchError(f"HTTP {response.status}: {long_pause(host, seconds)}", 429 if is_limited else 503)

    def _failure(self, response: Response) -> FetchError:
        text = error_text(response.body, response.headers.get("Content-Type", ""))
        failure = status_failure(response.status, self._identity.excerpt(self._tokens.hidden_in(text)))
        failure.body = response.body
        return failure


def back_off(attempts: int) -> float:
    """The seconds to wait after so many failed attempts: about 0.2, then twice as long each time."""
    return min(0.1 * 2.0**attempts, 30) + random.uniform(0, 0.1)


def _bearing(request: Request, token: str | None) -> Request:
    return replace(request, headers={**request.headers, "Authorization": f"Bearer {token}"}) if token else request


def _is_rate_limited(response: Response) -> bool:
    """GitHub may say so with a 403."""
    return response.status == 429 or (response.status == 403 and requested_pause(response.headers) is not None)


def _is_secondary_limit(response: Response) -> bool:
    """Whether only the body says that GitHub's limit on bursts was hit. Its headers then show quota left."""
    if response.status not in (403, 429) or requested_pause(response.headers) is not None:
        return False
    return b"secondary rate limit" in response.body or b"abuse detection" in response.body


def _redirect(request: Request, response: Response) -> _Redirect:
    location = response.headers.get("Location")
    if not location or not (url := resolve(request.url, location)):
        raise FetchError(f"HTTP {response.status} redirects to no valid http(s) URL", response.status)
    return _Redirect(url, response.status in (307, 308))
