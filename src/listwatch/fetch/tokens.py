"""The Bearer tokens that an image registry asks for, even of anonymous readers."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from listwatch.errors import FetchError
from listwatch.text.urls import resolve

_CHALLENGE = re.compile(r"(?:^|,)\s*Bearer\s+(.*)", re.IGNORECASE)
_PARAMETER = re.compile(r"""([\w-]+)\s*=\s*(?:"((?>(?:[^"\\]++|\\.)*))"|([^\s,]*))""")
_TOKEN = re.compile(r"[!-~]{1,32768}")
#: The seconds that a token lasts unless its answer says otherwise, and those by which it is renewed early.
_LIFETIME, _MARGIN = 60, 5


class Challenged(Exception):
    """A 401 that says where to get a token."""

    def __init__(self, token_url: str, failure: FetchError) -> None:
        super().__init__(token_url)
        self.token_url = token_url
        #: What to raise if a new token does not help.
        self.failure = failure


def token_url_in(header: str, url: str) -> str | None:
    """Where a WWW-Authenticate header from `url` says to get a token, if it does."""
    if not (challenge := _CHALLENGE.search(header)):
        return None
    pairs = reversed(_PARAMETER.findall(challenge[1]))
    given = {name.lower(): re.sub(r"\\(.)", r"\1", quoted) or bare for name, quoted, bare in pairs}
    if not given.get("realm") or not (realm := resolve(url, given["realm"])):
        return None
    asked = [("service", given["service"])] if given.get("service") else []
    asked += [("scope", scope) for scope in given.get("scope", "").split()]
    query = urlencode(asked, errors="replace")
    return realm + ("&" if "?" in realm else "?") + query if query else realm


class BearerTokens:
    """The one token that a crawl's workers share."""

    def __init__(self, download: Callable[[str], Awaitable[bytes]]) -> None:
        self._download = download
        self._lock = asyncio.Lock()
        self._url = ""
        self._token: str | None = None
        self._expires = 0.0
        self._issued: set[str] = set()

    async def current(self) -> str | None:
        """None until the registry has asked for one."""
        if self._token and time.monotonic() > self._expires:
            await self.renew(self._url, self._token)
        return self._token

    async def renew(self, url: str, refused: str | None) -> None:
        """Get a token in place of the `refused` one, unless another worker has. Raises FetchError."""
        async with self._lock:
            if self._token != refused:
                return
            asked_at = time.monotonic()
            self._token, seconds = _read_token(await self._download(url))
            self._url, self._expires = url, asked_at + seconds - _MARGIN
            self._issued.add(self._token)

    def hidden_in(self, text: str) -> str:
        """What a server said, without any token that it echoed."""
        for token in self._issued:
            text = text.replace(token, "***")
        return text


def _read_token(body: bytes) -> tuple[str, float]:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    answer = answer if isinstance(answer, dict) else {}
    token, seconds = answer.get("token") or answer.get("access_token"), answer.get("expires_in")
    if not isinstance(token, str) or not _TOKEN.fullmatch(token):
        raise FetchError("the registry's token service gave no token")
    return token, min(max(seconds, _LIFETIME), 86400) if isinstance(seconds, int) else _LIFETIME
