"""Telling that an address is an apt repository's, one of its suites' or a flat one's."""

import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from listwatch.errors import NotRecognised, UsageError
from listwatch.extract.repositories.base import folder_url
from listwatch.extract.repositories.nearby import look_at, may_hold, names_in
from listwatch.extract.sites.apt.release import read_release
from listwatch.model.page import Page
from listwatch.text.compression import Unpacker
from listwatch.text.strings import decode_file
from listwatch.text.urls import encode_path

_SUITE_FOLDER = re.compile(r"(.+/)dists/([^/]+)/")
_FILENAME = re.compile(rb"^Filename: *(?:\./)?([\w.+~/-]+)", re.MULTILINE)
#: A distribution has dozens, most of them another's alias. Nobody means all of those.
_MOST_SUITES = 6


def find_repository(page: Page) -> tuple[str, list[str]] | None:
    """The repository's address and its suites. Raises UsageError if there are too many to choose from."""
    folder = folder_url(page.url)
    if suite := _SUITE_FOLDER.fullmatch(folder):
        return (suite[1], [unquote(suite[2])]) if _has_release(page, folder) else None
    if may_hold(page, "dists") and (suites := _suites(page, folder)):
        return folder, suites
    if (may_hold(page, "InRelease") or may_hold(page, "Release")) and _has_release(page, folder):
        return _flat(page, folder)
    is_flat = page.status == 200 and (may_hold(page, "Packages.gz") or may_hold(page, "Packages.xz"))
    return _flat(page, folder) if is_flat else None


def _flat(page: Page, folder: str) -> tuple[str, list[str]]:
    """In `deb URL binary/`, each Filename starts with binary/, and the repository's address is the folder above."""
    answers = (look_at(page, folder + name) for name in ("Packages.gz", "Packages.xz", "Packages"))
    packed = next((answer.body for answer in answers if answer.body and answer.status == 200), b"")
    with suppress(ValueError):
        start = next(filter(None, Unpacker().feed(packed)), b"")
        path = match[1].decode() if (match := _FILENAME.search(start)) else ""
        while path := path.rpartition("/")[0]:
            if urlsplit(folder).path.endswith(f"/{path}/"):
                return folder.removesuffix(f"{path}/"), [f"{path}/"]
    return folder, ["./"]


def _suites(page: Page, root: str) -> list[str]:
    names = sorted(names_in(look_at(page, root + "dists/"))) if page.status == 200 else []
    if len(names) > _MOST_SUITES and "stable" not in names:
        raise UsageError(f"{root} has {len(names)} suites: give the address of one, such as {root}dists/{names[0]}/")
    names = names if 0 < len(names) <= _MOST_SUITES else ["stable"]
    return [name for name in names if _has_release(page, f"{root}dists/{encode_path(name)}/")]


def _has_release(page: Page, folder: str) -> bool:
    for name in ("InRelease", "Release"):
        try:
            return bool(read_release(decode_file(look_at(page, folder + name).body)).indexes)
        except NotRecognised:
            continue
    return False
