import base64
import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.text.digests import LENGTHS, parse_digest, parse_digests, parse_labelled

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


SPELLINGS = [
    bytes.hex,
    lambda digest: digest.hex().upper(),
    lambda digest: base64.b64encode(digest).decode(),
    lambda digest: base64.urlsafe_b64encode(digest).decode().rstrip("="),
]


@pytest.mark.parametrize("algorithm", LENGTHS)
@pytest.mark.parametrize("label", ["", "{}=", "{}-", "{}: "])
@pytest.mark.parametrize("spellings", [*([it] for it in SPELLINGS), SPELLINGS])
def test_a_column_of_digests_in_any_spelling(algorithm, label, spellings):
    digests = [hashlib.new(algorithm, bytes([number])).digest() for number in range(9)]
    texts = [label.format(algorithm) + spellings[n % len(spellings)](digest) for n, digest in enumerate(digests)]
    assert parse_digests(texts, algorithm) == [digest.hex() for digest in digests]


@given(
    st.lists(st.lists(st.sampled_from([BASE64, DIGEST.hex(), "sha256=", "\n", "=", "A", " "]), max_size=3).map("".join))
)
def test_a_column_reads_as_its_cells_do(texts):
    try:
        expected = [parse_digest(text, "sha256") for text in texts]
    except ValueError:
        with pytest.raises(ValueError, match="not a sha256 digest"):
            parse_digests(texts, "sha256")
    else:
        assert parse_digests(texts, "sha256") == expected


def test_labelled_digests_have_one_spelling():
    spellings = [f"sha256-{BASE64}?option", f"SHA-256={DIGEST.hex().upper()} sha1-short"]
    assert parse_labelled(spellings) == {f"sha256:{DIGEST.hex()}", "invalid:sha1-short"}
