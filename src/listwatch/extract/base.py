"""The interface that every extractor implements, built in or plugged in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, final

from pydantic import BaseModel, ConfigDict

from listwatch.config.values import Url
from listwatch.errors import NotRecognised
from listwatch.model.entry import Entry
from listwatch.model.page import BodyReader, Credentials, Extraction, Link, Page, TableExtraction


class LaterKey:
    """Marks a key that a type gains after its first release: `alerts: Annotated[bool, LaterKey] = True`.

    Such a key counts in a crawl's fingerprints only when it differs from its default. Without the mark, an upgrade
    would read every page again and could not resume an interrupted crawl.
    """


class Options(BaseModel):
    """The keys of a source file that belong to its type. Subclass it to add some."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, str_strip_whitespace=True)

    #: Requests a second to a host, where neither the source nor [defaults] gives a `rate`.
    default_rate: ClassVar[float] = 1

    url: Url
    """Where the crawl starts."""

    def accepted_gaps(self) -> list[str]:
        """What these keys knowingly leave unwatched, a sentence each. A source's status shows them."""
        return []

    def has_quick_crawls(self) -> bool:
        """Whether the daemon makes quick crawls where `quick_every` is not set. They pay where links have stamps."""
        return False


class Extractor(ABC):
    """Knows one kind of site. `extract` is pure: the same page and options always give the same result."""

    #: The model of this type's options; `self.options` is an instance of it.
    Options: ClassVar[type[BaseModel]] = Options
    #: Raise this when the same page would now give another result, so that unchanged pages are read again.
    version: ClassVar[int] = 1
    #: The roles of the pages that list releases, and so are given a `Page.history`.
    history_roles: ClassVar[tuple[str, ...]] = ()
    #: The role of a page that is a registry's list of its packages, and links each one's own page.
    package_list_role: ClassVar[str | None] = None
    #: Added to the message when robots.txt bars a page: the ways on.
    when_barred: ClassVar[str] = "If you run the site or have leave to crawl it, set robots = false."
    #: False if no page is ever parsed as HTML, so that `max_nesting`, which guards that parser, does not apply.
    parses_html = True
    #: An entry's `url` is what the page says of it, so another address is a change. Otherwise it is mere noise.
    states_addresses = False
    #: A page shows only the latest entries, so new ones make up for those that leave when a collapse is judged.
    replaces_entries: ClassVar[bool] = False

    def __init__(self, options: Any) -> None:
        self.options = options

    def start(self) -> Extraction:
        """The first links, and any problems in finding them. Called on every crawl; may read local files."""
        return Extraction(links=[Link(self.options.url)])

    def start_within(self, prefixes: Sequence[str]) -> Extraction:
        """`start`, for a site that can list only the paths with these prefixes, which come from `include`."""
        return self.start()

    def credentials(self, url: str) -> Credentials | None:
        """What the type's own keys add to a request to the first origin. Type such a key as `SecretStr`."""
        return None

    def origins(self) -> list[str]:
        """URLs whose origins the crawl may contact. Credentials go to the first alone."""
        return [self.options.url]

    def lookup(self, name: str, spec: str) -> Link | None:
        """The page of a package that a release depends on, which selects just what an installer takes for `spec`.

        None if the source does not look that package up.
        """
        return None

    def body_reader(self, link: Link) -> BodyReader | None:
        """A new reader for a link whose body is to be read as a stream. `extract` finds it as `page.reader`."""
        return None

    def is_immutable(self, entry: Entry) -> bool:
        """Whether the options say of an entry of kind "tag" that it must never move."""
        return False

    @abstractmethod
    def extract(self, page: Page) -> Extraction:
        """What the page lists. Raises NotRecognised for any other page: that is never an empty listing."""

    def explain(self, page: Page) -> list[str]:
        """For `preview`: how each row of a page was read, or why it was left out."""
        return []

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        """Source-file keys for a URL or purl that is this type's by its form alone, so that nothing is fetched."""
        return None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        """Source-file keys that start a crawl at a fetched page, if it is this type's."""
        return None

    @classmethod
    def options_nearby(cls, page: Page) -> dict[str, Any] | None:
        """Source-file keys, if this type's metadata lies near an address. `Page.part` fetches it, or gives no body.

        The page's status is not 200 if the address itself showed nothing that could be read.
        """
        return None

    @classmethod
    def options_for_refusal(cls, page: Page) -> dict[str, Any] | None:
        """Source-file keys for an address that answers with an error page, if that shows it to be this type's."""
        return None

    @classmethod
    def reads_manifest(cls, path: Path) -> bool:
        """Whether this type's `from` key takes its packages from such a manifest or lock file."""
        return False

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        """What a saved page lists, with each entry's listing set: HTML, JSON, or the text copied from a browser."""
        raise NotRecognised("this type reads no saved pages")


class TableExtractor(Extractor):
    """A built-in type that reads long lists column by column. The crawl takes the columns, and makes no entries."""

    @abstractmethod
    def extract_table(self, page: Page) -> TableExtraction:
        """As `extract`."""

    @final
    def extract(self, page: Page) -> Extraction:
        return self.extract_table(page).with_entries()


def extract_table(extractor: Extractor, page: Page) -> TableExtraction:
    if isinstance(extractor, TableExtractor):
        return extractor.extract_table(page)
    return TableExtraction.of(extractor.extract(page))
