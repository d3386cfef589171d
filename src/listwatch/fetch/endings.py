"""Whether a document shows its own end, for a response that ends only by closing the connection."""

import json
import re

from listwatch.model.text import bom_encoding

_XML_ROOT = re.compile(r"<([a-z_][\w:.-]*)")
_ZIP_END = b"PK\x05\x06"
_TAIL = 65536 + 22


def shows_its_end(body: bytes) -> bool:
    if body.startswith(b"PK"):
        return _zip_ends(body)
    text = body.decode(bom_encoding(body) or "utf-8", "replace").strip()
    if text.startswith(("{", "[")):
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return False
        return True
    endings = ["</html>", "</body>"]
    if text.startswith("<?xml") and (root := _XML_ROOT.search(text[:4096].lower())):
        endings.append(f"</{root[1]}>")
    return _without_trailers(text[-_TAIL:].lower()).endswith(tuple(endings))


def _zip_ends(body: bytes) -> bool:
    start = body.rfind(_ZIP_END, -_TAIL)
    return start >= 0 and start + 22 + int.from_bytes(body[start + 20 : start + 22], "little") == len(body)


def _without_trailers(tail: str) -> str:
    """Caches and analytics append comments and scripts after a page's last tag."""
    while True:
        if tail.endswith("-->"):
            tail = tail.rpartition("<!--")[0].rstrip()
        elif tail.endswith("</script>"):
            tail = tail.rpartition("<script")[0].rstrip()
        else:
            return tail
