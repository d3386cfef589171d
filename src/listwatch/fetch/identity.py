"""What a crawl says about itself: its User-Agent to all, and its credentials and headers to its own origin."""

import base64
import html
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

from listwatch.config.source import Source
from listwatch.text.strings import printable
from listwatch.version import __version__

#: The name that robots.txt knows the crawler by.
PRODUCT = "listwatch"

USER_AGENT = f"{PRODUCT}/{__version__}"
_EXCERPT = 200
# Hiding a shorter value would garble every message, and such a value is no secret.
_SHORTEST_SECRET = 3


class Identity:
    def __init__(self, source: Source) -> None:
        #: Names are in title case, so that a later header replaces an earlier one.
        self.public = {"User-Agent": USER_AGENT}
        self.private = {name.title(): value for name, value in source.headers.items()}
        if contact := self.private.get("User-Agent"):
            self.private["User-Agent"] = f"{USER_AGENT} ({contact})"
        #: The Authorization header for the source's `username` and `password`.
        self.basic: str | None = None
        if source.username is not None or source.password is not None:
            pair = f"{source.username or ''}:{source.password or ''}".encode("utf-8", "surrogateescape")
            self.basic = self.private["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        values = [source.username or "", source.password or "", *self.private.values()]
        if isinstance(source.options, BaseModel):
            own = [it for _, value in source.options for it in (value.values() if isinstance(value, dict) else [value])]
            values += [value.get_secret_value() for value in own if isinstance(value, SecretStr)]
        # The token in "Bearer TOKEN" or "session=TOKEN" may be echoed alone.
        values += [word.rstrip(";") for value in self.private.values() for word in value.split()[1:]]
        values += [pair.partition("=")[2] for pair in self.private.get("Cookie", "").split(";")]
        values += [quote(value, safe="", errors="replace") for value in values] + list(map(html.escape, values))
        self._secrets = sorted({value for value in values if len(value) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def excerpt(self, text: str) -> str:
        """The start of something that a server said, on one line and without any secret that it echoed."""
        text = " ".join(self.without_secrets(text).split())
        return printable(text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…")
