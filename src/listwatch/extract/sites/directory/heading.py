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

    def is_repeated_by(self, text: str) -> bool:
        """Whether a line only repeats the title or the path."""
        squeezed = "".join(text.split())
        return any(squeezed == "".join(own.split()) for own in self.texts if own == self.title or "/" in own)


def read_heading(tree: LexborHTMLParser, directory: str) -> Heading:
    nodes = (tree.css_first("head > title"), *tree.css("h1, h2, h3, h4")[:4])
    return heading_of([text_of(node) for node in nodes], directory)


def heading_of(texts: list[str], directory: str) -> Heading:
    """`texts` are the title and then the headings."""
    texts = [text[:_LONGEST] for text in texts]
    title = texts[0]
    wanted = url_segments(directory)
    announced = [path for text in texts if (path := _announced_path(text, wanted)) is not None]
    bare = [text.replace(" / ", "/") for text in texts if _is_bare_path(text)]
    mentioned = ["/".join(wanted) for text in texts if wanted and _mentions(text, "/".join(wanted))]
    paths = announced or bare or mentioned
    # A theme may have one fixed title for all pages, and the true path in a heading.
    fitting = [path for path in paths if _ends_in_name(path, wanted)]
    return Heading(
        title,
        texts,
        own_words=" ".join(wanted if directory else paths),
        announces=bool(announced),
        path=next(iter(fitting or paths), None),
        names_directory=any(_ends_in_name(text, wanted) for text in texts[1:]),
    )


def _ends_in_name(path: str, wanted: list[str]) -> bool:
    """Whether `path` ends in the name of the directory whose path is `wanted`."""
    return bool(wanted) and ends_with(segments(path), wanted[-1:])


def _is_bare_path(text: str) -> bool:
    # A name that the server could not decode leaves a gap between two slashes.
    return text.startswith("/") and "//" not in text.replace(" ", "")


def _announced_path(text: str, wanted: list[str]) -> str | None:
    """The path that a text such as "Index of /pub" gives, if it is such a text."""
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
        if _ends_in_name(reading, wanted):
            return reading
    path = readings[1].partition("?")[0]
    return path if "/" in path or path == "." else None


def _mentions(text: str, path: str) -> bool:
    """Whether a text ends in the path, as a theme's "Downloads: /pub/" does. A single name needs its slash."""
    text = text.removesuffix("/")
    if text.endswith((f" /{path}", f":/{path}")):
        return True
    return "/" in path and (text == path or text.endswith(f" {path}"))
