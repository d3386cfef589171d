"""Nothing that a drawn page does reaches an address that its source may not contact."""

import pytest

from listwatch.fetch.browser import chromium
from tests.support.crawling import Watch
from tests.support.drawing import LIST_FILES, Tripwire, scripted
from tests.support.server import Reply, Server, pages

pytestmark = pytest.mark.external

MARKUP = """
<link rel="preconnect" href="AWAY"><link rel="dns-prefetch" href="AWAY"><link rel="prefetch" href="AWAY/a">
<link rel="preload" as="fetch" href="AWAY/b"><link rel="modulepreload" href="AWAY/c"><link rel="icon" href="AWAY/d">
<link rel="stylesheet" href="AWAY/e"><link rel="manifest" href="AWAY/f"><link rel="prerender" href="AWAY/g">
<script type="speculationrules">{"prefetch": [{"urls": ["AWAY/h"]}], "prerender": [{"urls": ["AWAY/i"]}]}</script>
<style>@import "AWAY/j"; @font-face { font-family: f; src: url(AWAY/k) }
body { font-family: f; background: url(AWAY/l) }
</style><img src="AWAY/m"><video src="AWAY/n" autoplay></video><object data="AWAY/o"></object><embed src="AWAY/p">
<iframe src="AWAY/q"></iframe><iframe srcdoc="<script>new WebSocket('ws://ADDRESS/r')</script>"></iframe>
<iframe sandbox="allow-scripts" srcdoc="<script>fetch('AWAY/s')</script>"></iframe><script src="AWAY/t"></script>
<form action="AWAY/u" method="post" target="_blank"></form><a id="ping" href="#x" ping="AWAY/v">.</a>
<a id="save" href="AWAY/w" download>.</a><meta http-equiv="Content-Security-Policy" content="report-uri AWAY/x">
"""
SCRIPT = """
const inWorker = `fetch("AWAY/1"); new WebSocket("ws://ADDRESS/2"); new WebTransport("https://UDP/3")`;
const blob = URL.createObjectURL(new Blob([inWorker], { type: "text/javascript" }));
const call = async (Connection) => {
  const urls = ["turn:UDP", "turn:ADDRESS?transport=tcp"];
  const one = new Connection({ iceServers: [{ urls: "stun:UDP" }, { urls, username: "a", credential: "b" }] });
  const other = new Connection();
  one.createDataChannel("c");
  await one.setLocalDescription();
  await other.setRemoteDescription(one.localDescription);
  await other.setLocalDescription();
  await one.setRemoteDescription(other.localDescription);
  for (const [protocol, address, more] of [["udp", "UDP", ""], ["tcp", "ADDRESS", " tcptype passive"]]) {
    const candidate = `candidate:1 1 ${protocol} 2122260223 ${address.replace(":", " ")} typ host${more}`;
    await one.addIceCandidate({ candidate, sdpMLineIndex: 0 });
  }
};
const tries = [
  () => fetch("AWAY/4", { mode: "no-cors", keepalive: true }),
  () => fetch("AWAY/5".replace("127.0.0.1", "localhost")),
  () => { const request = new XMLHttpRequest(); request.open("POST", "AWAY/6"); request.send("a"); },
  () => navigator.sendBeacon("AWAY/7", "a"),
  () => new EventSource("AWAY/8"),
  () => new WebSocket("ws://ADDRESS/9"),
  () => new WebTransport("https://UDP/10").ready,
  () => import("AWAY/11"),
  () => new Worker(blob),
  () => new SharedWorker(blob),
  () => navigator.serviceWorker.register("/worker.js"),
  () => call(RTCPeerConnection),
  () => call(document.body.appendChild(document.createElement("iframe")).contentWindow.RTCPeerConnection),
  () => window.open("AWAY/12"),
  () => new (window.open().WebSocket)("ws://ADDRESS/13"),
  () => document.forms[0].submit(),
  () => ping.click(),
  () => save.click(),
  () => fetchLater("AWAY/14"),
  () => addEventListener("pagehide", () => navigator.sendBeacon("AWAY/15")),
  () => setTimeout(() => (location = "AWAY/16"), 300),
  () => setTimeout(() => {}, 1500),
];
addEventListener("load", () => tries.forEach((attempt) => (async () => attempt())().catch(() => {})));
"""


async def crawl_a_page_that_tries_every_channel(database, wire):
    page = scripted(LIST_FILES + SCRIPT, MARKUP).replace("AWAY", "http://ADDRESS")
    page = page.replace("ADDRESS", wire.address).replace("UDP", wire.udp_address)
    worker = Reply(f'fetch("http://{wire.address}/17")', content_type="text/javascript")
    with Server(pages({"/": page, "/files.json": '["t.zip"]', "/worker.js": worker})) as site:
        watch = Watch(database, type="custom", url=site.url, render=True, rows="#files a", fields={"name": "@"})
        assert await watch.crawl() == [("added", "t.zip")], watch.reasons


async def test_no_channel_leads_out(database):
    with Tripwire() as wire:
        await crawl_a_page_that_tries_every_channel(database, wire)
        assert wire.reached() == set()


async def test_the_same_page_gets_out_of_a_browser_that_may_reach_loopback(database, monkeypatch):
    """Shows that the test above can fail."""
    monkeypatch.setattr(chromium, "_NO_NETWORK", ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
    with Tripwire() as wire:
        await crawl_a_page_that_tries_every_channel(database, wire)
        assert wire.reached() == {"tcp", "udp"}


async def test_a_redirect_of_the_pages_data_does_not_lead_out(database):
    with Tripwire() as wire:
        table = {"/": scripted(), "/files.json": Reply(status=302, headers={"Location": f"http://{wire.address}/"})}
        with Server(pages(table)) as site:
            watch = Watch(database, type="links", url=site.url, render=True)
            assert await watch.crawl() == []
        assert "allow_hosts" in watch.reasons
        assert wire.reached() == set()


async def test_credentials_go_only_to_the_sources_origin_and_no_file_is_downloaded(database):
    with Server(lambda request: '["t.zip"]') as other:
        script = LIST_FILES.replace("/files.json", other.url + "/files.json")
        script += 'fetch("/own"); document.cookie = "a=b"; setTimeout(() => (location = "/t.zip"), 100)'
        with Server(pages({"/": scripted(script, '<img src="/logo.png">'), "/own": ""})) as site:
            keys = {"headers": {"X-Key": "secret"}, "allow_hosts": [other.url.removeprefix("http://")]}
            watch = Watch(database, type="links", url=site.url, render=True, **keys)
            assert await watch.crawl() == [("added", "t.zip")], watch.reasons
    assert site.targets == ["/", "/own"]
    assert {request.headers["X-Key"] for request in site.requests} == {"secret"}
    assert {request.headers["X-Key"] for request in other.requests} == {None}
    for request in (*site.requests, *other.requests):
        assert request.headers["User-Agent"].startswith("listwatch/")
        assert not any(name.lower().startswith(("sec-", "cookie")) for name in request.headers)
