"""The SHA-256 that a row shows for its file: in a cell, or in the fragment of its link."""

import re

from listwatch.extract.sites.directory.markup.lines import Anchor, Line, Text
from listwatch.extract.sites.directory.markup.records import Header, ListedRow

#: Other digests that have 64 hex digits, or a SHA-256 of something else than the file.
OTHER_DIGEST = re.compile(r"sha-?3(?!84)|sha-?512/256|blake|\bb[23]sum|keccak|\bsm3\b|gost|etag|commit|key", re.I)
_IN_TEXT = re.compile(r"(?<![\w./-])[0-9a-fA-F]{64}(?![\w/-]|\.\w)")
_IN_FRAGMENT = re.compile(r"#sha-?256=([0-9a-f]{64})(?:&|$)", re.IGNORECASE)


def shown_sha256(row: ListedRow, line: Line, header: Header | None) -> str | None:
    """The one SHA-256 on the row's line. None if there are several, or if it may be another file's."""
    found = set()
    for piece in line:
        if isinstance(piece, Anchor) and (fragment := _IN_FRAGMENT.search(piece.href or "")):
            if any(target.name == row.target.name for target in piece.targets):
                found.add(fragment[1].lower())
        elif isinstance(piece, Text) and len(piece.text) >= 64 and not (piece.anchor and piece.anchor.label):
            found.update(map(str.lower, _IN_TEXT.findall(piece.text)))
    if len(found) != 1 or (header and header.names_other_digest):
        return None
    labels = [piece.text for piece in line if isinstance(piece, Text) and not piece.anchor]
    return None if any(map(OTHER_DIGEST.search, labels)) else found.pop()
