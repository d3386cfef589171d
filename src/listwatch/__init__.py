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
    from listwatch.model.entry import Change, Entry
    from listwatch.model.page import Extraction, Link, Page
    from listwatch.model.report import CrawlReport

__all__ = [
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
    "open_index",
]

# Imported on first use, so that the command line starts quickly.
_MODULES = ("errors", "model.entry", "model.page", "model.report", "api", "extract.base")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if value := getattr(import_module(f"listwatch.{module}"), name, None):
                return value
    raise AttributeError(f"module 'listwatch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
