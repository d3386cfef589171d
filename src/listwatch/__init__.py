"""listwatch turns listing pages into a local index that remembers.

The names in `__all__` are the public API. Every other module and name may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from listwatch.version import __version__ as __version__

if TYPE_CHECKING:
    from listwatch.api import Index, open_index
    from listwatch.errors import ListwatchError, NotRecognised
    from listwatch.extract.base import Extractor, Options
    from listwatch.extract.documents.parsing import parse_html, parse_json, text_of
    from listwatch.model.alert import Alert
    from listwatch.model.entry import Change, Entry
    from listwatch.model.page import Extraction, Link, Page
    from listwatch.model.report import CrawlReport
    from listwatch.text.dates import parse_date
    from listwatch.text.digests import parse_digest
    from listwatch.text.purl import Purl, parse_purl
    from listwatch.text.sizes import parse_size
    from listwatch.text.urls import resolve

__all__ = [
    "Alert",
    "Change",
    "CrawlReport",
    "Entry",
    "Extraction",
    "Extractor",
    "Index",
    "Link",
    "ListwatchError",
    "NotRecognised",
    "Options",
    "Page",
    "Purl",
    "open_index",
    "parse_date",
    "parse_digest",
    "parse_html",
    "parse_json",
    "parse_purl",
    "parse_size",
    "resolve",
    "text_of",
]

# Imported on first use, so that the command line starts quickly.
_MODULES = (
    *("errors", "text.dates", "text.digests", "text.purl", "text.sizes", "text.urls"),
    *("model.alert", "model.entry", "model.page", "model.report", "api", "extract.base", "extract.documents.parsing"),
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if value := getattr(import_module(f"listwatch.{module}"), name, None):
                return value
    raise AttributeError(f"module 'listwatch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
