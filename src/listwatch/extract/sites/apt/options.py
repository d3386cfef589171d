"""The keys of an `apt` source."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from listwatch.config.common import Text
from listwatch.extract.repositories.base import FolderUrl, RepositoryOptions


def _suite(text: str) -> str:
    if text in (".", "/"):
        return "./"
    if not re.fullmatch(r"[\w.+~:/-]+", text) or ".." in text.split("/"):
        raise ValueError(f'{text!r} is not one suite, such as "stable", or a flat repository\'s folder, such as "./"')
    return text.lstrip("/")


def _words(texts: tuple[str, ...]) -> tuple[str, ...]:
    """A sources.list has several in one string."""
    return tuple(dict.fromkeys(word for text in texts for word in text.replace(",", " ").split()))


def _suites(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_suite, _words(texts))))


_Words = Annotated[tuple[Text, ...], AfterValidator(_words)]


class AptOptions(RepositoryOptions):
    url: FolderUrl
    """The folder that holds dists/, as in sources.list."""
    suites: Annotated[tuple[Text, ...], Field(min_length=1), AfterValidator(_suites)]
    """Names such as "stable". One that ends in a slash, such as "./", is the folder of a flat repository."""
    components: _Words = ()
    """Names such as "main". Default: all that Release lists."""
    architectures: _Words = ()
    """Names such as "amd64"; packages for "all" are always read. Default: all that Release lists."""
    check_valid_until: bool = True
    """Report a Release that is past its Valid-Until. Set false for an archive or a snapshot."""
