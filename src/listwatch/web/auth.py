"""Who is answered: the Host check, the token, the refusal of other origins, and what stands for the token.

A browser's session and a feed's key stand for it where the token itself should not be kept.
"""

import hmac
import re
import time
from base64 import b64decode
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from listwatch.web import links, parameters
from listwatch.web.problems import Refusal, wants_page
from listwatch.web.rendering import page
from listwatch.web.site import site_of

SESSION_SECONDS = 30 * 86400


def is_token(given: str, token: str) -> bool:
    return _same(given.strip(), token.strip())


def in_header(authorization: str) -> str:
    """The token in an Authorization header: a bearer's, or Basic's password under any user name."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() != "basic":
        return value if scheme.lower() == "bearer" else ""
    try:
        return b64decode(value).decode().partition(":")[2]
    except ValueError:
        return ""


def new_session(token: str) -> str:
    expiry = str(int(time.time()) + SESSION_SECONDS)
    return f"{expiry}.{_sign(token, 'session', expiry)}"


def is_session(cookie: str, token: str) -> bool:
    expiry, _, signature = cookie.partition(".")
    return _same(signature, _sign(token, "session", expiry)) and int(expiry) > time.time()


def feed_key(token: str, query: str) -> str:
    """A key that opens the feed of this query, and nothing else."""
    return _sign(token, "feed", query.strip())


def alerts_key(token: str, asked: Mapping[str, str]) -> str:
    """A key that opens the feed of alerts with these parameters, and nothing else."""
    return _sign(token, "alerts", links.to("", **{name: asked.get(name) for name in _ALERT_FILTERS}))


def _has_feed_key(request: web.Request, token: str) -> bool:
    route, asked = request.match_info.route.name, request.query
    if route == "alerts_feed":
        return _same(asked.get("key", ""), alerts_key(token, asked))
    return route == "feed" and _same(asked.get("key", ""), feed_key(token, asked.get("q", "")))


def _sign(token: str, purpose: str, text: str) -> str:
    return hmac.digest(_bytes(token), _bytes(f"{purpose}:{text}"), "sha256")[:20].hex()


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(_bytes(a), _bytes(b))


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


routes = web.RouteTableDef()

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Queries stay here when a link is followed. With no-referrer, our own forms would send `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
    "Server": "listwatch",
}
_OPEN = ("login", "static")
_FEEDS = ("feed", "alerts_feed")
_ALERT_FILTERS = ("all", "package", "source", "rule")
_LOCAL_TARGET = re.compile(r"/(?![/\\])[!-~]*")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    route = request.match_info.route.name
    # A feed reader has no session to end, and needs its copy to ask whether the feed has changed.
    is_reader = route in _FEEDS and _cookie_name(request) not in request.cookies
    if site_of(request).settings.token and route != "static" and not is_reader:
        # With no-cache, the Back button would still show the page after a logout.
        response.headers["Cache-Control"] = "no-store"


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route.name
    if route == "health":
        return await handler(request)
    site = site_of(request)
    settings = site.settings
    if not is_allowed(request.host, (site.host, *settings.allowed_hosts)):
        advice = "add it to `allowed_hosts` under [web] in listwatch.toml"
        raise Refusal(403, f"this server does not answer to the name {request.host[:100]!r}: {advice}")
    if not settings.token and not is_loopback(site.host):
        raise Refusal(503, "other machines can reach this server, but `token` under [web] is no longer set: set it")
    if request.method not in ("GET", "HEAD") and _is_from_elsewhere(request):
        raise Refusal(403, "this request was sent by a page of another site: use the form on this one")
    if settings.token and route not in _OPEN and not _is_known(request, settings.token):
        if wants_page(request):
            raise web.HTTPSeeOther(links.to("/login", next=_page_of(request)))
        # A feed reader sends its password only after a Basic challenge.
        scheme = "Basic" if route in _FEEDS else "Bearer"
        raise Refusal(
            401,
            "the token is missing or wrong: send `Authorization: Bearer TOKEN`, or the token as a password",
            {"WWW-Authenticate": f'{scheme} realm="listwatch"'},
        )
    return await handler(request)


@routes.get("/login", name="login")
async def login_form(request: web.Request) -> web.Response:
    if not site_of(request).settings.token:
        raise web.HTTPSeeOther("/")
    return page(request, "login.html", next=parameters.text(request, "next"), is_wrong=False)


@routes.post("/login", name="login")
async def login(request: web.Request) -> web.Response:
    token, form = site_of(request).settings.token, await parameters.form(request)
    target = form.get("next", "")
    if token and not is_token(form.get("token", ""), token):
        return page(request, "login.html", status=403, next=target, is_wrong=True)
    response = redirect(target)
    if token:
        response.set_cookie(
            _cookie_name(request),
            new_session(token),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=links.origin(request).startswith("https:"),
        )
    return response


@routes.post("/logout")
async def logout(request: web.Request) -> web.Response:
    response = web.Response(status=303, headers={"Location": "/login"})
    response.del_cookie(_cookie_name(request))
    return response


def redirect(target: str, otherwise: str = "/") -> web.Response:
    """Send the browser on to the page that a form named, if that is one of this server's."""
    return web.Response(status=303, headers={"Location": local_target(target, otherwise)})


def local_target(target: str, otherwise: str) -> str:
    return target if _LOCAL_TARGET.fullmatch(target) else otherwise


def _page_of(request: web.Request) -> str | None:
    """Where to go back to after the login: the page asked for, or the one whose form was sent."""
    resource = request.match_info.route.resource
    if request.method == "GET" or any(route.method == "GET" for route in resource or ()):
        return request.raw_path
    form_page = re.fullmatch(r"https?://[^/]+(/.*)", request.headers.get("Referer", ""))
    return form_page[1] if form_page else None


def _is_known(request: web.Request, token: str) -> bool:
    return (
        is_token(in_header(request.headers.get("Authorization", "")), token)
        or is_session(request.cookies.get(_cookie_name(request), ""), token)
        or _has_feed_key(request, token)
    )


def _is_from_elsewhere(request: web.Request) -> bool:
    """Whether a browser says that another site sent the request. Other clients carry no one else's session."""
    if fetch_site := request.headers.get("Sec-Fetch-Site"):
        return fetch_site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()


def _cookie_name(request: web.Request) -> str:
    """The session cookie's name holds the port, or two servers on one host would replace each other's."""
    port = re.search(r":([0-9]+)$", request.host)
    return f"listwatch-{port[1]}" if port else "listwatch"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_allowed(header: str, names: Iterable[str]) -> bool:
    """Whether a Host header is ours. Another site can point its own name at this server, but not an address."""
    host = _hostname(header)
    if not host or any(character in header for character in "/\\@?# "):
        return False
    try:
        ip_address(host)
    except ValueError:
        return host == "localhost" or any(fnmatchcase(host, _hostname(name)) for name in names)
    return True


def _hostname(text: str) -> str:
    """The bare name in a host, a host and port, or a URL; empty if there is none."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        _ = parts.port
        return (parts.hostname or "").removesuffix(".").encode("idna").decode()
    except ValueError:
        return ""
