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
_SERVER_ROLES = ("any", "primary", "standby", "prefer-standby", "read-write", "read-only")


@dataclass(frozen=True, slots=True)
class ServerAddress:
    url: str = field(repr=False)
    #: Without any password.
    shown: str
    #: The option of that name. It is left out of `url`, since a pooler refuses it at the start of a connection.
    search_path: str | None = None


def parse_address(text: str) -> ServerAddress:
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
    values = {name: unquote(value) for name, _, value in (it.partition("=") for it in options)}
    _check_options(values, parts)
    if re.search("[\0\ud800-\udfff]", unquote(text)):
        raise UsageError("the database URL holds a NUL or bytes that are not UTF-8")
    user, colon, password = (parts["who"] or "").replace("@", "%40").partition(":")
    # The driver would take a lone slash for a name, and ignore dbname and PGDATABASE.
    where = parts["hosts"] + (parts["path"] or "").removesuffix("/")
    # A + stands for itself, as it does for psql.
    query = "&".join(option for option in options if not option.startswith("search_path=")).replace("+", "%2B")
    shown = "&".join(option for option in options if option.partition("=")[0] in _SHOWN)
    if "password=" in (user + where + shown).lower():
        raise UsageError("the database URL has its password out of place: options start with ? and are joined by &")
    secret = password.replace("[", "%5B").replace("]", "%5D")
    return ServerAddress(
        _joined(user + colon + secret, where, query), _joined(user, where, shown), values.get("search_path")
    )


def _check_options(options: dict[str, str], parts: re.Match[str]) -> None:
    user, _, password = (parts["who"] or "").partition(":")
    hosts, database = parts["hosts"], (parts["path"] or "")[1:]
    # psql would obey the option and the driver ignores it, so they would reach different databases.
    for name, given in {"host": hosts, "port": hosts, "dbname": database, "user": user, "password": password}.items():
        if given and options.get(name):
            raise UsageError(
                f"the database URL cannot take {name} as an option here: "
                "write it in its place in postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
            )
    if any(listed and "" in listed.split(",") for listed in (hosts, options.get("host"))):
        raise UsageError("the database URL has an empty name in its list of hosts: remove the stray comma")
    if options.get("target_session_attrs", "any") not in _SERVER_ROLES:
        raise UsageError(f"the database URL's target_session_attrs must be one of {', '.join(_SERVER_ROLES)}")


def _joined(who: str, where: str, query: str) -> str:
    return f"postgresql://{who and who + '@'}{where}{query and '?' + query}"
