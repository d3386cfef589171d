"""Finding the extractor of a source type. Each is imported only when it is asked for."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from inspect import isabstract
from typing import TYPE_CHECKING

from pydantic import BaseModel

from listwatch.config.source import INGESTED
from listwatch.errors import ConfigError
from listwatch.extract.base import Extractor

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "listwatch.extractors"

#: Each type's class, in `sites/TYPE/extractor.py`.
BUILT_IN = {
    "apt": "AptExtractor",
    "bucket": "BucketExtractor",
    "custom": "CustomExtractor",
    "directory": "DirectoryExtractor",
    "doxygen": "DoxygenExtractor",
    "filesearch": "FilesearchExtractor",
    "forge": "ForgeExtractor",
    "jsdelivr": "JsdelivrExtractor",
    "links": "LinksExtractor",
    "npm": "NpmExtractor",
    "oci": "OciExtractor",
    "pypi": "PypiExtractor",
    "rpm": "RpmExtractor",
    "wheelodex": "WheelodexExtractor",
}
#: Plug-ins could take these names before they were built in. Such a plug-in still has its sources.
_YIELDING = ("apt", "links", "oci", "rpm")


def is_built_in(name: str) -> bool:
    return name in BUILT_IN and not (name in _YIELDING and name in _plug_ins())


def known_types() -> list[str]:
    """The built-in types and those of installed plug-ins, sorted. Nothing is imported."""
    return sorted({*BUILT_IN, *_plug_ins()})


def extractor_class(type_name: str) -> type[Extractor]:
    """The extractor of a source type. Raises ConfigError for an unknown type or a broken plug-in."""
    name = type_name.strip().lower()
    if is_built_in(name):
        found: type[Extractor] = getattr(import_module(f"listwatch.extract.sites.{name}.extractor"), BUILT_IN[name])
        return found
    if name in _plug_ins():
        return _load(name, _plug_ins()[name])
    close = get_close_matches(name, known_types(), 1)
    hint = f"did you mean {close[0]!r}? The" if close else "the"
    raise ConfigError(f"unknown type {type_name!r}: {hint} types are {', '.join(known_types())}")


def options_model(type_name: str) -> type[BaseModel]:
    """The model of the source-file keys that belong to a type. Raises ConfigError."""
    return extractor_class(type_name).Options


@cache
def _plug_ins() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        name = point.name.lower()
        if name in _YIELDING or name not in (*BUILT_IN, INGESTED):
            found.setdefault(name, []).append(point)
    return found


def _load(name: str, points: list["EntryPoint"]) -> type[Extractor]:
    origins = sorted(f"{point.value} from {point.dist.name}" if point.dist else point.value for point in points)
    if len({point.value for point in points}) > 1:
        raise ConfigError(f"several plug-ins offer the type {name!r} ({'; '.join(origins)}): uninstall all but one")
    subject = f"the plug-in for type {name!r} ({origins[0]})"
    try:
        loaded = points[0].load()
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{subject} failed to import: {type(error).__name__}: {error}") from None
    if not (isinstance(loaded, type) and issubclass(loaded, Extractor)):
        raise ConfigError(f"{subject} is not a subclass of listwatch.Extractor")
    if isabstract(loaded):
        raise ConfigError(f"{subject} does not define {', '.join(sorted(loaded.__abstractmethods__))}")
    if not (isinstance(loaded.Options, type) and issubclass(loaded.Options, BaseModel)):
        raise ConfigError(f"{subject} has an Options attribute that is not a subclass of listwatch.Options")
    return loaded
