"""What one crawl of a source works with.

The fingerprints are stored, so what goes into them belongs to the storage format.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from listwatch.config.source import Source
from listwatch.crawl.path_filter import PathFilter
from listwatch.errors import ListwatchError
from listwatch.extract.base import Extractor, LaterKey
from listwatch.extract.registry import extractor_class
from listwatch.model.page import Extraction, Link


@dataclass(frozen=True, slots=True)
class Plan:
    source: Source
    extractor: Extractor
    origins: list[str]
    start: Extraction
    selection: PathFilter
    #: Changes when an unchanged page could give another result.
    options: str
    #: Changes when even a published release's page could. Naming one more package does not touch it.
    rules: str

    @property
    def fingerprint(self) -> str:
        """Changes when an interrupted crawl could no longer be carried on."""
        links = ", ".join(map(_link_text, self.start.links))
        return _hash(f"({self.options!a}, [{links}], {self.source.allow_hosts!a})")


def plan_for(source: Source) -> Plan:
    """Raises ListwatchError if the source cannot be started."""
    try:
        extractor = extractor_class(source.type)(source.options)
        origins, start = extractor.origins(), extractor.start()
    except ListwatchError:
        raise
    except (Exception, SystemExit) as error:
        raise ListwatchError(f"the {source.type} extractor failed to start: {error!r}") from error
    rules = _digest(source.type, extractor.version, source.include, source.exclude, source.ignore_fields)
    keys = source.options.model_dump_json(exclude=_unused_later_keys(source.options), warnings=False, fallback=str)
    options = _digest(rules, keys, source.max_links)
    return Plan(source, extractor, origins, start, PathFilter(source.include, source.exclude), options, rules)


def origins_of(source: Source) -> list[str]:
    """Where the source's requests go; empty if its extractor is broken, which its crawl will report."""
    try:
        return extractor_class(source.type)(source.options).origins()
    except (Exception, SystemExit):
        return []


def _unused_later_keys(value: object) -> dict[Any, Any]:
    """The keys marked `LaterKey` that have their defaults, at any depth, as pydantic's `exclude` takes them."""
    unused: dict[Any, Any] = {}
    parts: dict[Any, Any] = {}
    if isinstance(value, BaseModel):
        parts = dict(value)
        for name, field in type(value).model_fields.items():
            if LaterKey in field.metadata and parts[name] == field.get_default(call_default_factory=True):
                unused[name] = True
    elif isinstance(value, dict):
        parts = value
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    return {key: below for key, part in parts.items() if (below := _unused_later_keys(part))} | unused


def _link_text(link: Link) -> str:
    """A link as fingerprints spell it. A field that `Link` gains is appended only where it is set."""
    return (
        f"Link(url={link.url!a}, listing={link.listing!a}, section={link.section!a}, role={link.role!a}, "
        f"data={link.data!a}, path={link.path!a}, immutable={link.immutable!a}, stage={link.stage!a}, "
        f"if_missing={link.if_missing!a}, accept={link.accept!a}, byte_range={link.byte_range!a}, "
        f"api={link.api!a}, any_host={link.any_host!a})"
    )


def _digest(*values: object) -> str:
    return _hash(ascii(values))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()
