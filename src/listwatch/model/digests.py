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
    length, column = LENGTHS[algorithm], "\n".join(["", *texts])
    if texts and column.count("\n") == len(texts):
        if label := _LABELS[algorithm].match(texts[0]):
            column = column.replace(f"\n{label[0]}", "\n")
        filler = -length % 3
        if re.fullmatch(f"(?:\n[0-9a-fA-F]{{{2 * length}}})*+", column):
            return column.lower().split()
        if re.fullmatch(f"(?:\n[A-Za-z0-9+/_-]{{{(length + filler) // 3 * 4 - filler}}}={{0,2}})*+", column):
            # Zero bits fill each digest up to whole groups of four letters, and the bytes that they make are cut off.
            letters = f"{column[1:]}\n".replace("=", "").replace("\n", "A" * filler)
            joined = binascii.a2b_base64(letters.encode().translate(_STANDARD_ALPHABET)).hex()
            return [joined[start : start + 2 * length] for start in range(0, len(joined), 2 * (length + filler))]
    return [parse_digest(text, algorithm) for text in texts]
