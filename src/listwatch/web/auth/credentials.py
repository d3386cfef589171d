"""What stands for the token where the token itself should not be kept: a browser's session, and a feed's key."""

import hmac
import time
from base64 import b64decode

SESSION_SECONDS = 30 * 86400


def is_token(given: str, token: str) -> bool:
    return _same(given.strip(), token.strip())


def in_header(authorization: str) -> str:
    """The token in an Authorization header: a bearer's, or Basic's password under any user name."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() != "basic":
        return value if scheme.lower() == "bearer" else ""
    try:
        return b64decode(value).decode().partition(":")[2]
    except ValueError:
        return ""


def new_session(token: str) -> str:
    expiry = str(int(time.time()) + SESSION_SECONDS)
    return f"{expiry}.{_sign(token, 'session', expiry)}"


def is_session(cookie: str, token: str) -> bool:
    expiry, _, signature = cookie.partition(".")
    return _same(signature, _sign(token, "session", expiry)) and int(expiry) > time.time()


def feed_key(token: str, query: str) -> str:
    """A key that opens the feed of this query, and nothing else."""
    return _sign(token, "feed", query.strip())


def is_feed_key(given: str, token: str, query: str) -> bool:
    return _same(given, feed_key(token, query))


def _sign(token: str, purpose: str, text: str) -> str:
    return hmac.digest(_bytes(token), _bytes(f"{purpose}:{text}"), "sha256")[:20].hex()


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(_bytes(a), _bytes(b))


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
