"""One `diff`, from its arguments to its rows and its patch. A registry is asked only if the index does not suffice."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from listwatch.diff.comparison import ComparedSides, Diff, compare
from listwatch.diff.local_files import contents_of
from listwatch.diff.sides import LocalSide, Side, SideReader, SourceSide
from listwatch.errors import UsageError
from listwatch.model.entry import Entry
from listwatch.model.patch import FileContents, Patch, PatchOptions
from listwatch.store.database import Database
from listwatch.text.purl import Purl, is_repository_build

if TYPE_CHECKING:
    from listwatch.diff.asking import ReleaseFetcher
    from listwatch.diff.patching import PatchSide
    from listwatch.registry.choosing import Registries
    from listwatch.registry.client import RegistryPackage


@dataclass(frozen=True, slots=True)
class DiffRequest:
    #: Each is a purl, SOURCE, SOURCE@WHEN or a directory. Without `a`, all of `b` is added.
    a: str | Path | None
    b: str | Path
    #: A glob for a part of the name of a release's artefact.
    build: str | None = None
    #: Whether a symbol's callers and callees count.
    callers: bool = False
    patch: PatchOptions | None = None
    #: A server's client may name no directory, and has only the sources' own registries asked.
    is_remote: bool = False


async def answer(
    request: DiffRequest, database: Database | None, registries: Callable[[], "Registries"] | None
) -> Diff:
    """Without `registries` nothing is fetched. Raises UsageError for a side that cannot be found."""
    async with AsyncExitStack() as opened:
        asking = _Asking(opened, database, registries, request.is_remote)
        reader = SideReader(database, registries and asking.package, request.build, not request.is_remote)
        found = await compare(reader, request.a, request.b, callers=request.callers)
        if request.patch:
            found.diff.patch = await _patch(found, request.patch, asking)
    return found.diff


class _Asking:
    """Starts the fetcher on first use: its imports and the configuration would double the time of a plain diff."""

    def __init__(
        self,
        opened: AsyncExitStack,
        database: Database | None,
        registries: Callable[[], "Registries"] | None,
        is_remote: bool,
    ) -> None:
        self._opened, self._database, self._registries, self._is_remote = opened, database, registries, is_remote
        self._fetcher: ReleaseFetcher | None = None

    async def fetcher(self) -> "ReleaseFetcher":
        from listwatch.diff.asking import open_fetcher

        if self._fetcher is None:
            assert self._registries is not None
            opening = open_fetcher(self._registries(), self._database, only_sources=self._is_remote)
            self._fetcher = await self._opened.enter_async_context(opening)
        return self._fetcher

    async def package(self, release: Purl, sources: Sequence[str]) -> "RegistryPackage":
        return await (await self.fetcher()).package(release, sources)


async def _patch(found: ComparedSides, options: PatchOptions, asking: _Asking) -> Patch:
    from listwatch.diff.patching import patch_between

    old = await _patch_side(found.diff.a, found.old, found.before, asking)
    return await patch_between(old, await _patch_side(found.diff.b, found.new, found.after, asking), options)


async def _patch_side(name: str, side: Side, entries: Sequence[Entry], asking: _Asking) -> "PatchSide":
    from listwatch.diff.patching import PatchSide

    if isinstance(side, LocalSide):
        return PatchSide(name, entries, partial(_read_local, side))
    if isinstance(side, SourceSide):
        raise UsageError(f"{name} is a source, whose files are not fetched: a patch compares releases and directories")
    if is_repository_build(name):
        raise UsageError(f"{name} is a repository's package, whose files are not fetched: compare it without a patch")
    return (await asking.fetcher()).side(name, entries)


async def _read_local(side: LocalSide, files: Sequence[Entry]) -> FileContents:
    wanted = {file.key: side.by_digest[file.sha256 or ""] for file in files}
    return FileContents(await asyncio.to_thread(contents_of, wanted))
