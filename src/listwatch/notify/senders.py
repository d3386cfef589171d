"""Handing one message to one target. A target's URL may be a secret, so no error repeats it."""

import asyncio
import hashlib
import hmac
import json
import logging
import os
import threading
from concurrent.futures import Future

from listwatch.config.settings import NotifyTarget
from listwatch.errors import ListwatchError
from listwatch.notify.messages import Message
from listwatch.version import __version__

_TIMEOUT = 20


class Undelivered(ListwatchError):
    """The target did not take the message. `status` is a webhook's HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def is_webhook(target: NotifyTarget) -> bool:
    return target.url.lower().startswith(("http://", "https://"))


async def send(target: NotifyTarget, message: Message) -> None:
    """Raises Undelivered."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            await (_post if is_webhook(target) else _apprise)(target, message)
    except TimeoutError:
        raise Undelivered(f"no answer within {_TIMEOUT} s") from None


async def _post(target: NotifyTarget, message: Message) -> None:
    import aiohttp

    body = json.dumps(message.fields | {"text": message.text}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": f"listwatch/{__version__}"}
    if target.secret:
        # A variable may hold any bytes.
        key = target.secret.encode(errors="surrogateescape")
        headers["X-Listwatch-Signature"] = "sha256=" + hmac.new(key, body, hashlib.sha256).hexdigest()
    try:
        async with (
            aiohttp.ClientSession() as session,
            # A redirected POST would arrive as a GET, and the message would be lost.
            session.post(target.url, data=body, headers=headers, allow_redirects=False, proxy=_proxy(target)) as answer,
        ):
            status = answer.status
    except aiohttp.ClientSSLError:
        raise Undelivered("its TLS certificate was not accepted") from None
    except aiohttp.ClientConnectorError as error:
        number = error.os_error.errno or 0
        raise Undelivered(f"cannot connect: {os.strerror(number) if number > 0 else 'unknown host'}") from None
    except (aiohttp.InvalidURL, ValueError):
        raise Undelivered("its `url` is not valid") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Undelivered(f"the connection broke ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise Undelivered(f"it answered HTTP {status}", status)


def _proxy(target: NotifyTarget) -> str | None:
    from listwatch.fetch.origins import origin_of
    from listwatch.fetch.transport import proxy_for

    origin = origin_of(target.url)
    proxy = proxy_for(origin) if origin else None
    return str(proxy) if proxy else None


async def _apprise(target: NotifyTarget, message: Message) -> None:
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


def _notify(target: NotifyTarget, message: Message) -> None:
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
    body = message.text.partition("\n")[2]
    if not services.notify(title=message.title, body=body, body_format=apprise.NotifyFormat.TEXT):
        raise Undelivered("the service could not be reached, or refused the message")
