"""The files that `identify` is asked about: read on this machine, given as digests, or found in the index."""

import asyncio
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from listwatch.diff.local_files import LocalFiles, existing_path, read_local
from listwatch.ecosystems.installing import InputFile, OwnFile, text_of
from listwatch.errors import UsageError
from listwatch.extract.packages import is_skipped
from listwatch.identify.checksum_lines import of_checksums, of_digest
from listwatch.model.entry import Entry, file_entry
from listwatch.query import parse_query
from listwatch.store.database import Database
from listwatch.store.search import entries
from listwatch.text.purl import Purl, name_folding
from listwatch.text.strings import printable

_MOST_ARGUMENTS = 8


@dataclass(slots=True)
class FileSet(LocalFiles):
    """All the files of one question, wherever they lie, and what to leave out of the answer."""

    #: The lines of input that were skipped.
    notes: list[str] = field(default_factory=list)
    #: The arguments with which a hint's command asks the same question again.
    arguments: str = "-"
    #: Globs for the paths to leave out of the report.
    ignored: Sequence[str] = ()
    #: Globs for the names of the packages to leave out.
    skipped: Sequence[str] = ()
    #: What came of checking compiled files. It is slow, and the same files may be judged again after a crawl.
    compiled: dict[InputFile, OwnFile] = field(default_factory=dict)

    def ignores(self, shown: str | None, package: Purl | None = None) -> bool:
        """Whether the package is skipped, or a glob matches the path, or a part of it from one slash to another."""
        if package and is_skipped(package.name, self.skipped, name_folding(package.type)):
            return True
        globs = (glob.strip().removeprefix("./").strip("/") for glob in self.ignored)
        return shown is not None and any(fnmatchcase(f"/{shown}/", f"*/{glob}/*") for glob in globs)


async def gather(
    database: Database,
    targets: Sequence[str | Path],
    *,
    checksums: str | None = None,
    query: str | None = None,
    ignore: Sequence[str] = (),
    skip: Sequence[str] = (),
    allow_local: bool = True,
) -> FileSet:
    """Collect files, directories and digests; the lines of `checksums`; and the indexed entries that match `query`.

    `ignore` and `skip` hold globs for the paths and packages to leave out. Without `allow_local` the file system is
    never touched.
    """
    files, notes = await asyncio.to_thread(of_checksums, checksums or "")
    # Silence would read as "nothing suspect" after the command that made the list had failed.
    problems = ["there are no digests in the input"] if checksums is not None and not files else []
    paths = []
    for target in targets:
        if allow_local and (path := existing_path(target)):
            paths.append(path)
        elif file := of_digest(str(target)):
            files.append(file)
        else:
            what = "neither a file or directory nor" if allow_local else "not"
            raise UsageError(f"'{printable(str(target)[:200])}' is {what} a SHA-256 or SHA-1 digest")
    if query is not None:
        files += of_entries([entry async for entry in entries.stream(database, parse_query(query))])
    local = await read_local(paths) if paths else LocalFiles()
    arguments = _arguments(targets, paths)
    if checksums:
        arguments.append("-")
    if query is not None:
        arguments += ["--query", query]
    return FileSet(
        files=local.files + files,
        links=local.links,
        directories=local.directories,
        unread=local.unread,
        problems=local.problems + problems,
        notes=notes,
        arguments=shlex.join(arguments),
        ignored=ignore,
        skipped=skip,
    )


def _arguments(targets: Sequence[str | Path], paths: Sequence[Path]) -> list[str]:
    """The targets as a hint's command gives them."""
    named = [text_of(str(target)) for target in targets]
    if len(named) > _MOST_ARGUMENTS:
        # Every row carries its hint, so thousands of paths from xargs become the directory that holds them.
        named = [text_of(os.path.commonpath([path.absolute() for path in paths]))] if paths else []
    return [f"./{name}" if name.startswith("-") else name for name in named]


def of_entries(entries: Iterable[Entry]) -> list[InputFile]:
    """The files among indexed entries: whatever is a file or has a digest."""
    files = []
    for entry in entries:
        if entry.kind == "file" or entry.sha256 or entry.sha1:
            path = entry.path or entry.name
            # Files lie beside each other only on one host and in one listing.
            tree = f"{entry.source} {entry.listing} {entry.host}".replace("/", " ")
            facts = {"size_slack": entry.size_slack, "sha1": entry.sha1, "host": entry.host}
            files.append(InputFile(path, file_entry(f"{tree}:/{path}", size=entry.size, sha256=entry.sha256, **facts)))
    return files
