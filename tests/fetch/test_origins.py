import pytest

from listwatch.fetch.origins import OriginPolicy, origin_of

POLICY = OriginPolicy(["http://example.org/pub/", "https://www.example.net/"], ["a.example.com", "b.example.com:8443"])


@pytest.mark.parametrize(
    ("url", "allowed", "trusted"),
    [
        ("http://EXAMPLE.org:80/other", True, True),
        ("https://example.org/", True, True),
        ("https://www.example.org/", True, False),
        ("https://example.net/", True, False),
        ("http://a.example.com:81/", True, False),
        ("https://b.example.com:8443/", True, False),
        ("https://b.example.com/", False, False),
        ("http://www.example.net/", False, False),
        ("http://example.org:8080/", False, False),
        ("http://files.example.org/", False, False),
        ("http://example.org.example.com/", False, False),
    ],
)
def test_where_requests_and_credentials_may_go(url, allowed, trusted):
    assert (POLICY.allows(origin_of(url)), POLICY.trusts(origin_of(url))) == (allowed, trusted)


@pytest.mark.parametrize(
    "url", ["ftp://example.org/", "http://a@example.org/", "http://example.org:x/", "http://[", ""]
)
def test_other_urls_have_no_origin(url):
    assert origin_of(url) is None
