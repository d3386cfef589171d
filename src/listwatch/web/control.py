"""What a daemon adds to the web tier."""

from typing import Protocol


class Control(Protocol):
    def crawl_now(self, name: str) -> bool:
        """Crawl a source as soon as possible. False if the daemon does not schedule it."""

    def unhealthy(self) -> str | None:
        """Why the daemon cannot do its work; None while it can."""

    async def metrics(self) -> bytes:
        """The Prometheus text exposition."""
