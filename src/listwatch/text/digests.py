"""Digests in the encodings that sites use."""

import binascii
import re

LENGTHS = {"md5": 16, "sha1": 20, "sha256": 32}

_LABELS = {name: re.compile(rf"(?ai:{name.replace('sha', 'sha-?')})[=: -]\s*") for name in LENGTHS}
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
