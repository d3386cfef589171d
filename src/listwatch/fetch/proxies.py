"""The proxy that the environment names for an origin. aiohttp's own support would also read .netrc."""

from contextlib import suppress
from ipaddress import ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from listwatch.errors import FetchError
from listwatch.fetch.addresses import literal_address
from listwatch.fetch.origins import Origin


def proxy_for(origin: Origin) -> URL | None:
    proxies = getproxies()
    name = origin.scheme if origin.scheme in proxies else "all"
    value = proxies.get(name, "").strip()
    if not value or proxy_bypass(f"{origin.host}:{origin.port}") or _in_networks(origin.host, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(value if "://" in value else f"http://{value}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise FetchError(f"{name.upper()}_PROXY is not the URL of an HTTP proxy; correct it, or list the host in NO_PROXY")


def _in_networks(host: str, no_proxy: str) -> bool:
    """NO_PROXY may hold networks such as 10.0.0.0/8, which urllib does not read."""
    if address := literal_address(host):
        for item in no_proxy.split(","):
            with suppress(ValueError):
                if address in ip_network(item.strip(" []"), strict=False):
                    return True
    return False
