"""Telling the targets that the index cannot be written to. No log can hold that news, so it is sent from memory."""

import asyncio
import logging
from collections.abc import Callable

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.delivery import send_patiently
from listwatch.notify.messages import about_unwritable, about_writable
from listwatch.notify.senders import Undelivered

log = logging.getLogger(__name__)

_POLL, _RETRY = 1.0, 30.0


async def announce_outages(settings: Callable[[], Settings], outage: Callable[[], tuple[str, str] | None]) -> None:
    """Send one `failing` when `outage` gives a source and an error, and one `recovered` when it gives none again."""
    # For each target that knows of the outage, the source that it was told of.
    told: dict[str, str] = {}

    async def tell(target: NotifyTarget, present: tuple[str, str] | None) -> bool:
        message = about_unwritable(*present) if present else about_writable(told[target.name])
        try:
            if message.fields["event"] in target.events:
                await send_patiently(target, message)
        except Undelivered as error:
            log.warning("the target %s was not told about the index: %s", target.name, error)
            return False
        if present:
            told[target.name] = present[0]
        else:
            del told[target.name]
        return True

    while True:
        present = outage()
        due = [tell(target, present) for target in settings().notify if (target.name in told) != bool(present)]
        await asyncio.sleep(_POLL if all(await asyncio.gather(*due)) else _RETRY)
