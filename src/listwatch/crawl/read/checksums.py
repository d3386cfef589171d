"""`checksums = true`: reading the checksum files that a page lists, and giving their digests to its other files."""

import asyncio
import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from listwatch.crawl.plan import Plan
from listwatch.errors import Barred, FetchError, PageError
from listwatch.extract.downloads import DownloadExtractor
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.digests import digests_of, set_digests
from listwatch.model.downloads import upload_mark
from listwatch.model.entry import STALE, Entry
from listwatch.model.page import Extraction, Link
from listwatch.text.checksums import (
    Checksum,
    is_checksum_list,
    may_be_checksum_list,
    parse_checksums,
    side_file,
)
from listwatch.text.digests import ALGORITHMS
from listwatch.text.downloads import holds_a_digest
from listwatch.text.strings import decode_file

_LARGEST_POSSIBLE_LIST = 1024**2
_LARGEST_LIST = 32 * 1024**2
_LARGEST_SIDE_FILE = 64 * 1024
_LISTS_KEPT = 16
_FAULTS_NAMED = 3
#: These will not pass by themselves, so they must not keep the files beside the checksum file from being watched.
_REFUSED = (401, 403, 404, 410)


class ChecksumFile(NamedTuple):
    path: str
    url: str
    #: Changes whenever the file does; None if only fetching it can tell.
    mark: str | None

    @property
    def is_certain(self) -> bool:
        """Its name is a checksum file's. Of a name that only may be, nothing is reported."""
        return bool(side_file(self.path)) or is_checksum_list(self.path.rpartition("/")[2])

    @property
    def folder(self) -> str:
        return self.path[: self.path.rfind("/") + 1]


@dataclass
class _Contents:
    checksums: list[Checksum] = field(default_factory=list)
    fault: str | None = None

    @cached_property
    def by_path(self) -> dict[str, list[Checksum]]:
        found = defaultdict(list)
        for checksum in self.checksums:
            found[checksum.path].append(checksum)
        return dict(found)

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self.by_path)

    def reaches_into(self, folder: str) -> bool:
        """Whether the list names a file in the folder, at any depth."""
        position = bisect_left(self._paths, folder)
        return position < len(self._paths) and self._paths[position].startswith(folder)

    @cached_property
    def mark(self) -> str:
        return hashlib.blake2b(ascii(self.checksums).encode(), digest_size=8).hexdigest()


@dataclass(slots=True)
class ChecksumFiles:
    """The checksum files that bear on one page."""

    lists: list[ChecksumFile]
    #: By the path of the file that each speaks of.
    sides: dict[str, ChecksumFile]
    faults: list[str]

    @property
    def are_marked(self) -> bool:
        """Whether a change to any of them would show in the page or its link."""
        return all(it.mark for it in (*self.lists, *self.sides.values()))


