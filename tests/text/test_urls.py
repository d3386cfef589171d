import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.text.urls import clean_url, decode_path, host_of, resolve

BASE = "https://example.org/pub/a/"


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" <HTTPS://Example.ORG:443> ", "https://example.org/"),
        ("http://example.org/a b/é?q=%26&r=100%#top", "http://example.org/a%20b/%C3%A9?q=%26&r=100%25"),
        ("http://bücher.example:8080/%40a%2f", "http://xn--bcher-kva.example:8080/%40a%2f"),
        ("http://[::1]:81/a/../b", "http://[::1]:81/b"),
    ],
)
def test_a_typed_url_is_made_ready_to_send(typed, url):
    assert clean_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "example.org",
        "ftp://example.org/",
        "http://",
        "http://a b/",
        "http://a:0/",
        "http://a:x/",
        "http://[",
        "http://me:hunter2@example.org/",
        "me:hunter2@example.org",
        "http://me:hunter2/@example.org",
    ],
)
def test_a_bad_url_is_refused_without_showing_a_password(typed):
    with pytest.raises(ValueError, match="URL") as caught:
        clean_url(typed)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("href", "url"),
    [
        (" b%2Fc%40#x ", BASE + "b%2Fc%40"),
        ("./a:b", BASE + "a:b"),
        ("?C=N;O=D", BASE + "?C=N;O=D"),
        ("caf\udce9", BASE + "caf%E9"),
        ("../", "https://example.org/pub/"),
        ("%2E%2e/b/.", "https://example.org/pub/b/"),
        (BASE + "../../../.b//c", "https://example.org/.b//c"),
        ("//me:pw@EXAMPLE.org:443", "https://example.org/"),
        ("//bücher.example/", "https://xn--bcher-kva.example/"),
        *((href, None) for href in ("mailto:a@example.org", "javascript:x()", "http://[", "//a:99999/", "//a\\b/")),
    ],
)
def test_a_link_is_resolved_with_its_escapes_kept(href, url):
    assert resolve(BASE, href) == url


@given(st.text("ab/.%2eE:?#@[]\\ é", max_size=12))
def test_resolving_twice_changes_nothing(href):
    url = resolve(BASE, href)
    assert url is None or (url.isascii() and resolve(BASE, url) == url)


def test_a_path_is_decoded_once_and_odd_bytes_stay_distinct():
    assert [decode_path(path) for path in ("a%2520+b", "%C3%A9", "%E9", "%E8")] == ["a%20+b", "é", "\\xe9", "\\xe8"]


def test_the_host_of_a_url():
    assert [host_of(url) for url in ("http://A.example:81/", "/a", "http://[")] == ["a.example", None, None]


_PIECES = ["a", "b.c", ".", "..", "/", "//", "@", "+", "-", ":", ";", "?", "#", "%2e", "é", "http://", "H.org", ":80"]
_PIECES += ["../", "#sha256=0a"]
_pieces = st.lists(st.sampled_from(_PIECES), max_size=6).map("".join)


@given(st.sampled_from(["", BASE, "http://u@h:80", "ftp://h/"]), _pieces, st.sampled_from(["", "https://"]), _pieces)
def test_a_plain_link_resolves_as_any_other(site, path, scheme, href):
    # The space takes a link the long way round.
    assert resolve(site + path, scheme + href) == resolve(site + path, f" {scheme}{href}")


@pytest.mark.parametrize(
    ("base", "href", "path"), [("/d/", "a;", "/d/a;"), ("/d/", "a;?x", "/d/a;?x"), ("/d/a;", "?x", "/d/a;?x")]
)
def test_a_semicolon_is_part_of_a_name(base, href, path):
    assert resolve(f"https://example.org{base}", href) == f"https://example.org{path}"
