"""A Packages index: one paragraph of fields for each .deb."""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from listwatch.ecosystems.deb.relations import dependencies
from listwatch.errors import NotRecognised
from listwatch.extract.repositories.builds import Build
from listwatch.extract.repositories.slices import SlicedIndex, slice_of
from listwatch.text.purl import Purl
from listwatch.text.strings import quote as quoted
from listwatch.text.urls import resolve

_NAME = re.compile(rb"(?:^|\n)package:[ \t]*(\S+)", re.IGNORECASE)
_DIGESTS = ("sha256", "sha1", "sha512")
_FIELDS = ("package", "version", "architecture", "filename", "size", "source", "depends", "pre-depends", *_DIGESTS)
_FIELD = re.compile(rf"\n({'|'.join(_FIELDS)}):[ \t]*(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.ASCII)
_WORD = re.compile(r"[0-9A-Za-z][\w.+~:-]{0,254}", re.ASCII)


class PackagesIndex(SlicedIndex):
    terminator = b"\n\n"

    def sort(self, records: bytes) -> None:
        for paragraph in records.removeprefix(b"\xef\xbb\xbf").split(b"\n\n"):
            if name := _NAME.search(paragraph):
                buffer = self.buffers[slice_of(name[1].lower())]
                buffer += paragraph
                buffer += b"\n\n"
            elif paragraph.strip():
                raise NotRecognised(f"this is no Packages index: it holds {quoted(paragraph[:80].decode('latin-1'))}")

    def sort_last(self, rest: bytes) -> None:
        self.sort(rest.removesuffix(b"\n"))

    def by_package(self, records: bytes) -> dict[bytes, list[bytes]]:
        found = defaultdict(list)
        for paragraph in records.split(b"\n\n"):
            if name := _NAME.search(paragraph):
                found[name[1].lower()].append(paragraph + b"\n\n")
        return found


def read_builds(records: bytes, root: str, vendor: str, problems: list[str]) -> Iterator[Build]:
    """`root` is the address at which each `Filename` starts."""
    for paragraph in records.decode(errors="replace").split("\n\n"):
        if pairs := _FIELD.findall("\n" + paragraph):
            fields = {name.lower(): value.rstrip() for name, value in pairs}
            try:
                if len(fields) < len(pairs):
                    raise ValueError("it has a field twice")
                yield _build(fields, root, vendor)
            except ValueError as error:
                problems.append(f"the package {quoted(fields.get('package', ''))} cannot be read: {error}")


def _build(fields: dict[str, str], root: str, vendor: str) -> Build:
    name, version, arch = _word(fields, "package"), _word(fields, "version"), _word(fields, "architecture")
    path, size = fields.get("filename", "").removeprefix("./"), fields.get("size", "")
    url = resolve(root, quote(path.lstrip("/"), "/+~:"))
    if not path or not url:
        raise ValueError("its Filename is missing or faulty")
    relations = ",".join((fields.get("pre-depends", ""), fields.get("depends", "")))
    return Build(
        listing=str(Purl("deb", f"{vendor}/{name}", version, arch=arch)),
        url=url,
        file_name=path.rpartition("/")[2],
        size=int(size) if size.isascii() and size.isdigit() else None,
        digests={algorithm: fields[algorithm] for algorithm in _DIGESTS if algorithm in fields},
        attrs={"arch": arch, "source_package": fields.get("source", "").partition(" ")[0] or name},
        dependencies=dependencies(relations),
    )


def _word(fields: dict[str, str], name: str) -> str:
    if not _WORD.fullmatch(value := fields.get(name, "")):
        raise ValueError(f"its {name.title()} is missing or faulty")
    return value
