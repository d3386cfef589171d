"""Telling which source type a URL, a page or a manifest belongs to, by asking each extractor."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from listwatch.errors import ConfigError, NotRecognised, UsageError
from listwatch.extract.base import Extractor
from listwatch.extract.documents.advice import advice_for
from listwatch.extract.documents.parsing import describe, looks_like_json, parse_html
from listwatch.extract.registry import BUILT_IN, extractor_class, is_built_in, known_types
from listwatch.model.page import Extraction, Page

log = logging.getLogger(__name__)

T = TypeVar("T")

#: Many sites' pages would also pass for a directory index, and any index for a page of links, so these are asked last.
_GENERIC = {"directory": 1, "links": 2}
#: It takes npm's packages and lock files too, but the `npm` type sees more of them.
_SUPERSEDED = "jsdelivr"


def keys_for_url(text: str) -> dict[str, Any] | None:
    """Source-file keys, with "type", for a URL or purl whose form alone tells its type."""
    for name, keys in _answers(lambda extractor: extractor.options_for_url(text.strip())):
        return {"type": name, **keys}
    return None


def keys_for_page(page: Page) -> dict[str, Any]:
    """Source-file keys, with "type", that start a crawl at a fetched page. Raises NotRecognised."""
    for name, keys in _answers(lambda extractor: extractor.options_for_page(page)):
        return {"type": name, **keys}
    advice = advice_for(parse_html(page)) or (
        '. If it is a listing, write a source of type "custom" that gives its `rows` and `[fields]`'
    )
    raise NotRecognised(f"got {_describe(page)}, which no source type recognises{advice}")


def keys_for_file(page: Page) -> dict[str, Any] | None:
    """Source-file keys, with "type", if the headers of a response show it to be a single file and no list."""
    keys = extractor_class("links").options_for_page(page)
    return keys and {"type": "links", **keys}


def keys_nearby(page: Page) -> dict[str, Any] | None:
    """Source-file keys, with "type", if a repository's metadata lies near the page. Raises PartNeeded."""
    for name, keys in _answers(lambda extractor: extractor.options_nearby(page)):
        return {"type": name, **keys}
    return None


def keys_for_refusal(page: Page) -> dict[str, Any] | None:
    """Source-file keys, with "type", if an error page shows whose address was asked for."""
    for name, keys in _answers(lambda extractor: extractor.options_for_refusal(page)):
        return {"type": name, **keys}
    return None


def keys_for_manifest(path: Path) -> dict[str, Any]:
    """Source-file keys, with "type", that follow a manifest or lock file. Raises UsageError."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file")
    for name, _ in _answers(lambda extractor: extractor.reads_manifest(path) or None):
        return {"type": name, "from": str(path.absolute())}
    raise UsageError(
        f"{path} is not a manifest or lock file that any source type reads, such as requirements.txt or package.json"
    )


def read_saved(page: Page) -> tuple[str, Extraction]:
    """The type of a saved page, and what the page lists. Raises NotRecognised."""
    refusals: dict[str, NotRecognised] = {}
    for answer in _answers(lambda extractor: extractor.read_saved(page), refusals):
        return answer
    # A type that knows the page for its own and still cannot read it has the more useful reason.
    for name, _ in _answers(lambda extractor: extractor.options_for_page(page)):
        if name in refusals:
            raise NotRecognised(f"it looks like a page of type {name!r}, but {refusals[name]}")
    raise NotRecognised(f"the file holds {_describe(page)}, which no source type recognises")


def _answers(
    ask: Callable[[type[Extractor]], T | None], refusals: dict[str, NotRecognised] | None = None
) -> Iterator[tuple[str, T]]:
    """Each type that has an answer, and the answer, from the most specific type to the least."""
    plug_ins = [name for name in known_types() if name not in BUILT_IN]
    for name in sorted([*BUILT_IN, *plug_ins], key=lambda name: (_GENERIC.get(name, 0), name == _SUPERSEDED)):
        try:
            answer = ask(extractor_class(name))
        except NotRecognised as refusal:
            if refusals is not None:
                refusals[name] = refusal
        except (Exception, SystemExit) as error:
            if is_built_in(name):
                raise
            reason = error if isinstance(error, ConfigError) else f"the plug-in for type {name!r} raised {error!r}"
            log.warning("%s; it is skipped", reason)
        else:
            if answer is not None:
                yield name, answer


def _describe(page: Page) -> str:
    if looks_like_json(page):
        return "a JSON document"
    if b"\0\0" in page.body[:1024]:
        return "binary data"
    return describe(parse_html(page))
