import pytest

from listwatch.errors import FetchError
from listwatch.fetch.origins import is_public
from listwatch.model.page import Link
from tests.support.fetching import Names, fetcher, in_turn
from tests.support.server import Reply, Server

PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.1"


@pytest.fixture
def names(monkeypatch):
    """One loopback address stands for the public internet, so that no test can leave the machine."""
    monkeypatch.setattr("listwatch.fetch.origins.is_public", lambda address: address == PUBLIC or is_public(address))
    return Names({"index.example.org": PUBLIC, "files.example.org": PUBLIC, "inner.example.org": PRIVATE})


def wheel(host, site):
    return Link(f"http://{host}:{site.server_port}/a.whl", any_host=True)


def index(names, host="index.example.org", **keys):
    return fetcher(f"http://{host}/", resolver=names, rate=0, **keys)


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::",
        "::1",
        "fe80::1%eth0",
        "fd00::1",
        "fec0::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
        "::10.0.0.1",
        "127.1",
        "0x7f000001",
        "2130706433",
    ],
)
def test_private_addresses_in_every_spelling(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["11.0.0.1", "::ffff:11.0.0.1", "2a00::1"])
def test_public_addresses(address):
    assert is_public(address)


async def test_a_wheel_may_lie_on_any_public_host(names):
    with Server(in_turn("wheel"), PUBLIC) as files:
        async with index(names, password="secret") as client:
            assert client.allows(wheel("files.example.org", files))
            assert (await client.fetch(wheel("files.example.org", files))).body == b"wheel"
    assert "Authorization" not in files.requests[0].headers


@pytest.mark.parametrize("robots", [True, False])
@pytest.mark.parametrize("host", ["inner.example.org", PRIVATE, "127.1"])
async def test_a_public_index_never_leads_to_a_private_address(names, host, robots):
    with Server(in_turn("wheel")) as inner:
        moved = Reply(status=302, headers={"Location": wheel(host, inner).url})
        with Server(in_turn(moved), PUBLIC) as files:
            async with index(names, robots=robots) as client:
                for link in (wheel(host, inner), wheel("files.example.org", files)):
                    with pytest.raises(FetchError, match="private address"):
                        await client.fetch(link)
    assert inner.requests == []


async def test_an_index_cannot_turn_private_by_changing_its_address(names):
    with Server(in_turn("page"), PUBLIC) as site, Server(in_turn("wheel")) as inner:
        url = f"http://index.example.org:{site.server_port}/"
        async with fetcher(url, resolver=names, rate=0) as client:
            await client.fetch(Link(url))
            names.table["index.example.org"] = PRIVATE
            with pytest.raises(FetchError, match="private address"):
                await client.fetch(wheel("index.example.org", inner))
    assert inner.requests == []


async def test_the_guard_holds_through_a_proxy_that_is_itself_private(names, monkeypatch):
    with Server(in_turn("wheel")) as proxy:
        monkeypatch.setenv("http_proxy", f"http://inner.example.org:{proxy.server_port}")
        async with index(names) as client:
            await client.fetch(wheel("files.example.org", proxy))
            with pytest.raises(FetchError, match="private address"):
                await client.fetch(wheel("inner.example.org", proxy))
    assert proxy.targets == [wheel("files.example.org", proxy).url]


@pytest.mark.parametrize(
    "keys", [{"host": "inner.example.org"}, {"host": PRIVATE}, {"allow_hosts": ("inner.example.org",)}]
)
async def test_a_private_index_or_allow_hosts_may_lead_to_a_private_address(names, keys):
    with Server(in_turn("wheel")) as inner:
        async with index(names, **keys) as client:
            assert (await client.fetch(wheel("inner.example.org", inner))).body == b"wheel"
