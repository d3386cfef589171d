"""Running a source's regular expressions on crawled text, under a limit of time."""

import time
from collections.abc import Iterable
from functools import lru_cache

import regex

from listwatch.errors import NotRecognised

#: Seconds of CPU for one pattern on one page: so many, and more for each text and character that it is run on.
#: A sound pattern needs under a tenth of that.
_SECONDS, _PER_TEXT, _PER_CHARACTER = 2.0, 100e-6, 1e-6

Match = regex.Match[str]


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile with the `regex` package, whose searches, unlike those of `re`, can be stopped. Raises ValueError."""
    try:
        return regex.compile(pattern, regex.VERSION0)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a valid regular expression: {error}") from None


class Searcher:
    """The searches of one pattern on one page. Raises NotRecognised once they have taken too long together."""

    def __init__(self, pattern: str) -> None:
        self._pattern = compile_pattern(pattern)
        self._left = _SECONDS

    def search(self, text: str) -> Match | None:
        self._left += _PER_TEXT + _PER_CHARACTER * len(text)
        began = time.thread_time()
        try:
            return self._pattern.search(text, timeout=max(self._left, 0))
        except (TimeoutError, MemoryError):
            raise NotRecognised(
                f"the regex {self._pattern.pattern!r} takes too long on {text[:40]!r}: anchor it with ^, and avoid a "
                "repeat of what itself repeats, as in (a+)+"
            ) from None
        finally:
            self._left -= time.thread_time() - began

    def matches(self, texts: Iterable[str]) -> list[Match]:
        return [match for text in texts if (match := self.search(text))]


def kept_part(match: Match) -> str:
    """The first group that matched something, or the whole match if the pattern has no groups."""
    return next(filter(None, match.groups() or (match[0],)), "").strip()