class ChecksumReader:
    """Serves one crawl."""

    def __init__(self, plan: Plan, extractor: DownloadExtractor, fetcher: Fetcher) -> None:
        self._path_filter = plan.path_filter
        self._extractor = extractor
        self._fetcher = fetcher
        # A list at the top of a tree is needed again by every page below it.
        self._lists: dict[str, _Contents] = {}
        self._room = asyncio.Semaphore(plan.source.concurrency)

    def find(self, link: Link, extraction: Extraction) -> ChecksumFiles:
        """Of each file's side files only the one in the preferred algorithm is taken."""
        files = {it.key: it for it in (*extraction.beside, *extraction.entries) if it.kind == "file"}
        own = {it.key for it in extraction.entries if self._path_filter.keeps(it)}
        found = ChecksumFiles([], {}, [])
        lists = {it[0]: ChecksumFile(*it) for it in link.checksum_lists}
        sides: list[tuple[int, str, Entry]] = []
        for path, entry in files.items():
            side = side_file(path)
            is_possible = may_be_checksum_list(entry.name) and (entry.size or 0) <= _LARGEST_POSSIBLE_LIST
            if not (side or is_possible or is_checksum_list(entry.name)) or self._path_filter.excludes(path):
                continue
            if side and side[0] in files:
                if side[0] in own:
                    sides.append((list(ALGORITHMS).index(side[1]), side[0], entry))
            elif path.endswith(".asc") and path.removesuffix(".asc") in files:
                continue
            elif file := self._file(entry, _LARGEST_LIST, found):
                lists[path] = file
        for _, subject, entry in sorted(sides, key=lambda it: it[0]):
            if subject not in found.sides and (file := self._file(entry, _LARGEST_SIDE_FILE, found)):
                found.sides[subject] = file
        found.lists = list(lists.values())
        return found

    async def apply(self, link: Link, extraction: Extraction, found: ChecksumFiles) -> bool:
        """Give the entries their digests, and the links the lists that they need. Raises PageError.

        False if there were faults, which are then in the extraction's `unmet`.
        """
        lists = dict(zip(found.lists, await self._read_all(found.lists, keep=True), strict=True))
        files = {it.key: it for it in extraction.entries if it.kind == "file"}
        page = _PageOfFiles(link, extraction, files)
        said: defaultdict[str, list[Checksum]] = defaultdict(list)
        unused = []
        for file, contents in lists.items():
            named = page.named_by(file, contents)
            for path, checksums in named.items():
                said[path] += checksums
            if not named and contents.checksums and file.is_certain and page.holds_all_for(file, contents):
                unused.append(file)
        sides = {
            subject: file
            for subject, file in found.sides.items()
            if not any(it.algorithm == "sha256" for it in said[subject])
        }
        read = dict(zip(sides.values(), await self._read_all(sides.values(), keep=False), strict=True))
        for subject, file in sides.items():
            said[subject] += _from_side_file(files[subject].name, read[file].checksums)
        faults = found.faults + [
            f"{file.path} was not read: {contents.fault}"
            for file, contents in (lists | read).items()
            if contents.fault and file.is_certain
        ]
        faults += [
            f'{file.path} names no file that is here, but "{lists[file].checksums[0].path[:80]}"'
            for file in unused
            if page.has_file_without(said, file.folder)
        ]
        faults += [f"the checksum files disagree about {path}" for path in said if not _give(files[path], said[path])]
        if faults:
            more = [f"and {len(faults) - _FAULTS_NAMED:,} more"] if len(faults) > _FAULTS_NAMED else []
            advice = "to do without a checksum file, add it to `exclude`"
            extraction.unmet.append("; ".join([*faults[:_FAULTS_NAMED], *more, advice]))
        last_path = max(files, default="")
        extraction.links = [_with_lists(it, link, lists, last_path) for it in extraction.links]
        return not faults

    def _file(self, entry: Entry, largest: int, found: ChecksumFiles) -> ChecksumFile | None:
        if (entry.size or 0) > largest:
            found.faults.append(f"{entry.key} was not read: it is too large for a checksum file")
            return None
        url = self._extractor.address_of(entry)
        return ChecksumFile(entry.key, url, upload_mark(entry)) if url and entry.size != 0 else None

    async def _read_all(self, files: Iterable[ChecksumFile], *, keep: bool) -> list[_Contents]:
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._read(file, keep=keep)) for file in files]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _read(self, file: ChecksumFile, *, keep: bool) -> _Contents:
        contents = self._lists.pop(file.url, None) or await self._fetch(file)
        if keep:
            self._lists[file.url] = contents
            if len(self._lists) > _LISTS_KEPT:
                del self._lists[next(iter(self._lists))]
        return contents

    async def _fetch(self, file: ChecksumFile) -> _Contents:
        link = self._extractor.download_link(file.url)
        if not self._fetcher.allows(link):
            return _Contents(fault="it lies on another host, which `allow_hosts` does not name")
        try:
            async with self._room:
                page = await self._fetcher.fetch(link)
            text = decode_file(page.body if page else b"")
            return _Contents(await asyncio.to_thread(parse_checksums, text, file.path.rpartition("/")[2]))
        except (ValueError, Barred) as error:
            return _Contents(fault=str(error).rstrip("."))
        except FetchError as error:
            if error.status in _REFUSED or not file.is_certain:
                return _Contents(fault=str(error))
            raise PageError(f"the checksum file {file.path}: {error}") from error


