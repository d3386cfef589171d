"""What a site sent for a page that used to be read and now fails, in the form in which it is kept."""

from listwatch.config.source import Source
from listwatch.crawl.read.cleaning import storable
from listwatch.errors import FetchError
from listwatch.extract.documents.parsing import is_binary
from listwatch.fetch.identity import Identity
from listwatch.model.page import Link, Page
from listwatch.model.report import Answer

#: The most bytes of a body that are kept.
LARGEST_ANSWER = 256 * 1024

#: A secret that straddles the cut would not be found, so this many characters before it are dropped too.
_MARGIN = 4096
#: An API's answer to a request that it refuses may echo credentials that we cannot know, such as a signed token.
_REFUSALS = (400, 401, 403, 407)


def answer_in(response: Page, source: Source) -> Answer | None:
    """The start of the response's text, without the source's secrets. None if it has no text."""
    start = Page(response.link, response.url, response.body[:LARGEST_ANSWER], response.content_type)
    if response.head or response.reader or response.link.inline or is_binary(start):
        return None
    text = Identity(source).without_secrets(start.text)
    is_cut = len(response.body) > len(start.body)
    kept = storable(text[:-_MARGIN] if is_cut else text)
    return Answer(response.status, response.content_type, kept, is_cut)


def answer_of_failure(link: Link, error: FetchError, source: Source) -> Answer | None:
    if error.status is None or (error.status in _REFUSALS and b"<html" not in error.body[:1024].lower()):
        return None
    return answer_in(Page(link, link.url, error.body, status=error.status), source)
