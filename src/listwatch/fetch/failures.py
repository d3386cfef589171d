"""Why a request failed, in words, and whether another attempt may do better."""

import json
import os
import ssl
from http import HTTPStatus

import aiohttp

from listwatch.errors import FetchError
from listwatch.fetch.origins import Origin

_ADVICE = {
    401: "check the source's username, password or headers",
    407: "put the proxy's credentials in HTTP_PROXY or HTTPS_PROXY",
    429: "lower the source's rate",
}


class Transient(FetchError):
    """A failure that is worth another attempt."""


class Dropped(Transient):
    """The connection closed before any answer, as a kept-alive one may at any moment."""


def is_transient(status: int) -> bool:
    return status in (408, 429) or (status >= 500 and status not in (501, 505))


def status_failure(status: int, excerpt: str = "") -> FetchError:
    message = _status_text(status) + (f': "{excerpt}"' if excerpt else "")
    message += f"; {_ADVICE[status]}" if status in _ADVICE else ""
    return (Transient if is_transient(status) else FetchError)(message, status)


def error_text(body: bytes, content_type: str) -> str:
    """What an error's body says, if it is plain text or JSON with a message."""
    text = body.decode("utf-8-sig", "replace").strip()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        plain = content_type.lower().startswith("text/plain") or not content_type
        return text if plain and not text.startswith("<") else ""
    if isinstance(value, dict):
        value = next((value[key] for key in ("message", "detail", "error", "Error") if key in value), None)
    return value if isinstance(value, str) else ""


def network_failure(error: Exception, origin: Origin) -> FetchError:
    """A connection's failure in our words, since aiohttp's may hold a proxy's password or what the server echoed."""
    where = origin.authority
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "it cannot be verified")
            return FetchError(f"the certificate of {where} is not trusted ({reason}); for a private CA, set ca_file")
        case aiohttp.ClientSSLError(os_error=ssl.SSLError(reason="WRONG_VERSION_NUMBER")):
            return FetchError(f"{where} does not speak TLS; its URL may need http://")
        case aiohttp.ClientHttpProxyError():
            # The status is the proxy's: a 404 here must not pass for the page's.
            return Transient(f"the proxy refused to connect to {where} ({_status_text(error.status)})")
        case aiohttp.ClientProxyConnectionError():
            return Transient(f"cannot connect to the proxy {error.host}:{error.port} ({_reason(error.os_error)})")
        case aiohttp.ClientConnectorDNSError():
            return Transient(f"cannot find the host {error.host} ({_reason(error.os_error)})")
        case aiohttp.ClientConnectorError():
            return Transient(f"cannot connect to {where} ({_reason(error.os_error)})")
        case aiohttp.ClientResponseError():
            return Transient(f"the answer of {where} is not valid HTTP, or has a header of over 64 KiB")
        case ValueError():
            return FetchError("the URL or a header cannot be sent as it is written")
        case _:
            return Transient("the response was cut short")


def _status_text(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return f"TLS: {getattr(error, 'reason', None) or 'handshake failed'}"
    if error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return error.strerror or "no address answers"
