import base64
import hashlib

import pytest

from listwatch.model.digests import parse_digest

DIGEST = hashlib.sha256(b"").digest()
BASE64 = base64.b64encode(DIGEST).decode()


@pytest.mark.parametrize(
    "text",
    [
        f" {DIGEST.hex().upper()}\n",
        f"SHA-256: {DIGEST.hex()}",
        BASE64,
        f"sha256-{BASE64}",
        "sha256=" + base64.urlsafe_b64encode(DIGEST).decode().rstrip("="),
    ],
)
def test_every_encoding_gives_lower_case_hex(text):
    assert parse_digest(text, "sha256") == DIGEST.hex()


@pytest.mark.parametrize("text", ["", DIGEST.hex()[:-1], DIGEST.hex()[:40], "z" * 64, "é" * 43, f"sha1={DIGEST.hex()}"])
def test_what_is_no_such_digest(text):
    with pytest.raises(ValueError, match="not a sha256 digest"):
        parse_digest(text, "sha256")
