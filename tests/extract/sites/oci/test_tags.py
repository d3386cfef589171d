"""An image's tags, on an imitation that pages its list and wants tokens, as hosted registries do."""

import base64
import json
import ssl
from contextlib import suppress

import pytest
import trustme

from listwatch.errors import ConfigError, FetchError, NotRecognised
from listwatch.extract.sites.oci.extractor import OciExtractor
from listwatch.fetch.origins import is_public
from listwatch.fetch.tokens import token_url_in
from listwatch.model.page import Page
from tests.support.crawling import Watch, make_source
from tests.support.fetching import Names, fetcher
from tests.support.fuzz import mutations
from tests.support.repositories.imitations import Registry, manifest, sha256
from tests.support.server import Reply, Server

ONE, TWO = manifest("one"), manifest("two")
BASIC = "Basic " + base64.b64encode(b"me:secret").decode()


@pytest.fixture
def registry():
    return Registry({"1.0": ONE, "1.1": ONE, "latest": ONE})


@pytest.fixture
def site(registry):
    with Server(registry) as site:
        yield site


@pytest.fixture
def watch(database, site):
    return Watch(database, type="oci", url=f"{site.url}/acme/tool", immutable=["1.*"])


@pytest.mark.parametrize("page_size", [100, 2])
@pytest.mark.parametrize("announces", ["sha256", "sha512", None])
async def test_a_tag_that_comes_moves_or_goes(registry, watch, page_size, announces):
    registry.page_size, registry.announces = page_size, announces
    await watch.crawl()
    assert {(it.kind, it.sha256) for it in await watch.entries()} == {("tag", sha256(ONE))}
    assert await watch.crawl() == []
    registry.tags = {"0.9": ONE, "1.1": TWO, "latest": TWO, f"sha256-{sha256(TWO)}.sig": ONE}
    assert await watch.crawl() == [("added", "0.9"), ("changed", "1.1"), ("changed", "latest"), ("removed", "1.0")]
    assert [it.entry.key for it in watch.changes if it.mutated or it.baseline] == ["1.1"]
    registry.tags["1.0"] = TWO
    await watch.crawl()
    assert [(it.type, it.mutated) for it in watch.changes] == [("added", True)]
    assert watch.reasons == ""


async def test_only_the_chosen_tags_cost_a_request_and_choosing_is_no_news(site, watch):
    watch.keys["tags"] = ["latest"]
    assert await watch.crawl() == [("added", "latest")]
    assert [request.method for request in site.requests] == ["GET", "HEAD"]
    watch.keys["tags"] = ["1.*"]
    assert await watch.crawl() == [("added", "1.0"), ("added", "1.1")]
    assert all(change.baseline for change in watch.changes)
    watch.keys["tags"] = ["v1*"]
    assert await watch.crawl() == []
    assert "no tag matches" in watch.reasons


@pytest.mark.parametrize("reply", [Reply("<html>Sign in</html>"), Reply('{"errors": []}'), Reply(status=404)])
@pytest.mark.parametrize("path", ["/list", "/latest"])
async def test_an_error_page_changes_nothing(registry, site, watch, path, reply):
    await watch.crawl()
    site.answer = lambda request: reply if request.path.endswith(path) else registry(request)
    assert await watch.crawl() == []
    assert watch.reasons


async def test_one_token_serves_a_crawl_and_is_renewed_when_refused(registry, site, watch):
    def forgetful(request):
        reply = registry(request)
        if reply.status == 200 and request.path.endswith("/list"):
            registry.valid.clear()
        return reply

    with Server(registry.issue) as realm:
        registry.realm = f"{realm.url}/token"
        watch.keys["headers"] = {"X-Team": "security"}
        assert len(await watch.crawl()) == 3
        [asked] = realm.requests
        assert asked.query == {"service": "images", "scope": "repository:acme/tool:pull,list"}
        assert "X-Team" not in asked.headers
        site.answer = forgetful
        await watch.crawl()
        assert (len(realm.requests), watch.reasons) == (3, "")


async def test_a_token_that_does_not_help_is_not_shown(registry, watch):
    with Server(lambda request: json.dumps({"token": "of-no-use"})) as realm:
        registry.realm = realm.url
        await watch.crawl()
    assert "401" in watch.reasons
    assert "of-no-use" not in watch.reasons
    assert len(realm.requests) == 1