class _PageOfFiles:
    """The files of one page, as what the lines of a list may name."""

    def __init__(self, link: Link, extraction: Extraction, files: dict[str, Entry]) -> None:
        self._files = files
        self._directories = {entry.key for entry in extraction.entries if entry.kind == "dir"}
        self._follows_a_page = link.is_further_page
        self._has_next_page = any(onward.scope == link.scope for onward in extraction.links)

    def named_by(self, file: ChecksumFile, contents: _Contents) -> dict[str, list[Checksum]]:
        """What the list says of each file that it names."""
        named, folder = contents.by_path, file.folder
        if self._shows_whole_folder_of(file):
            named = self._under_bare_names(file, contents) | named
        if len(named) < len(self._files):
            paths = [folder + name for name in named if folder + name in self._files]
        else:
            paths = [path for path in self._files if path.startswith(folder) and path[len(folder) :] in named]
        # A list that names itself was hashed before it was finished.
        return {path: named[path[len(folder) :]] for path in paths if path != file.path}

    def holds_all_for(self, file: ChecksumFile, contents: _Contents) -> bool:
        """Whether no other page can have a file that the list names."""
        first_folders = {file.folder + path.partition("/")[0] for path in contents.by_path if "/" in path}
        return self._shows_whole_folder_of(file) and self._directories.isdisjoint(first_folders)

    def has_file_without(self, said: Mapping[str, list[Checksum]], folder: str) -> bool:
        """Whether a download in the folder is left without a digest."""
        beside = (entry for path, entry in self._files.items() if path == folder + entry.name and not said.get(path))
        return any(not digests_of(entry) and not holds_a_digest(entry.name) for entry in beside)

    def _shows_whole_folder_of(self, file: ChecksumFile) -> bool:
        if file.path not in self._files:
            return False
        may_start_earlier = self._follows_a_page and min(self._files).startswith(file.folder)
        may_go_on = self._has_next_page and max(self._files).startswith(file.folder)
        return not (may_start_earlier or may_go_on)

    def _under_bare_names(self, file: ChecksumFile, contents: _Contents) -> dict[str, list[Checksum]]:
        """The lines whose path is the build's, such as dist/a.tgz, under the file's name if no other line has that.

        A path into a directory that is here means the file in there.
        """
        paths = defaultdict(list)
        for path in contents.by_path:
            # A digest that stands alone is that of the file which the list is named after: a.tgz.sum.
            name = path.rpartition("/")[2] or file.path.removeprefix(file.folder).rpartition(".")[0]
            paths[name].append(path)
        return {
            name: contents.by_path[path]
            for name, (path, *others) in paths.items()
            if not others and file.folder + path.partition("/")[0] not in self._directories
        }


def _from_side_file(name: str, checksums: list[Checksum]) -> list[Checksum]:
    """A lone digest counts whatever name follows it, which is often a path on the machine that built the file."""
    return checksums if len(checksums) == 1 else [it for it in checksums if it.path.rpartition("/")[2] == name]


def _give(entry: Entry, checksums: list[Checksum]) -> bool:
    """False if the checksums contradict each other."""
    listed = {it.algorithm: it.digest for it in checksums}
    if any(listed[it.algorithm] != it.digest for it in checksums):
        return False
    if own := digests_of(entry):
        if differing := [digest for name, digest in listed.items() if own.get(name, digest) != digest]:
            entry.attrs[STALE] = differing[0]
    elif listed:
        set_digests(entry, listed)
        entry.digest_is_listed = True
    return True


def _with_lists(onward: Link, link: Link, lists: dict[ChecksumFile, _Contents], last_path: str) -> Link:
    """A subdirectory gets the lists that name files in it; a next page those of the folders that it may continue."""
    if onward.scope == link.scope:
        needed = [it for it in lists if last_path.startswith(it.folder) or not last_path]
    else:
        needed = [it for it in lists if lists[it].reaches_into(f"{onward.path}/".removeprefix(it.folder))]
    # The mark makes a page be read afresh when a list changes, though the page itself has not.
    inherited = tuple((it.path, it.url, lists[it].mark) for it in needed if lists[it].checksums)
    return replace(onward, checksum_lists=inherited, is_further_page=onward.scope == link.scope)
