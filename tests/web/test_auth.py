import time
from base64 import b64encode

import pytest

from listwatch.config.loading import Config
from listwatch.web import auth
from listwatch.web.auth import is_allowed

TOKEN = "s3cret-tökén"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("header", "allowed"),
    [
        *((it, True) for it in ("localhost:8080", "LOCALHOST.", "[::1]:80", "192.0.2.1", "index.example.org:8443")),
        *((it, True) for it in ("a.lab.example.org", "pasted.example.org")),
        *((it, False) for it in ("", "example.org", "localhost.example.org", "127.0.0.1.example.org", "[")),
        *((it, False) for it in ("example.org@localhost", "localhost/x", "localhost:x", "index.example.org.example")),
    ],
)
def test_only_our_own_names_are_allowed(header, allowed):
    names = ["index.example.org:443", "*.lab.example.org", "https://pasted.example.org/"]
    assert is_allowed(header, names) is allowed


async def test_another_host_name_is_refused_until_it_is_configured(web):
    named = {"Host": "index.example.org"}
    assert "allowed_hosts" in (await web.get("/api/v1/search", 403, named)).json["detail"]
    await web.get("/healthz", 200, named)
    web.configure(allowed_hosts=("index.example.org",))
    await web.get("/api/v1/search", 200, named)


async def test_a_token_closes_everything_but_health_and_the_login(web):
    web.configure(token=TOKEN)
    for target in ("/api/v1/search", "/api/v1/openapi.json", "/api/v1/search/export", "/metrics", "/feed.atom"):
        await web.get(target, 401)
        await web.get(target, 401, {"Authorization": "Bearer wrong"})
        await web.get(target, 200, BEARER)
    for target in ("/", "/changes", "/sources", "/api", "/unknown"):
        assert (await web.get(target, 303)).headers["Location"] == f"/login?next={target}"
    await web.post("/sources/crawl", 303, data={"name": "mirror"})
    assert (await web.get("/healthz")).text == "ok\n"
    await web.get("/static/style.css")


async def test_a_broken_settings_file_does_not_drop_the_token(web):
    web.configure(token=TOKEN)
    await web.get("/api/v1/search", 401)
    web.config = Config(problems=["listwatch.toml: not TOML"])
    await web.get("/api/v1/search", 401)


async def test_a_session_lasts_until_it_expires_or_the_token_changes(web, monkeypatch):
    web.configure(token=TOKEN)
    await web.post("/login", 403, data={"token": "wrong"})
    answer = await web.post("/login", 303, data={"token": f" {TOKEN}\n", "next": "/changes?q=a"})
    cookie = answer.headers["Set-Cookie"]
    assert answer.headers["Location"] == "/changes?q=a"
    assert ("HttpOnly" in cookie, "s3cret" in cookie) == (True, False)
    session = cookie.partition(";")[0]
    await web.get("/changes", 200, {"Cookie": session})
    await web.get("/changes", 303, {"Cookie": session.replace("=", "=9")})
    web.configure(token="another")
    await web.get("/changes", 303, {"Cookie": session})
    later = time.time() + auth.SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not auth.is_session(session.partition("=")[2], TOKEN)


async def test_the_login_leads_only_to_this_site(web):
    web.configure(token=TOKEN)
    for target in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        assert (await web.post("/login", 303, data={"token": TOKEN, "next": target})).headers["Location"] == "/"


async def test_a_feed_reader_gives_a_password_or_the_key_of_one_query(web):
    web.configure(token=TOKEN)
    assert (await web.get("/feed.atom", 401)).headers["WWW-Authenticate"].startswith("Basic")
    await web.get("/feed.atom", 200, {"Authorization": "Basic " + b64encode(f"me:{TOKEN}".encode()).decode()})
    link = (await web.get("/changes", 200, BEARER, q="mutated:true")).link("Atom feed")
    assert "s3cret" not in link
    await web.get(link)
    await web.get(link.replace("true", "false"), 401)
    await web.get(link.replace("/feed.atom", "/api/v1/changes"), 401)


async def test_a_post_from_another_origin_is_refused(web):
    for headers in ({"Origin": "https://example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        await web.post("/identify", 403, headers=headers)
    for headers in ({}, {"Origin": web.url}, {"Sec-Fetch-Site": "same-origin"}):
        await web.post("/identify", 200, headers=headers)


async def test_errors_carry_the_strict_policy_too(web):
    for answer in (await web.get("/"), await web.get("/static/other", 404), await web.get("/api/v1/diff", 400)):
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'self';")
        assert answer.headers["X-Content-Type-Options"] == "nosniff"


async def test_a_browser_may_store_nothing_from_behind_the_login(site):
    async def caching(target, status=200, **headers):
        return (await site.get(target, status, headers=headers)).headers["Cache-Control"]

    assert await caching("/changes") == "private, no-cache"
    site.configure(token=TOKEN)
    cookie = (await site.post("/login", 303, data={"token": TOKEN})).headers["Set-Cookie"].partition(";")[0]
    for target in ("/", "/changes", "/sources", "/feed.atom", "/api/v1/search", "/api/v1/search/export", "/metrics"):
        assert await caching(target, Cookie=cookie) == "no-store", target
    assert await caching("/nowhere", 404, Cookie=cookie) == "no-store"
    assert await caching("/static/style.css", Cookie=cookie) == "private, no-cache"
    assert await caching("/feed.atom", Authorization=f"Bearer {TOKEN}") == "private, no-cache"


async def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(web):
    web.configure(token=TOKEN)
    for target, headers, back in (
        ("/identify", {}, "/login?next=/identify"),
        ("/sources/crawl", {"Referer": f"{web.url}/source?name=a"}, "/login?next=/source?name%3Da"),
        ("/sources/crawl", {}, "/login"),
    ):
        assert (await web.post(target, 303, headers=headers)).headers["Location"] == back
