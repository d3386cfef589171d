"""What an argument of `diff` names: a release, a source at some time, or a directory."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from listwatch.diff.local_files import existing_path, read_local
from listwatch.ecosystems.installing import text_of
from listwatch.ecosystems.releases import is_same_release, is_sdist, listing_key
from listwatch.errors import ListwatchError, UsageError
from listwatch.model.entry import Entry
from listwatch.store.browse.releases import ReleaseReader
from listwatch.store.database import Database
from listwatch.text.purl import parse_purl
from listwatch.text.strings import printable
from listwatch.text.times import now, parse_as_of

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


async def read_side(database: Database, given: str | Path, wheel: str | None, allow_local: bool) -> Side:
    """Raises UsageError if `given` names nothing."""
    async with database.read() as view:
        reader = ReleaseReader(view, database.dialect)
        side = await _indexed_side(reader, given, wheel) if isinstance(given, str) else None
        sources = await reader.sources()
    if side:
        return side
    if allow_local and (path := existing_path(str(given))):
        return await _read_directory(path)
    near = get_close_matches(str(given).partition("@")[0].lower(), sources, 1)
    advice = f"did you mean {near[0]}?" if near else "`listwatch status` lists the sources"
    kinds = "a purl, a crawled source or a directory" if allow_local else "a purl or a crawled source"
    raise UsageError(f"'{printable(str(given))}' is not {kinds}: {advice}")


async def _read_directory(path: Path) -> LocalSide:
    if not path.is_dir():
        raise UsageError(
            f"{text_of(str(path))} is not a directory: unpack an archive first, or use `listwatch identify`"
        )
    inputs = await read_local([path], sha1=True)
    if inputs.problems:
        # What could not be read would look removed.
        raise ListwatchError("\n".join(inputs.problems))
    [root] = inputs.directories
    files, notes = [], []
    for file in inputs.files:
        if file.entry.sha256:
            inside = file.entry.key.removeprefix(root)
            files.append(replace(file.entry, key=inside, path=inside))
        else:
            notes.append(f"left out {file.shown}: {file.note}")
    return LocalSide(root.split("/")[-2], files, notes)


async def _indexed_side(reader: ReleaseReader, text: str, wheel: str | None) -> Side | None:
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
        return SourceSide(name, parse_as_of(when))
    except ValueError as error:
        raise UsageError(f"{text}: {error}") from None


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
    pattern = wheel if wheel and parse_purl(of_version[0]).file_name else "*"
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
