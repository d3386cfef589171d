import base64
import ssl
import time

import pytest
import trustme

from listwatch.errors import FetchError
from listwatch.model.page import Link
from tests.support.fetching import HTML, Names, fetch, fetcher, in_turn, raw
from tests.support.server import Reply, Server

OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    "body",
    [
        HTML,
        HTML.upper() + b"\r\n<!-- cached -->\n<script>x()</script>\n",
        HTML.decode().encode("utf-16"),
        b'{"files": [1]}\n',
        b'<?xml version="1.0"?>\n<list><file>a</file></list>\n',
        b"PK\x05\x06" + bytes(18),
    ],
    ids=["html", "trailers", "utf-16", "json", "xml", "zip"],
)
async def test_a_body_without_a_length_passes_if_it_shows_its_end(body):
    with Server(raw(OK + b"\r\n" + body)) as site:
        assert (await fetch(site)).body == body


@pytest.mark.parametrize(
    "rest",
    [
        b"\r\n",
        b"\r\n" + HTML[:500],
        b"\r\n<html>a header</html>\n<a href='a'>a</a>",
        b'\r\n[{"name": "a"}',
        b'\r\n<?xml version="1.0"?><list><file>a</file>',
        b"Content-Length: 9999\r\n\r\n<html></html>",
        b"Transfer-Encoding: chunked\r\n\r\nd\r\n<html></html>\r\n",
    ],
    ids=["nothing", "html", "inner end", "json", "xml", "length", "chunks"],
)
async def test_a_cut_body_fails(rest):
    with Server(raw(OK + rest)) as site, pytest.raises(FetchError, match="cut short"):
        await fetch(site)


async def test_a_header_may_have_64_kib():
    with Server(lambda request: Reply(HTML, headers={"X-Long": "x" * int(request.path[1:])})) as site:
        assert (await fetch(site, "/65536")).body == HTML
        with pytest.raises(FetchError, match="64 KiB"):
            await fetch(site, "/200000")


async def test_an_answer_that_is_not_http_fails():
    with Server(raw(b"220 mail ready\r\n\r\n")) as site, pytest.raises(FetchError, match="not valid HTTP"):
        await fetch(site)


@pytest.mark.parametrize(("status", "message"), [(b"200", "raise timeout"), (b"404", "HTTP 404")])
async def test_a_dripping_body_is_given_up(status, message):
    def drip(request):
        request.handler.wfile.write(b"HTTP/1.1 %s X\r\n\r\n" % status)
        while True:
            request.handler.wfile.write(b" ")
            time.sleep(0.02)

    with Server(drip) as site, pytest.raises(FetchError, match=message):
        await fetch(site, timeout=0.6)


async def test_the_size_cap_is_exact():
    with Server(in_turn(Reply(HTML))) as site:
        assert (await fetch(site, max_page_size=len(HTML))).body == HTML
        with pytest.raises(FetchError, match="max_page_size"):
            await fetch(site, max_page_size=len(HTML) - 1, retries=3)
    assert len(site.requests) == 2


async def test_an_endless_body_stops_at_the_cap():
    def flood(request):
        request.handler.wfile.write(OK + b"\r\n")
        while True:
            request.handler.wfile.write(bytes(65536))

    with Server(flood) as site, pytest.raises(FetchError, match="max_page_size"):
        await fetch(site, max_page_size=100_000)


async def test_an_unknown_host_is_named():
    async with fetcher("http://gone.example.org/", resolver=Names({})) as client:
        with pytest.raises(FetchError, match=r"cannot find the host gone\.example\.org"):
            await client.fetch(Link("http://gone.example.org/"))


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
async def test_a_private_ca_is_trusted_only_through_ca_file(tmp_path, encoding):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (tmp_path / "ca.pem").write_text(authority.cert_pem.bytes().decode(), encoding)
    site = Server(in_turn(Reply(HTML)))
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.url = site.url.replace("http", "https")
    with site:
        assert (await fetch(site, ca_file=tmp_path / "ca.pem")).body == HTML
        with pytest.raises(FetchError, match=r"not trusted.*ca_file"):
            await fetch(site)
        with pytest.raises(FetchError, match="cannot use ca_file"):
            await fetch(site, ca_file=tmp_path / "absent.pem")


async def test_the_environment_names_the_proxy(monkeypatch):
    with Server(in_turn("proxied")) as proxy, Server(in_turn("direct")) as site:
        monkeypatch.setenv("HTTP_PROXY", f"me:secret@127.0.0.1:{proxy.server_port}")
        assert (await fetch(site, "/%40a")).body == b"proxied"
        for exempt in ("example.org, 127.0.0.1", "127.0.0.0/8", "*"):
            monkeypatch.setenv("no_proxy", exempt)
            assert (await fetch(site)).body == b"direct"
    assert proxy.targets == [site.url + "/%40a"]
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:secret").decode()


async def test_a_proxy_that_refuses_a_tunnel_shows_neither_its_password_nor_its_status_as_the_pages(monkeypatch):
    with Server(in_turn("")) as proxy, Server(in_turn("")) as site:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@127.0.0.1:{proxy.server_port}")
        site.url = site.url.replace("http", "https")
        with pytest.raises(FetchError, match="the proxy refused") as caught:
            await fetch(site)
    assert "secret" not in str(caught.value)
    assert caught.value.status is None


async def test_netrc_is_not_read(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with Server(in_turn(Reply(HTML))) as site:
        await fetch(site)
    assert "Authorization" not in site.requests[0].headers
