"""A fetcher for a loopback server, and answers that a well-behaved server would not give."""

import socket

from aiohttp.abc import AbstractResolver

from listwatch.config.source import Source
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.pacing import LocalBudget
from listwatch.model.page import Link

HTML = b"<html><body>" + b"".join(b"<a href='f%d'>file</a>\n" % number for number in range(300)) + b"</body></html>"


def source(**keys):
    return Source("site", "directory", None, **{"robots": False, "retries": 0, **keys})


def fetcher(*origins, budget=None, intervals=None, resolver=None, **keys):
    return Fetcher(source(**keys), list(origins), budget or LocalBudget(), intervals=intervals, resolver=resolver)


async def fetch(site, path="/", link=None, **keys):
    """One page, through a fetcher of its own. `link` has further fields of the Link."""
    async with fetcher(site.url, **keys) as client:
        return await client.fetch(Link(site.url + path, **link or {}))


def raw(data):
    """Answer with these very bytes, and hang up."""

    def answer(request):
        request.handler.wfile.write(data)

    return answer


def in_turn(*replies):
    """Answer with each reply in turn, and then with the last for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Names(AbstractResolver):
    """Resolves the names of a table and no others, so that a test never leaves loopback."""

    def __init__(self, table):
        self.table = table

    async def resolve(self, host, port=0, family=socket.AF_UNSPEC):
        if host not in self.table:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        address = self.table[host]
        return [{"hostname": host, "host": address, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    async def close(self):
        pass
