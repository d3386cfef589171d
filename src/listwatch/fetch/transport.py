"""One request and its response: connections, TLS, proxies, the time-out and the size cap."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_network
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from listwatch.batching import ENTRY_BYTES, call_aside
from listwatch.config.secrets import read_certificates
from listwatch.config.source import Source
from listwatch.errors import FetchError
from listwatch.fetch.content_encoding import codings_in, decode
from listwatch.fetch.failures import Dropped, Transient, network_failure
from listwatch.fetch.origins import IndexResolver, Origin, PublicResolver, literal_address
from listwatch.model.page import BodyReader
from listwatch.text.sizes import format_size

#: The statuses whose body is the resource, or a range of it.
WITH_CONTENT = (200, 203, 206)

_MAX_HEADER = 65 * 1024
_ERROR_BODY = 16 * 1024
_ERROR_BODY_SECONDS = 1.0
#: A stream goes to its reader in pieces of about this size, and `timeout` applies to each.
_STREAMED_PIECE = 1024**2


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    origin: Origin
    headers: Mapping[str, str]
    #: The most bytes of decoded body to take.
    limit: int
    #: Take the start of a longer body instead of failing.
    truncate: bool = False
    #: A package index chose this address, so it must be public if the index is.
    guarded: bool = False
    #: Parameters that are sent after the URL's own, and appear nowhere else.
    secret_query: str = ""
    #: Error statuses that are an answer, not a failure.
    tolerated: tuple[int, ...] = ()
    #: May give a reader to take the body in. `limit` then applies only to a body with a Content-Encoding.
    new_reader: Callable[[], BodyReader | None] | None = None
    method: str = "GET"
    #: What a POST sends.
    body: bytes | None = None
    #: Says from the headers of a successful response whether its body is to be read. Without it, it is.
    wants_body: Callable[["Response"], bool] | None = None


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes = b""
    #: The protocol vouches that `body` is whole, by a length, by chunks or by the end of a compressed stream.
    framed: bool = True
    #: What took the body in, which is then its digest.
    reader: BodyReader | None = None


class Transport:
    def __init__(self, source: Source, index: Origin | None, resolver: AbstractResolver | None) -> None:
        self._source = source
        self._resolver = IndexResolver(resolver or aiohttp.ThreadedResolver(), index)
        self._public_resolver = PublicResolver(self._resolver)
        self._sessions: dict[AbstractResolver, aiohttp.ClientSession] = {}
        self._proxies: dict[Origin, URL | None] = {}

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()
        await self._resolver.close()

    async def send(self, request: Request, on_headers: Callable[[Response], Awaitable[None]]) -> Response:
        """Send a request. `on_headers` is awaited before the body, which may be slow or fail. Raises FetchError."""
        try:
            async with asyncio.timeout(self._source.timeout) as deadline, await self._open(request) as answer:
                response = Response(answer.status, answer.headers)
                await on_headers(response)
                if answer.status in WITH_CONTENT and not _is_read(request, response):
                    return response
                if answer.status in WITH_CONTENT and request.new_reader and (reader := request.new_reader()):
                    await self._stream(answer, reader, request.limit, deadline)
                    response.body, response.reader, response.framed = reader.finish(), reader, _is_framed(answer)
                elif answer.status in WITH_CONTENT:
                    response.body = await _read(answer, request.limit, request.truncate)
                    response.framed = _is_framed(answer)
                elif not answer.content.at_eof():
                    # The status is the news: a body that is slow or broken must not hide it.
                    with suppress(FetchError, aiohttp.ClientError, OSError):
                        async with asyncio.timeout(min(_ERROR_BODY_SECONDS, self._source.timeout / 2)):
                            response.body = await _read(answer, _ERROR_BODY, truncate=True)
                return response
        except TimeoutError:
            raise Transient(f"timed out after {self._source.timeout:g} s; for a slow site, raise timeout") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise network_failure(error, request.origin) from None

    async def _stream(
        self, answer: aiohttp.ClientResponse, reader: BodyReader, limit: int, deadline: asyncio.Timeout
    ) -> None:
        while not answer.content.at_eof():
            piece = bytearray(await _read(answer, limit, truncate=False) if _codings(answer) else b"")
            while len(piece) < _STREAMED_PIECE and (more := await answer.content.readany()):
                piece += more
            # The time that the reader takes is not the server's.
            deadline.reschedule(None)
            if not await asyncio.to_thread(reader.feed, bytes(piece)):
                return
            deadline.reschedule(asyncio.get_running_loop().time() + self._source.timeout)

    async def _open(self, request: Request) -> aiohttp.ClientResponse:
        origin = request.origin
        if origin not in self._proxies:
            self._proxies[origin] = proxy_for(origin)
        proxy = self._proxies[origin]
        resolver: AbstractResolver = self._resolver
        if request.guarded and await self._resolver.index_is_public():
            await self._public_resolver.check(origin, proxied=proxy is not None)
            # The proxy itself may well be private.
            resolver = self._resolver if proxy else self._public_resolver
        ca_file = self._source.ca_file if origin.scheme == "https" else None
        url = request.url
        if request.secret_query:
            url += ("&" if "?" in url else "?") + request.secret_query
        return await self._session(resolver).request(
            request.method,
            URL(url, encoded=True),
            data=request.body,
            headers=request.headers,
            allow_redirects=False,
            proxy=proxy,
            ssl=_trusting(ca_file) if ca_file else True,
        )

    def _session(self, resolver: AbstractResolver) -> aiohttp.ClientSession:
        """The session of a resolver. Each has its own, so that a guarded request reuses no unguarded connection."""
        if resolver not in self._sessions:
            self._sessions[resolver] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=resolver, limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
                max_line_size=_MAX_HEADER,
                max_field_size=_MAX_HEADER,
                middlewares=(_report_drops,),
            )
        return self._sessions[resolver]


async def _report_drops(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Raise `Dropped` for a dropped request, which aiohttp would send again at once, outside the host's budget."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise Dropped("the server closed the connection without an answer") from None


def _is_read(request: Request, response: Response) -> bool:
    return request.method != "HEAD" and (request.wants_body is None or request.wants_body(response))


async def _read(answer: aiohttp.ClientResponse, limit: int, truncate: bool) -> bytes:
    codings = _codings(answer)
    # Compression makes random bytes a little longer.
    wire_limit = limit + limit // 64 + 1024 if codings else limit
    if not truncate and (answer.content_length or 0) > wire_limit:
        raise _too_large(limit)
    pieces, size = [], 0
    while size <= wire_limit and (piece := await answer.content.readany()):
        pieces.append(piece)
        size += len(piece)
    if not truncate and size > wire_limit:
        raise _too_large(limit)
    body = b"".join(pieces)
    if codings and answer.content_length != 0:
        body = await call_aside(size // ENTRY_BYTES, decode, body, codings, limit)
    if not truncate and len(body) > limit:
        raise _too_large(limit)
    return body[:limit]


def _codings(answer: aiohttp.ClientResponse) -> list[str]:
    return codings_in(",".join(answer.headers.getall("Content-Encoding", ())))


def _is_framed(answer: aiohttp.ClientResponse) -> bool:
    chunked = answer.headers.get("Transfer-Encoding", "").lower().rstrip().endswith("chunked")
    return chunked or answer.content_length is not None or bool(_codings(answer))


def _too_large(limit: int) -> FetchError:
    return FetchError(f"the page is larger than max_page_size ({format_size(limit)}); raise that to read it")


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        return _context(ca_file, ca_file.stat().st_mtime_ns)
    except (OSError, ValueError) as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError | ValueError) else error.strerror
        raise FetchError(f"cannot use ca_file {ca_file}: {reason}") from None


@lru_cache(maxsize=32)
def _context(ca_file: Path, _modified: int) -> ssl.SSLContext:
    """The TLS context for a CA file. Loading the system's roots is slow, so it is shared until the file changes."""
    context = ssl.create_default_context()
    context.load_verify_locations(cadata=read_certificates(ca_file))
    context.set_alpn_protocols(["http/1.1"])
    return context


def proxy_for(origin: Origin) -> URL | None:
    """The proxy that the environment names for an origin. aiohttp's own support would also read .netrc."""
    proxies = getproxies()
    name = origin.scheme if origin.scheme in proxies else "all"
    value = proxies.get(name, "").strip()
    if not value or proxy_bypass(f"{origin.host}:{origin.port}") or _in_networks(origin.host, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(value if "://" in value else f"http://{value}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise FetchError(f"{name.upper()}_PROXY is not the URL of an HTTP proxy; correct it, or list the host in NO_PROXY")


def _in_networks(host: str, no_proxy: str) -> bool:
    """NO_PROXY may hold networks such as 10.0.0.0/8, which urllib does not read."""
    if address := literal_address(host):
        for item in no_proxy.split(","):
            with suppress(ValueError):
                if address in ip_network(item.strip(" []"), strict=False):
                    return True
    return False
