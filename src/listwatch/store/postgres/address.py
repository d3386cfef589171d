"""A `postgresql://` URL, checked before the driver sees it: the driver's complaints quote what they cannot read."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from listwatch.errors import UsageError

_URL = re.compile(r"\w+://(?:(?P<who>[^/?#]*)@)?(?P<hosts>[^/?#@]*)(?P<path>/[^?#@]*)?(?:\?(?P<query>[^#@]*))?")
_HOST = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.%-]*)(?::(?P<port>[0-9]{1,5}))?")
_SHOWN = ("host", "port", "dbname", "user", "search_path")
_OPTIONS = (
    *(*_SHOWN, "password", "passfile", "target_session_attrs", "application_name", "options"),
    *("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcrl", "sslnegotiation"),
)


@dataclass(frozen=True, slots=True)
class Address:
    url: str = field(repr=False)
    #: Without any password.
    shown: str


def parse_address(text: str) -> Address:
    """No part of a faulty URL is quoted, since a stray delimiter can put the password in any of them."""
    parts = _URL.fullmatch(text)
    hosts = [_HOST.fullmatch(host) for host in parts["hosts"].split(",")] if parts else []
    if not parts or not all(host and int(host["port"] or 0) < 65536 for host in hosts):
        raise UsageError(
            "the database URL cannot be read: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any of / ? # @ % in a name or password percent-encoded (/ as %2F)"
        )
    options = [option for option in (parts["query"] or "").split("&") if option]
    if any("=" not in option or option.partition("=")[0] not in _OPTIONS for option in options):
        raise UsageError(
            f"the database URL has an option that is not one of {', '.join(_OPTIONS)}; an & in a value is written %26"
        )
    if re.search("[\0\ud800-\udfff]", unquote(text)):
        raise UsageError("the database URL holds a NUL or bytes that are not UTF-8")
    user, colon, password = (parts["who"] or "").replace("@", "%40").partition(":")
    where = parts["hosts"] + (parts["path"] or "")
    # A + stands for itself, as it does for psql.
    query = "&".join(options).replace("+", "%2B")
    shown = "&".join(option for option in options if option.partition("=")[0] in _SHOWN)
    secret = password.replace("[", "%5B").replace("]", "%5D")
    return Address(_joined(user + colon + secret, where, query), _joined(user, where, shown))


def _joined(who: str, where: str, query: str) -> str:
    return f"postgresql://{who and who + '@'}{where}{query and '?' + query}"
