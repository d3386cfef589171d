"""Which addresses of a lock pass for the registry's, with its digest and without one."""

import pytest

from listwatch.ecosystems.manifest import LockedFile, Pin
from listwatch.model.entry import Entry
from listwatch.review.changes import LockChange
from listwatch.review.mismatch import Addresses, against_registry

OWN, PUBLIC, MIRROR = (f"https://{name}.example.org" for name in ("own", "public", "mirror"))
PATH, DIGEST = "/tide/-/tide-1.4.0.tgz", "ab" * 32


def passes(purl_type, url=None, index=None):
    """Whether the pin passes with the registry's digest, and whether without any."""
    listed = [Entry("release", "tide", "tide", sha256=DIGEST, url=OWN + PATH)]
    addresses = Addresses(f"{OWN}/", f"{PUBLIC}/", frozenset([OWN, MIRROR]))
    files = (LockedFile(frozenset(digests), url) for digests in ([f"sha256:{DIGEST}"], []))
    changes = (LockChange([Pin(purl_type, "tide", "1.4.0", (file,), index)], "new") for file in files)
    return tuple(not list(against_registry(change, listed, addresses)) for change in changes)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (OWN + PATH, (True, True)),
        (f"https://me@OWN.example.org:443{PATH}#part", (True, True)),
        (f"{OWN}{PATH}?from=elsewhere", (True, False)),
        (PUBLIC + PATH, (True, False)),
        (f"{MIRROR}/npm{PATH}", (True, False)),
        (f"http://own.example.org{PATH}", (False, False)),
        (f"http://mirror.example.org{PATH}", (False, False)),
        (f"{OWN}:8443{PATH}", (False, False)),
        (f"{OWN}/other{PATH}", (False, False)),
        (f"{OWN}@other.example.org{PATH}", (False, False)),
    ],
)
def test_an_address(url, expected):
    assert passes("npm", url) == expected


@pytest.mark.parametrize(
    ("index", "expected"),
    [(OWN, (True, True)), (PUBLIC, (True, False)), (MIRROR, (True, False)), ("http://own.example.org", (False, False))],
)
def test_an_index(index, expected):
    assert passes("pypi", index=index) == expected
