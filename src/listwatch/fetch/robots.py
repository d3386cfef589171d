"""robots.txt (RFC 9309): one origin's rules, and the cache that fetches each once."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

from protego import Protego

from listwatch.errors import Barred, FetchError
from listwatch.fetch.identity import PRODUCT
from listwatch.fetch.origins import Origin
from listwatch.text.strings import decode_file, printable

#: The RFC asks that at least 500 KiB be read.
MAX_SIZE = 512 * 1024

_KEEP_RULES = 86400
_KEEP_FAILURE = 60
_AGENT = re.compile(r"user[- ]?agent[\s:]*(\S*)", re.IGNORECASE)
# Operators copy "listwatch/1.0" from their logs, which Protego would take for another crawler.
_VERSIONED = re.compile(rf"^([ \t]*user[- ]?agent[ \t:]*{PRODUCT})[/*].*", re.IGNORECASE | re.MULTILINE)


class Rules:
    def __init__(self, url: str, body: bytes) -> None:
        self.url = url
        text = decode_file(body) if len(body) < MAX_SIZE else decode_file(body[: body.rfind(b"\n") + 1])
        text = _VERSIONED.sub(r"\1", text)
        self._parsed = Protego.parse(text)
        self.crawl_delay = self._parsed.crawl_delay(PRODUCT) or 0
        self._disallows = _disallow_lines(text)
        self._alone: dict[str, Protego] = {}

    def check(self, url: str) -> None:
        if not self._parsed.can_fetch(url, PRODUCT):
            raise Barred(f'barred by "{printable(self._rule_against(url)[:200])}" in {self.url}')

    def _rule_against(self, url: str) -> str:
        """Protego does not say which rule matched, so ask it about each alone, the most specific first."""
        for line in self._disallows:
            if line not in self._alone:
                self._alone[line] = Protego.parse(f"User-agent: *\n{line}")
            if not self._alone[line].can_fetch(url, PRODUCT):
                return line
        return "Disallow"


def _disallow_lines(text: str) -> list[str]:
    """The Disallow lines of the groups that name listwatch, or else of those for every crawler. Longest first."""
    groups: dict[str, list[str]] = {}
    agents: set[str] = set()
    in_rules = False
    for raw in text.splitlines():
        line = raw.partition("#")[0].strip()
        if agent := _AGENT.match(line):
            agents = ({agent[1].lower()} | (set() if in_rules else agents)) & {PRODUCT, "*"}
            in_rules = False
            groups |= {name: [] for name in agents - groups.keys()}
        elif line and not line.lower().startswith(("site", "host")):
            in_rules = True
            for name in agents if line.lower().startswith("di") else ():
                groups[name].append(line)
    return sorted(groups.get(PRODUCT, groups.get("*", [])), key=len, reverse=True)


class RobotsCache:
    def __init__(self) -> None:
        self._locks: defaultdict[Origin, asyncio.Lock] = defaultdict(asyncio.Lock)
        #: Until when, and the rules or why there are none.
        self._known: dict[Origin, tuple[float, Rules | str]] = {}

    async def rules(self, origin: Origin, download: Callable[[str], Awaitable[bytes]]) -> Rules:
        """An origin's rules. Raises FetchError, without a status, while they cannot be read: fetch nothing then."""
        async with self._locks[origin]:
            until, rules = self._known.get(origin, (0, ""))
            if until <= time.monotonic():
                url = f"{origin}/robots.txt"
                try:
                    rules, keep = Rules(url, await download(url)), _KEEP_RULES
                except FetchError as error:
                    rules, keep = f"cannot read {url}, which must come first: {error}", _KEEP_FAILURE
                self._known[origin] = time.monotonic() + keep, rules
        if isinstance(rules, str):
            raise FetchError(rules)
        return rules
