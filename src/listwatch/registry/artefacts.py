"""Fetching the contents of some files of a release from its artefact. Nothing is kept."""

import asyncio
import hashlib
from collections.abc import Sequence
from http import HTTPStatus
from typing import cast

from listwatch.crawl.read.extracting import MISSING
from listwatch.ecosystems.releases import is_source_archive
from listwatch.errors import FetchError, NotRecognised, PageError
from listwatch.extract.archive_members import SdistFiles, TarballFiles, ZipFiles, is_zip
from listwatch.model.compare import contents_differ
from listwatch.model.entry import Entry
from listwatch.model.page import Page, PartNeeded
from listwatch.model.patch import FileContents
from listwatch.registry.client import RegistryClient, RegistryPackage
from listwatch.text.purl import parse_purl

#: No larger file is read.
LARGEST_FILE = 16 * 1024**2
GONE = "it is gone from the registry"
_REPLACED = "the registry now has other bytes than those that were indexed"
_MOST_DIRECTORY_REQUESTS = 8


async def read_package_files(package: RegistryPackage, artefact: Entry, files: Sequence[Entry]) -> FileContents:
    """As `read_archive_files`, at the address that the package's page now gives."""
    url = package.address_of(artefact.listing)
    if not url:
        raise PageError(GONE)
    listed = (it for it in package.listed if it.kind == "release" and it.listing == artefact.listing)
    if any(contents_differ(artefact, it) for it in listed):
        raise PageError(_REPLACED)
    return await read_archive_files(package.client, url, artefact, files)


async def read_archive_files(client: RegistryClient, url: str, artefact: Entry, files: Sequence[Entry]) -> FileContents:
    """Some files of the archive at `url`. Raises PageError if it is gone, or is not `artefact`."""
    try:
        if is_source_archive(parse_purl(artefact.listing)):
            return await _read_sdist(client, url, artefact, files)
        if is_zip(artefact):
            return await _read_zip(client, url, artefact, files)
        return await _read_tarball(client, url, artefact, files)
    except FetchError as error:
        raise _explained(error) from None


async def read_loose_files(client: RegistryClient, files: Sequence[Entry]) -> FileContents:
    """As `read_archive_files`, for files that each have an address of their own, as on a CDN."""
    try:
        return FileContents({file.key: (await client.download(file.url or "")).body for file in files})
    except FetchError as error:
        raise _explained(error) from None


def _explained(error: FetchError) -> PageError:
    if error.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        return PageError(_REPLACED)
    return PageError(GONE) if error.status in MISSING else error


async def _read_zip(client: RegistryClient, url: str, artefact: Entry, files: Sequence[Entry]) -> FileContents:
    page = await client.download(url, ZipFiles.first_range(artefact))
    if None not in (page.total_size, artefact.size) and page.total_size != artefact.size:
        raise PageError(_REPLACED)
    archive = await _open_zip(client, page, [file.key for file in files])
    if artefact.sha256 and archive.whole and hashlib.sha256(archive.whole).hexdigest() != artefact.sha256:
        raise PageError(_REPLACED)
    page.parts += await asyncio.gather(*(client.download(url, byte_range) for byte_range in archive.ranges()))
    try:
        return FileContents(await asyncio.to_thread(archive.read), archive.checksums)
    except PartNeeded:
        raise NotRecognised("its members overlap, or lie elsewhere than its directory says") from None


async def _open_zip(client: RegistryClient, page: Page, paths: Sequence[str]) -> ZipFiles:
    for _ in range(_MOST_DIRECTORY_REQUESTS):
        try:
            return await asyncio.to_thread(ZipFiles, page, paths, LARGEST_FILE)
        except PartNeeded as needed:
            page.parts.append(await client.download(needed.link.url, needed.link.byte_range))
    raise NotRecognised("its directory could not be read")


async def _read_tarball(client: RegistryClient, url: str, artefact: Entry, files: Sequence[Entry]) -> FileContents:
    page = await client.download(url, new_reader=lambda: TarballFiles(artefact, files))
    tarball = cast(TarballFiles, page.reader)
    # A tarball that failed its registry's digest when it was indexed fails it still. Its files have their own.
    if tarball.integrity.holds is False and not tarball.is_abandoned and artefact.attrs.get("verified") is not False:
        raise PageError(_REPLACED)
    if tarball.fault:
        raise NotRecognised(f"its tarball {tarball.fault}")
    return _by_path(files, tarball.contents)


async def _read_sdist(client: RegistryClient, url: str, artefact: Entry, files: Sequence[Entry]) -> FileContents:
    sdist = cast(SdistFiles, (await client.download(url, new_reader=lambda: SdistFiles(files))).reader)
    if sdist.fault:
        raise NotRecognised(f"it {sdist.fault}")
    if artefact.sha256 not in (None, sdist.sha256.hexdigest()):
        raise PageError(_REPLACED)
    return _by_path(files, sdist.contents)


def _by_path(files: Sequence[Entry], by_digest: dict[str, bytes]) -> FileContents:
    return FileContents({file.key: by_digest[file.sha256] for file in files if file.sha256 in by_digest})
