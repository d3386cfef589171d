"""Handing one message to one target, by the sender for its kind: a webhook, a program, or Apprise."""

import asyncio
from types import ModuleType

from listwatch.config.settings import NotifyTarget
from listwatch.notify.messages import Message
from listwatch.notify.senders import apprise_service, program, webhook
from listwatch.notify.senders.errors import Undelivered as Undelivered


async def send(target: NotifyTarget, message: Message) -> None:
    """Raises Undelivered."""
    try:
        async with asyncio.timeout(target.timeout):
            await _sender(target).send(target, message)
    except TimeoutError:
        raise Undelivered(f"no answer within {target.timeout:g} s", is_timeout=True) from None


def why_unusable(target: NotifyTarget) -> str | None:
    """Why no message could ever reach a target, as far as that can be told without sending one."""
    if not target.events:
        return "its `events` is empty"
    try:
        _sender(target).check(target)
    except Undelivered as error:
        return str(error)
    return None


def takes_records(target: NotifyTarget) -> bool:
    """Whether the target is sent the changes themselves, and not only a text about them."""
    return _sender(target) is not apprise_service


def _sender(target: NotifyTarget) -> ModuleType:
    if target.command:
        return program
    return webhook if target.url.lower().startswith(("http://", "https://")) else apprise_service
