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
