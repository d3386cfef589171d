"""What a page's title and headings say about the directory that it lists."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from listwatch.extract.documents.parsing import text_of
from listwatch.extract.sites.directory.place import ends_with, segments, url_segments

_ANNOUNCEMENT = re.compile(
    r"(?:\b(?:index (?:of|for)|directory (?:listing|index|contents)(?: for| of| --?)?|listing (?:of|directory)|"
    r"contents of|files within|index (?:de|von|di|van)(?= /)|[ií]ndice d[ei](?= /)|inhalt von(?= /)):? ?|"
    r"^(?:directory|listing): |\brevision \d+: (?=/)|^[\w.:-]+ - (?=/))(?P<path>.*)",
    re.IGNORECASE,
)
_TRAILER = re.compile(r"(?<=\S) (?:[-|\u00b7\u2013\u2014]|on|at) ")
_LONGEST = 8192


@dataclass(slots=True)
class Heading:
    title: str
    texts: list[str]
    #: The directory's own path, whose words say nothing about the page.
    own_words: str
    #: The page calls itself an index: "Index of /pub".
    announces: bool = False
    path: str | None = None
    #: A heading is the directory's name, or a path that ends in it.
    names_directory: bool = False

    def holds(self, text: str) -> bool:
        """Whether a line only repeats the title or the path."""
        squeezed = "".join(text.split())
        return any(squeezed == "".join(own.split()) for own in self.texts if own == self.title or "/" in own)


def read_heading(tree: LexborHTMLParser, directory: str) -> Heading:
    return heading_of(
        [text_of(node) for node in (tree.css_first("head > title"), *tree.css("h1, h2, h3, h4")[:4])], directory
    )


def heading_of(texts: list[str], directory: str) -> Heading:
    """`texts` are the title and then the headings."""
    texts = [text[:_LONGEST] for text in texts]
    title = texts[0]
    wanted = url_segments(directory)
    announced = [path for text in texts if (path := _announced_path(text, wanted)) is not None]
    # Breadcrumbs, or a theme's "Downloads: /pub/". A name that the server could not decode leaves a gap.
    bare = [text.replace(" / ", "/") for text in texts if text.startswith("/") and "//" not in text.replace(" ", "")]
    mentioned = ["/".join(wanted) for text in texts if wanted and _mentions(text, "/".join(wanted))]
    paths = announced or bare or mentioned
    # A theme may have one fixed title for all pages, and the true path in a heading.
    path = next(
        (path for path in paths if wanted and ends_with(segments(path), wanted[-1:])), paths[0] if paths else None
    )
    named = bool(wanted) and any(ends_with(segments(text), wanted[-1:]) for text in texts[1:])
    return Heading(title, texts, " ".join([*wanted, *([] if directory else paths)]), bool(announced), path, named)


def _announced_path(text: str, wanted: list[str]) -> str | None:
    match = _ANNOUNCEMENT.search(text)
    if not match:
        return None
    path = match["path"]
    if path.startswith("[/"):
        path = path[1:].rpartition("]")[0]
    # What follows the path may be the site's name or the request's query; but a name can hold the same marks.
    readings = [path, _TRAILER.split(path)[0], path.rpartition("?")[0] or path]
    readings += [path[: trailer.start()] for trailer in list(_TRAILER.finditer(path))[-2:]]
    for reading in readings:
        if wanted and ends_with(segments(reading), wanted[-1:]):
            return reading
    path = readings[1].partition("?")[0]
    return path if "/" in path or path == "." else None


def _mentions(text: str, path: str) -> bool:
    words = text.removesuffix("/")
    return words.endswith((f" /{path}", f":/{path}")) or ("/" in path and (words == path or words.endswith(f" {path}")))
