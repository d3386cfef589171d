"""repodata/repomd.xml: where a repository's indexes lie, and their digests."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from listwatch.errors import NotRecognised
from listwatch.extract.documents.xml_tree import parse_xml
from listwatch.text.digests import LENGTHS, parse_digest
from listwatch.text.urls import encode_path, resolve

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class MetadataFile(NamedTuple):
    url: str
    #: As "sha256:HEX": that of the file, and that of what it holds if it is packed.
    digests: list[str]
    sizes: list[int]


def read_repomd(body: bytes, root: str) -> dict[str, MetadataFile]:
    """The files "primary" and, if there is one, "filelists". Raises NotRecognised."""
    document, files = parse_xml(body), {}
    for data in document.iterfind("{*}data"):
        if (kind := data.get("type", "")) in ("primary", "filelists"):
            try:
                files[kind] = _file(data, root)
            except ValueError as error:
                raise NotRecognised(f"repomd.xml is damaged: in its {kind}, {error}") from None
    if "primary" not in files:
        raise NotRecognised("the page is no repomd.xml of an RPM repository: it names no primary index")
    return files


def _file(data: Element, root: str) -> MetadataFile:
    checksums = [checksum_in(it) for it in (*data.findall("{*}checksum"), *data.findall("{*}open-checksum"))]
    if not checksums:
        raise ValueError("there is no checksum")
    sizes = [(data.findtext(name) or "").strip() for name in ("{*}size", "{*}open-size")]
    return MetadataFile(
        location_in(data.find("{*}location"), root),
        [f"{algorithm}:{parse_digest(text, algorithm)}" for algorithm, text in checksums],
        [int(size) for size in sizes if size.isascii() and size.isdigit()],
    )


def checksum_in(element: Element) -> tuple[str, str]:
    """The algorithm and the digest as it is written. Raises ValueError."""
    algorithm = element.get("type", "").lower()
    algorithm = "sha1" if algorithm == "sha" else algorithm
    if algorithm not in LENGTHS:
        raise ValueError(f"a checksum has the unknown type {algorithm[:20]!r}")
    return algorithm, element.text or ""


def location_in(element: Element | None, root: str) -> str:
    """The address of a <location>. Raises ValueError."""
    attributes = {} if element is None else element.attrib
    path, base = attributes.get("href", ""), attributes.get(_XML_BASE)
    # A base that is no web address, as on an installation medium, leaves the path where the metadata is.
    base = base and resolve(root, base.rstrip("/") + "/")
    url = resolve(base or root, path if "://" in path else encode_path(path.lstrip("/"), "/+~:"))
    if not path or not url:
        raise ValueError("the location is missing or faulty")
    return url
