"""Asking the server whether a row is a directory or a file, where the page leaves that in doubt.

Each name is asked about once, by HEAD, and the answer is remembered with the page.
"""

from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.index import IndexPage, KindEvidence
from listwatch.model.page import Link, Page
from listwatch.text.downloads import is_download

#: A file system gives a directory a multiple of this as its size.
_SECTOR = 512
#: Asking for it shows whether a server answers for any path at all.
NO_SUCH_DIRECTORY = "listwatch-no-such-directory/"


def question(url: str) -> Link:
    """A HEAD whose refusal does not fail the page."""
    return Link(url, method="HEAD", if_missing="skip")


def settle_kinds(
    index: IndexPage, page: Page, directory: str, known: Mapping[str, bool], *, site_marks: bool
) -> dict[str, bool]:
    """Put the doubtful rows right, and return for each of their names whether it is a directory.

    `known` has the earlier answers. `site_marks` says that the page above this one marked its directories.
    """
    rows = index.rows
    doubtful = _doubtful_rows(index, directory, site_marks=site_marks)
    unasked = [position for position in doubtful if rows.name[position] not in known]
    guesses = {rows.url[position].removesuffix("/"): rows.is_directory[position] for position in unasked}
    asked = _ask(page, directory, guesses)
    answers = {}
    for position in doubtful:
        name, url = rows.name[position], rows.url[position].removesuffix("/")
        answers[name] = known[name] if name in known else asked[url]
        if answers[name] != rows.is_directory[position]:
            rows.is_directory[position] = answers[name]
            rows.url[position] = f"{url}/" if answers[name] else url
            rows.size[position], rows.size_slack[position] = index.kinds.guessed.get(name, (None, 0))
            rows.sha256[position] = None
    return answers


def _doubtful_rows(index: IndexPage, directory: str, *, site_marks: bool) -> list[int]:
    """The positions of the rows whose kind the page does not show, and whose address a HEAD can tell about."""
    rows, kinds = index.rows, index.kinds
    may_hide_directories = not (kinds.marks_directories or site_marks)
    if not kinds.guessed and not may_hide_directories:
        return []
    origin = "{}://{}/".format(*urlsplit(directory))
    doubtful = []
    for position, name in enumerate(rows.name):
        if name in kinds.guessed or (may_hide_directories and _may_be_directory(name, rows.size[position], kinds)):
            url = rows.url[position]
            if url.startswith(origin) and "?" not in url and "/" not in name:
                doubtful.append(position)
    return doubtful


def _may_be_directory(name: str, size: int | None, kinds: KindEvidence) -> bool:
    """Whether a row that passes for a file's could as well be a directory's, on a page that marks none."""
    if size is not None:
        if kinds.announces and kinds.marks_parent:
            return False
        # A home-made script may show the size of all that a directory holds.
        if size % _SECTOR and (kinds.announces or words.has_extension(name)):
            return False
    return not (words.COMMON_ENDING.search(name) or words.PAGE_EXTENSION.search(name) or is_download(name))


def _ask(page: Page, directory: str, guesses: Mapping[str, bool]) -> dict[str, bool]:
    """Whether each address, which has no last slash, is a directory's. Where the server does not tell, the guess."""
    verdicts = dict(guesses)
    unclear = []
    for url, answer in zip(guesses, page.all_parts(list(map(question, guesses))), strict=True):
        if answer.status != HTTPStatus.OK:
            continue
        if answer.url != url and answer.url.endswith(f"/{url.rpartition('/')[2]}/"):
            verdicts[url] = True
        elif answer.content_type and not _is_html(answer):
            verdicts[url] = False
        elif answer.url == url:
            unclear.append(url)
    # Some servers show a directory without redirecting. Unlike a file that is a page, it is there with a slash too.
    with_slashes = page.all_parts([question(f"{url}/") for url in unclear])
    for url, answer in zip(unclear, with_slashes, strict=True):
        is_there = answer.status == HTTPStatus.OK and answer.url == f"{url}/" and _is_html(answer)
        if not is_there or page.part(question(directory + NO_SUCH_DIRECTORY)).status != HTTPStatus.OK:
            verdicts[url] = is_there
    return verdicts


def _is_html(answer: Page) -> bool:
    return "html" in answer.content_type.lower()
