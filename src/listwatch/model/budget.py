"""The interface through which all fetches share each host's budget."""

from datetime import timedelta
from typing import Protocol

from listwatch.errors import FetchError
from listwatch.text.times import now, rfc3339

#: Seconds that a host may keep a request waiting. Past this the page fails, and a later crawl tries again.
LONGEST_WAIT = 300.0


class HostBudget(Protocol):
    async def wait(self, host: str, interval: float) -> None:
        """Return when a request to `host` may start: `interval` seconds after the last, and after any pause."""

    async def pause(self, host: str, seconds: float) -> None:
        """Let no request to `host` start for `seconds`, including those already waiting."""


def long_pause(host: str, seconds: float) -> FetchError:
    until = (now() + timedelta(seconds=seconds + 1)).replace(microsecond=0)
    said = f"{host} asked for no requests until {rfc3339(until)} (Retry-After); crawl again after that"
    return FetchError(said, 429)
