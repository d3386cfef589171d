"""The lines in which local files differ from the releases that they were found to be from."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from listwatch.diff.asking import ReleaseFetcher
from listwatch.diff.local_files import contents_of
from listwatch.diff.merging import merge
from listwatch.diff.patching import Emphasis, PatchSide, patch_of
from listwatch.diff.rows import Pair
from listwatch.ecosystems import all_ecosystems, ecosystem_of
from listwatch.ecosystems.installing import InputFile
from listwatch.identify.findings import FileFinding
from listwatch.model.entry import Entry
from listwatch.model.patch import FileContents, Patch, PatchOptions
from listwatch.store.browse.releases import ReleaseReader
from listwatch.store.database import Database
from listwatch.text.purl import parse_purl


async def patches_of(
    database: Database, findings: Sequence[FileFinding], fetcher: ReleaseFetcher, options: PatchOptions
) -> list[Patch]:
    """A patch for each release that has modified files, and one for the files that were put into an install.

    Both sides of a file have its local path, so that the reverse of the patch restores what was published.
    """
    by_listing: dict[str, list[FileFinding]] = {}
    for finding in findings:
        if _has_lines(finding) and options.takes(finding.path or ""):
            by_listing.setdefault((finding.release_path and finding.listing) or "", []).append(finding)
    options = replace(options, paths=())
    patches = [await _patch(database, listing, own, fetcher, options) for listing, own in sorted(by_listing.items())]
    return sorted(patches, key=lambda patch: not any(file.runs_at_install for file in patch.files))


def _has_lines(finding: FileFinding) -> bool:
    file = finding.file
    if file is None or file.local_path is None or not file.entry.sha256:
        return False
    installers = [ecosystem.installer() for ecosystem in all_ecosystems()]
    if any(installer.source_of(file.entry.key) for installer in installers):
        return False
    if finding.verdict == "unknown":
        # Elsewhere it is the project's own code, and with a suggestion it is that of a release which is not indexed.
        is_installed = any(installer.is_install_folder(file.entry.key) for installer in installers)
        return is_installed and not finding.suggestion
    return finding.verdict == "modified"


async def _patch(
    database: Database, listing: str, findings: Sequence[FileFinding], fetcher: ReleaseFetcher, options: PatchOptions
) -> Patch:
    """Without a `listing`, the files are shown whole."""
    local = {finding.path or "": finding.file for finding in findings if finding.file}
    ours = PatchSide("the local files", (), partial(_read_local, local))
    theirs, published, run = PatchSide.nothing(), dict[str | None, Entry](), list[str]()
    if listing:
        async with database.read() as view:
            release = merge(listing, await ReleaseReader(view, database.dialect).entries(listing))
        theirs, published = fetcher.side(listing, release.entries), {file.key: file for file in release.files}
        run = ecosystem_of(parse_purl(listing).type).files_run_at_install(release.entries)
    pairs: list[Pair] = [
        (published.get(finding.release_path), replace(local[finding.path or ""].entry, key=finding.path or ""))
        for finding in findings
    ]
    emphasis = Emphasis({finding.path or "" for finding in findings if finding.release_path in run})
    patch = await patch_of(pairs, theirs, ours, options, emphasis)
    for file in patch.files:
        file.old_path = file.old_path and file.new_path
    return patch


async def _read_local(local: dict[str, InputFile], files: Sequence[Entry]) -> FileContents:
    return FileContents(await asyncio.to_thread(contents_of, {file.key: local[file.key] for file in files}))
