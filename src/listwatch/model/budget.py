"""The interface through which all fetches share each host's budget."""

from typing import Protocol


class HostBudget(Protocol):
    async def wait(self, host: str, interval: float) -> None:
        """Return when a request to `host` may start: `interval` seconds after the last, and after any pause."""

    async def pause(self, host: str, seconds: float) -> None:
        """Let no request to `host` start for `seconds`, including those already waiting."""
