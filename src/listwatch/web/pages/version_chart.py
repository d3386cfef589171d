"""The geometry of a package's chart: its size and its number of files, a column for each version.

Horizontal measures are percentages and vertical ones pixels, so that text keeps its size at any width.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from listwatch.model.alert import Alert
from listwatch.service.details import VersionSize
from listwatch.text.purl import parse_purl
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted

_HEIGHT, _THINNEST = 64, 1
#: With fewer versions the columns get no wider.
_FEWEST_COLUMNS = 4
_WIDEST_BAR = 7


class VersionColumn(NamedTuple):
    version: str
    #: All that the column shows, in words.
    label: str
    #: Its centre.
    x: float
    #: The bars of size and of files; None where the figure is not known.
    heights: tuple[float | None, float | None]
    alert: Alert | None


class VersionChart(NamedTuple):
    columns: list[VersionColumn]
    #: What the highest bar of each row stands for.
    scales: tuple[str, str]
    column_width: float
    bar_width: float
    height: int = _HEIGHT


def gravest_alerts(alerts: Iterable[Alert]) -> dict[str | None, Alert]:
    """The one alert that marks each release: a high one before a low one, and then one that is not acknowledged."""
    return {it.package: it for it in sorted(alerts, key=lambda it: (it.level == "high", not it.acknowledged, it.id))}


def draw_versions(sizes: Sequence[VersionSize], marks: Mapping[str | None, Alert]) -> VersionChart | None:
    """None unless there are two versions, and the files of one are known."""
    known = [it.totals for it in sizes if it.totals]
    if len(sizes) < 2 or not known:
        return None
    largest, most = max(it.size or 0 for it in known), max(it.files for it in known)
    width, columns = 100 / max(len(sizes), _FEWEST_COLUMNS), []
    for number, (listing, totals) in enumerate(sizes):
        purl = parse_purl(listing.name)
        files, size, is_whole = totals or (None, None, False)
        alert = marks.get(str(purl.release))
        facts = [("" if is_whole else "~") + format_size(size)] if size is not None else []
        facts += [counted(files, "file") if files else "files not listed"]
        facts += [f"{alert.level} alert"] if alert else []
        label, heights = f"{purl.version}: {', '.join(facts)}", (_height(size, largest), _height(files, most))
        columns.append(VersionColumn(purl.version or "", label, round((number + 0.5) * width, 2), heights, alert))
    has_sizes = any(it.size is not None for it in known)
    scales = (f"Size, up to {format_size(largest)}" if has_sizes else "Sizes are not listed", f"Files, up to {most:,}")
    return VersionChart(columns, scales, round(width, 2), round(min(0.7 * width, _WIDEST_BAR), 2))


def _height(value: int | None, highest: int) -> float | None:
    return None if value is None else round(max(_THINNEST, _HEIGHT * value / (highest or 1)), 1)
