"""Handing one message to one target. A target's URL may be a secret, so no error repeats it."""

import asyncio
import hashlib
import hmac
import json
import logging
import os
import re
import threading
from concurrent.futures import Future
from typing import Any

from listwatch.config.settings import NotifyTarget
from listwatch.errors import ListwatchError
from listwatch.notify.messages import Message
from listwatch.version import __version__

_TIMEOUT = 20
#: The 4xx answers that are about the address, the credentials or the moment, and not about the message.
_NOT_THE_MESSAGE = (401, 404, 405, 407, 408, 410, 421, 423, 425, 426, 429)
_DISCORD = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+(/slack)?/?")
_DISCORD_LENGTH = 2000
_TEAMS = re.compile(r"/workflows/[\w-]+/triggers/manual/paths/invoke|^/webhookb2/")
#: Teams takes a card of 28 KB, and a character may take six bytes of JSON.
_TEAMS_LENGTH = 4000
#: Characters left for what Apprise puts around a title.
_MARGIN = 20


class Undelivered(ListwatchError):
    """The target did not take the message."""

    def __init__(
        self,
        message: str,
        status: int = 0,
        *,
        pause: float | None = None,
        is_timeout: bool = False,
        may_be_refusal: bool = False,
    ) -> None:
        super().__init__(message)
        #: A webhook's HTTP status, and the seconds of its Retry-After.
        self.status, self.pause = status, pause
        self.is_timeout = is_timeout or status in (408, 504)
        #: The target works, and does not want this message.
        self.is_refusal = 400 <= status < 500 and status not in _NOT_THE_MESSAGE and pause is None
        #: The message may have caused the error, or an outage.
        self.may_be_refusal = may_be_refusal or status == 500


def is_webhook(target: NotifyTarget) -> bool:
    return target.url.lower().startswith(("http://", "https://"))


async def send(target: NotifyTarget, message: Message) -> None:
    """Raises Undelivered."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            await (_post if is_webhook(target) else _apprise)(target, message)
    except TimeoutError:
        raise Undelivered(f"no answer within {_TIMEOUT} s", is_timeout=True) from None


async def _post(target: NotifyTarget, message: Message) -> None:
    import aiohttp

    from listwatch.fetch.pacing import requested_pause

    body = json.dumps(_body(target, message)).encode()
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
            status, pause = answer.status, requested_pause(answer.headers)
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
        raise Undelivered(f"it answered HTTP {status}", status, pause=pause if status in (429, 503) else None)


def _body(target: NotifyTarget, message: Message) -> dict[str, Any]:
    """The usual body, with the keys that Discord or Teams reads if the URL has that service's form."""
    body, path = message.to_json(), re.sub(r"^\w+://[^/]*|[?#].*", "", target.url)
    if _DISCORD.fullmatch(path):
        text = message.shortened(_DISCORD_LENGTH)
        return body | {"text": text, "content": text, "allowed_mentions": {"parse": []}}
    if _TEAMS.search(path):
        # A TextRun, unlike a TextBlock, is not read as Markdown.
        lines = message.shortened(_TEAMS_LENGTH).split("\n")
        blocks = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
        card = {"type": "AdaptiveCard", "version": "1.4", "body": blocks}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return body | {"type": "message", "attachments": [attachment]}
    return body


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
    for service in services:
        text = message.text
        # The URL may ask Apprise to split or cut the text.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            text = message.shortened(service.body_maxlen - _MARGIN)
            # Escaping can lengthen the text again.
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    title, _, body = text.partition("\n")
    if not services.notify(title=title, body=body or title, body_format=apprise.NotifyFormat.TEXT):
        raise Undelivered("the service could not be reached, or refused the message", may_be_refusal=True)
