"""How a crawl's progress and pace are worded."""

from listwatch.model.report import CrawlProgress, RateInForce
from listwatch.text.strings import counted

_UNITS = (("h", 3600), ("min", 60))


def span(seconds: float) -> str:
    """A length of time, roughly: "40 s", "5 min", "3 h"."""
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("s", 1))
    return f"{round(seconds / length)} {unit}"


def progress_text(progress: CrawlProgress) -> str:
    """As in "1,200 pages done, about 2,100 left, which will take about 35 min"."""
    roughly = "at least" if progress.is_first else "about"
    text = f"{counted(progress.done, 'page')} done, {roughly} {progress.left:,} left"
    return text if progress.seconds_left is None else f"{text}, which will take {roughly} {span(progress.seconds_left)}"


def rate_text(rate: RateInForce, source: str) -> str:
    """As in "2 requests a second to example.org, set by the `rate` of the source mirror"."""
    if not rate.rate:
        pace = "no limit on requests"
    elif rate.rate >= 1:
        pace = f"{rate.rate:g} request{'' if rate.rate == 1 else 's'} a second"
    else:
        pace = f"one request in {1 / rate.rate:.3g} s" if rate.rate > 0.01 else f"one request in {span(1 / rate.rate)}"
    setters = {"default": "by default", "[defaults]": "set under [defaults]", source: "set by its own `rate`"}
    return f"{pace} to {rate.host}, {setters.get(rate.set_by, f'set by the `rate` of the source {rate.set_by}')}"
