"""Posting a message to an http(s) URL."""

import hashlib
import hmac
import json
import os
import re
from typing import Any

from listwatch.config.settings import NotifyTarget
from listwatch.notify.messages import Message
from listwatch.notify.senders.errors import Undelivered
from listwatch.version import __version__

_DISCORD = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+(/slack)?/?")
_DISCORD_LENGTH = 2000
_TEAMS = re.compile(r"/workflows/[\w-]+/triggers/manual/paths/invoke|^/webhookb2/")
#: Teams takes a card of 28 KB, and a character may take six bytes of JSON.
_TEAMS_LENGTH = 4000


def check(target: NotifyTarget) -> None:
    """Raises Undelivered for an address that no request can be sent to."""
    from listwatch.fetch.origins import origin_of

    if not origin_of(re.sub(r"(?<=://)[^/]*@", "", target.url, count=1)) or any(map(str.isspace, target.url)):
        raise Undelivered("its `url` is not valid")


async def send(target: NotifyTarget, message: Message) -> None:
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
