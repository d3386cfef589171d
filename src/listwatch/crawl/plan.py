"""What one crawl of a source works with."""

import hashlib
from dataclasses import dataclass

from listwatch.config.source import Source
from listwatch.crawl.selection import Selection
from listwatch.errors import ListwatchError
from listwatch.extract.base import Extractor
from listwatch.extract.registry import extractor_class
from listwatch.model.page import Extraction


@dataclass(frozen=True, slots=True)
class Plan:
    source: Source
    extractor: Extractor
    origins: list[str]
    start: Extraction
    selection: Selection
    #: Changes when an unchanged page could give another result.
    options: str
    #: Changes when even a published release's page could. Naming one more package does not touch it.
    rules: str

    @property
    def fingerprint(self) -> str:
        """Changes when an interrupted crawl could no longer be carried on."""
        return _digest(self.options, self.start.links, self.source.allow_hosts)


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
    options = _digest(rules, source.options.model_dump_json(warnings=False, fallback=str), source.max_links)
    return Plan(source, extractor, origins, start, Selection(source.include, source.exclude), options, rules)


def origins_of(source: Source) -> list[str]:
    """Where the source's requests go; empty if its extractor is broken, which its crawl will report."""
    try:
        return extractor_class(source.type)(source.options).origins()
    except (Exception, SystemExit):
        return []


def _digest(*values: object) -> str:
    return hashlib.blake2b(ascii(values).encode(), digest_size=6).hexdigest()
