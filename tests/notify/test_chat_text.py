import pytest

from listwatch.config.settings import NotifyTarget
from listwatch.ecosystems.manifest import index_address, without_secrets
from listwatch.notify.chat_text import inert, safe_link
from listwatch.notify.messages import Message
from listwatch.notify.senders import send


@pytest.mark.parametrize(
    ("crawled", "shown"),
    [
        ("see https://e.example.org/a.b", "see https[://]e[.]example[.]org/a.b"),
        ("WWW.example.org", "WWW[.]example[.]org"),
        ("`@octocat` _@ann @here/x", "`@ octocat` _@ ann @ here/x"),
        ("@acme/tide@1.0 tide@2.0 setup.py", "@acme/tide@1.0 tide@2.0 setup.py"),
    ],
)
def test_crawled_text_is_no_link_and_no_mention(crawled, shown):
    assert inert(crawled) == shown


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("http://[::1]:80/a%20b?c=d", "http://[::1]:80/a%20b?c=d"),
        (
            "https://example.org/) @ann [x](https://e.test",
            "https://example.org/%29%20%40ann%20%5Bx%5D%28https%3A//e.test",
        ),
        ("https://example.org@e.test/", None),
        ("javascript:alert(1)", None),
        ("https://example.org/" + "a" * 500, None),
    ],
    ids=range(5),
)
def test_a_files_link_is_one_link(url, link):
    assert safe_link(url) == link


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:a/SECRET@example.org/g.tgz", "https://***@example.org/g.tgz"),
        ("https://ann:a@b/c?SECRET@example.org/g.tgz", "https://***@example.org/g.tgz"),
        ("https://SECRET@example.org/@acme/g.tgz", "https://***@example.org/@acme/g.tgz"),
        ("https://ann:SECRET@example.org/@acme/g.tgz", "https://***@example.org/@acme/g.tgz"),
        ("git+https://ann:SECRET@example.org/g.git@v1", "git+https://***@example.org/g.git@v1"),
        ("https://example.org:8080/@acme/g@1.0", "https://example.org:8080/@acme/g@1.0"),
    ],
)
def test_a_password_in_a_lock_is_never_shown(url, shown):
    assert without_secrets(url) == shown
    assert index_address(url) == shown.replace("***@", "")


@pytest.mark.parametrize(
    ("plugin", "url"),
    [
        ("telegram.NotifyTelegram", "tgram://123456789:abcdefg_hijklmnop/100"),
        ("telegram.NotifyTelegram", "tgram://123456789:abcdefg_hijklmnop/100?format=markdown"),
        ("google_chat.NotifyGoogleChat", "gchat://space/key/token"),
    ],
)
async def test_a_long_digest_keeps_its_last_line(receiver, monkeypatch, plugin, url):
    monkeypatch.setattr(f"apprise.plugins.{plugin}.notify_url", f"{receiver.url}/")
    receiver.refuse = lambda request: 200
    lines = [f"added a_b-{number}.tar.gz & " + "x_y.z- " * 30 for number in range(25)]
    message = Message("\n".join(["listwatch: many", *lines]), {}, more="see https://index.example.org/THEEND")
    await send(NotifyTarget("chat", url), message)
    [request] = receiver.requests
    assert request.body.count(b"added") > 5
    assert b"THEEND" in request.body
