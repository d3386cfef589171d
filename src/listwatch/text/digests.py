"""Digests in the encodings that sites use."""

import binascii
import re
from collections.abc import Iterable
from contextlib import suppress

#: The bytes in a digest of each algorithm.
LENGTHS = {"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}
#: The algorithms that an entry may have, the preferred first, and the length of each one's digest in hex.
ALGORITHMS = {name: 2 * LENGTHS[name] for name in ("sha256", "sha1", "sha512", "md5")}

_LABELS = {name: re.compile(rf"(?ai:{name.replace('sha', 'sha-?')})[=: -]\s*") for name in LENGTHS}
_LABELLED = re.compile(r"(md5|sha-?(?:1|224|256|384|512))[-:=](.*)", re.IGNORECASE | re.DOTALL)
_PADDING = (b"", b"==", b"=")
_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")


def parse_digest(text: str, algorithm: str) -> str:
    """Lower-case hex for a digest in hex or either base64, with or without "sha256=" before. Raises ValueError."""
    length = LENGTHS[algorithm]
    value = text.strip()
    if label := _LABELS[algorithm].match(value):
        value = value[label.end() :]
    try:
        if len(value) == 2 * length:
            digest = bytes.fromhex(value)
        else:
            bare = value.rstrip("=").encode().translate(_STANDARD_ALPHABET)
            digest = binascii.a2b_base64(bare + _PADDING[length % 3], strict_mode=True)
    except ValueError:
        digest = b""
    if len(digest) != length:
        raise ValueError(f"{text.strip()[:80]!r} is not a {algorithm} digest in hex or base64")
    return digest.hex()


def parse_labelled(texts: Iterable[str]) -> frozenset[str]:
    """Digests as "sha256:HEX", from "sha256:HEX", "SHA-1=HEX" or the "sha512-BASE64" of an `integrity`.

    A text may hold several, apart by spaces. One that is no digest gives "invalid:TEXT", which matches no other.
    """
    return frozenset(_labelled(word) for text in texts for word in text.split())


def _labelled(text: str) -> str:
    if match := _LABELLED.fullmatch(text):
        algorithm = match[1].lower().replace("-", "")
        with suppress(ValueError):
            # An `integrity` may have options after a "?".
            return f"{algorithm}:{parse_digest(match[2].partition('?')[0], algorithm)}"
    return f"invalid:{text}"


def parse_digests(texts: list[str], algorithm: str) -> list[str]:
    """`parse_digest` of each. A column that spells all its digests in one way is read at once."""
    if not texts:
        return []
    label = _LABELS[algorithm].match(texts[0])
    prefix = label[0] if label else ""
    try:
        return _decode_together([text.removeprefix(prefix) for text in texts], LENGTHS[algorithm])
    except ValueError:
        return [parse_digest(text, algorithm) for text in texts]


def _decode_together(values: list[str], length: int) -> list[str]:
    if set(map(len, values)) == {2 * length}:
        width, joined = length, bytearray.fromhex("".join(values))
    else:
        # Zero bits fill each digest up to whole groups of four letters, and the bytes that they make are left out.
        filler = "A" * (-length % 3)
        width = length + len(filler)
        bare = [value.rstrip("=") for value in values] if values[0].endswith("=") else values
        if set(map(len, bare)) != {width // 3 * 4 - len(filler)}:
            raise ValueError("not all in base64")
        letters = (filler.join(bare) + filler).encode().translate(_STANDARD_ALPHABET)
        joined = bytearray(binascii.a2b_base64(letters, strict_mode=True))
    if len(joined) != width * len(values):
        raise ValueError("some hold spaces or padding")
    for step in range(width, length, -1):
        del joined[length::step]
    return joined.hex(" ", length).split(" ")