async def test_a_password_reaches_another_origin_only_over_https(registry, watch, tmp_path):
    watch.keys |= {"username": "me", "password": "secret"}
    with Server(registry.issue) as realm:
        registry.realm = realm.url
        await watch.crawl()
    assert "has no https" in watch.reasons
    assert realm.requests == []

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    realm = Server(registry.issue)
    realm.socket = context.wrap_socket(realm.socket, server_side=True)
    registry.realm, watch.keys["ca_file"] = realm.url.replace("http", "https"), str(tmp_path / "ca.pem")
    with realm:
        assert len(await watch.crawl()) == 3
    assert [request.headers["Authorization"] for request in realm.requests] == [BASIC]


async def test_storage_on_another_origin_gets_no_token_and_may_demand_none(registry, site, watch):
    registry.realm = f"{site.url}/token"
    watch.keys |= {"username": "me", "password": "secret"}
    with Server(registry.issue) as realm:
        refusal = Reply(status=401, headers={"WWW-Authenticate": f'Bearer realm="{realm.url}"'})
        with Server(lambda request: refusal) as storage:
            onward = Reply(status=307, headers={"Location": storage.url})
            site.answer = lambda request: onward if request.path.endswith("/latest") else registry(request)
            assert len(await watch.crawl()) == 2
    assert [request.headers["Authorization"] for request in storage.requests] == [None]
    assert realm.requests == []


@pytest.mark.parametrize("way", ["realm", "redirect", "next page"])
@pytest.mark.parametrize("host", ["inner.example.org", "127.0.0.1", "other.example.org"])
async def test_a_public_registry_leads_only_to_public_addresses(monkeypatch, registry, way, host):
    """One loopback address stands for the public internet, so that the test cannot leave the machine."""
    public, private = "127.0.0.2", "127.0.0.1"
    monkeypatch.setattr("listwatch.fetch.origins.is_public", lambda address: address == public or is_public(address))
    names = Names({"images.example.org": public, "other.example.org": public, "inner.example.org": private})
    # A proxy would resolve these names itself.
    monkeypatch.setenv("NO_PROXY", "images.example.org,other.example.org,inner.example.org,127.0.0.1")
    is_allowed = host == "other.example.org"
    with Server(registry, public) as site, Server(registry.issue, public if is_allowed else private) as other:
        url, target = f"http://images.example.org:{site.server_port}", f"http://{host}:{other.server_port}/"
        extractor = OciExtractor(OciExtractor.Options(url=f"{url}/acme/tool"))
        [link] = extractor.start().links
        if way == "realm":
            registry.realm = target
        elif way == "redirect":
            site.answer = lambda request: Reply(status=307, headers={"Location": target})
        else:
            link.url = target
        async with fetcher(url, resolver=names, rate=0) as client:
            if is_allowed:
                assert await client.fetch(link)
            else:
                with pytest.raises(FetchError, match="private address"):
                    await client.fetch(link)
        assert len(other.requests) == is_allowed


@pytest.mark.parametrize("url", ["docker://{}/", "{}", "https://images.example.org/v2/acme/tool/tags/list"])
def test_an_image_as_people_write_it(url):
    source = make_source(type="oci", url=url.format("images.example.org/acme/tool"))
    assert source.options.url == "https://images.example.org/acme/tool"


@pytest.mark.parametrize("url", ["https://images.example.org/", "https://images.example.org/acme/tool:1.0"])
def test_a_wrong_image_is_explained(url):
    with pytest.raises(ConfigError, match="an image's name"):
        make_source(type="oci", url=url)


def test_damaged_lists_and_challenges_are_read_or_refused():
    extractor = OciExtractor(OciExtractor.Options(url="https://example.org/tool"))
    [link] = extractor.start().links
    for body in mutations(json.dumps({"name": "tool", "tags": ["1.0", "latest"]}).encode(), seed=1, count=300):
        with suppress(NotRecognised):
            links = extractor.extract(Page(link, link.url, body)).links
            assert all(it.url.rpartition("/")[0] == "https://example.org/v2/tool/manifests" for it in links)
    for header in mutations(b'Bearer realm="https://example.org/token",service="a",scope="b:c:d,e"', seed=1, count=300):
        url = token_url_in(header.decode(errors="surrogateescape"), link.url)
        assert url is None or (url.startswith("http") and url.isascii())
