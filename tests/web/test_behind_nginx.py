"""Logging in through nginx, which ends TLS and is set up as the manual says."""

import re
import ssl
from pathlib import Path

import aiohttp
import pytest
import trustme

from tests.support.programs import free_port
from tests.support.proxies import nginx

pytestmark = pytest.mark.external

MANUAL = Path(__file__).parents[2] / "docs/web.md"


async def test_a_browser_logs_in_reads_and_logs_out(site, tmp_path):
    site.configure(token="s3cret")
    authority, trust, port = trustme.CA(), ssl.create_default_context(), free_port()
    authority.configure_trust(trust)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "index.example.org.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "index.example.org.key")
    block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1].replace("/etc/ssl", str(tmp_path))
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8080", site.url)
    base, jar = f"https://127.0.0.1:{port}", aiohttp.CookieJar(unsafe=True)
    headers = {"Accept": "text/html", "Origin": base}

    with nginx(tmp_path, block, port):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust), cookie_jar=jar) as browser:

            async def visit(target, form=None, **more):
                method = "GET" if form is None else "POST"
                async with browser.request(method, base + target, data=form, headers=headers | more) as answer:
                    assert str(answer.url.origin()) == base
                    return answer.status, answer.url.path, await answer.text()

            assert (await visit("/changes"))[:2] == (200, "/login")
            assert (await visit("/login", {"token": "wrong"}))[0] == 403
            assert (await visit("/login", {"token": "s3cret"}, Origin="https://elsewhere.example.org"))[0] == 403
            assert list(jar) == []
            assert (await visit("/login", {"token": "s3cret", "next": "/changes"}))[:2] == (200, "/changes")
            [cookie] = jar
            assert (cookie["secure"], cookie["httponly"]) == (True, True)
            feed = (await visit("/feed.atom"))[2]
            assert f'href="{base}/' in feed
            assert site.url not in feed
            assert (await visit("/logout", {}))[:2] == (200, "/login")
            assert (await visit("/changes"))[:2] == (200, "/login")
