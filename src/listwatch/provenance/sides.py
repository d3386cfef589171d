"""The two sides of a diff: what each names, and its entries."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from listwatch.ecosystems.releases import is_same_release, is_sdist, listing_key
from listwatch.errors import ListwatchError, UsageError
from listwatch.model.entry import Entry
from listwatch.provenance.local import existing_path, read_local, text_of
from listwatch.store.browse.releases import ReleaseReader
from listwatch.text.purl import parse_purl
from listwatch.text.strings import printable
from listwatch.text.times import now, parse_when

_MOST_CHOICES = 20


@dataclass(frozen=True, slots=True)
class ReleaseSide:
    #: The artefacts that the purl fits.
    listings: list[str]


@dataclass(frozen=True, slots=True)
class SourceSide:
    name: str
    at: datetime


@dataclass(frozen=True, slots=True)
class LocalSide:
    #: The directory's own name.
    name: str
    files: list[Entry]
    notes: list[str] = field(default_factory=list)


Side = ReleaseSide | SourceSide | LocalSide


async def read_directory(path: Path) -> LocalSide:
    if not path.is_dir():
        raise UsageError(
            f"{text_of(str(path))} is not a directory: unpack an archive first, or use `listwatch identify`"
        )
    sample = await read_local([path], sha1=True)
    if sample.problems:
        # What could not be read would look removed.
        raise ListwatchError("\n".join(sample.problems))
    [root] = sample.directories
    files, notes = [], []
    for specimen in sample.specimens:
        if specimen.entry.sha256:
            inside = specimen.entry.key.removeprefix(root)
            files.append(replace(specimen.entry, key=inside, path=inside))
        else:
            notes.append(f"left out {specimen.shown}: {specimen.note}")
    return LocalSide(root.split("/")[-2], files, notes)


async def indexed_side(reader: ReleaseReader, text: str, wheel: str | None) -> Side | None:
    """The release or source that `text` names, if it has the form of one."""
    text = printable(text.strip())
    if text[:4].lower() == "pkg:":
        return ReleaseSide(await _artefacts(reader, "pkg:" + text[4:], wheel))
    sources = await reader.sources()
    if text in sources:
        return SourceSide(text, now())
    name, _, when = text.rpartition("@")
    if name not in sources:
        return None
    try:
        return SourceSide(name, parse_when(when))
    except ValueError as error:
        raise UsageError(f"{text}: {error}") from None


def local_path(text: str, allow_local: bool, sources: list[str]) -> Path:
    if allow_local and (path := existing_path(text)):
        return path
    near = get_close_matches(text.partition("@")[0].lower(), sources, 1)
    advice = f"did you mean {near[0]}?" if near else "`listwatch status` lists the sources"
    kinds = "a purl, a crawled source or a directory" if allow_local else "a purl or a crawled source"
    raise UsageError(f"'{printable(text)}' is not {kinds}: {advice}")


def choices(names: list[str]) -> str:
    more = [f"and {len(names) - _MOST_CHOICES:,} more"] if len(names) > _MOST_CHOICES else []
    return "".join(f"\n  {name}" for name in [*names[:_MOST_CHOICES], *more])


async def _artefacts(reader: ReleaseReader, text: str, wheel: str | None) -> list[str]:
    try:
        purl = parse_purl(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
    indexed = await reader.listings([str(purl.project)])
    listings = sorted(indexed, key=listing_key, reverse=True)
    of_version = [listing for listing in listings if is_same_release(parse_purl(listing), purl)]
    if not of_version:
        versions = list(dict.fromkeys(str(parse_purl(listing).release) for listing in listings))
        fault = f"{purl.release} is not in the index: `listwatch crawl {purl.release}` reads it"
        raise UsageError(
            (fault if purl.version else f"{purl} needs a version")
            + (f". Indexed:{choices(versions)}" if versions else "")
        )
    pattern = wheel if purl.type == "pypi" and wheel else "*"
    fitting = [
        listing
        for listing in of_version
        if (name := parse_purl(listing).file_name or "") == purl.file_name
        or (not purl.file_name and fnmatchcase(name, f"*{pattern}*"))
    ]
    if not fitting:
        raise UsageError(
            f"no artefact of {purl.release} fits {purl.file_name or pattern}. Indexed:{choices(of_version)}"
        )
    if filled := [listing for listing in fitting if indexed[listing]]:
        return filled
    reason = "only an sdist is indexed" if all(is_sdist(parse_purl(it)) for it in fitting) else "crawl it again"
    raise UsageError(f"the files of {purl} are not known, so there is nothing to compare: {reason}")
