"""Handing a message to Apprise, which knows e-mail and many chat services."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from functools import partial
from typing import Any

from listwatch.config.settings import NotifyTarget
from listwatch.notify.chat_text import chat_length
from listwatch.notify.messages import Message
from listwatch.notify.senders.errors import Undelivered

#: Characters left for what Apprise puts around a title.
_MARGIN = 20


def check(target: NotifyTarget) -> None:
    """Raises Undelivered if Apprise is absent, or does not know the URL."""
    _services(target)


async def send(target: NotifyTarget, message: Message) -> None:
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            _notify(target, message)
            done.set_result(None)
        except Undelivered as error:
            done.set_exception(error)
        except Exception as error:
            done.set_exception(Undelivered(f"Apprise failed with {type(error).__name__}"))

    # Not the loop's executor, whose threads would hold up the exit while a server stalls.
    threading.Thread(target=work, daemon=True).start()
    await asyncio.wrap_future(done)


def _services(target: NotifyTarget) -> Any:
    try:
        import apprise
    except ImportError:
        raise Undelivered(
            "a URL other than http(s) needs Apprise: install listwatch with its `apprise` extra"
        ) from None
    logging.getLogger("apprise").propagate = False
    services = apprise.Apprise()
    if not services.add(target.url):
        raise Undelivered("Apprise does not understand its `url`")
    return services


def _notify(target: NotifyTarget, message: Message) -> None:
    services, text = _services(target), message.text
    for service in services:
        # The URL may ask Apprise to split or cut the text itself.
        if service.overflow_mode == "upstream":
            text = message.shortened(service.body_maxlen - _MARGIN, partial(_length_as_sent, service))
            service.overflow_mode = "truncate"
    title, _, body = text.partition("\n")
    if not services.notify(title=title, body=body or title, body_format="text"):
        raise Undelivered("the service could not be reached, or refused the message", may_be_refusal=True)


def _length_as_sent(service: Any, text: str) -> int:
    """Apprise holds the text against the limit after escaping it, and would then cut off the last line."""
    from apprise.conversion import convert_between

    formats = service.notify_format if isinstance(service.notify_format, tuple) else (service.notify_format,)
    return max(chat_length(convert_between("text", markup, text)) for markup in formats)
