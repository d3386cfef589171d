"""Telling that an address is an apt repository's, one of its suites' or a flat one's."""

import re
from urllib.parse import unquote

from listwatch.errors import NotRecognised, UsageError
from listwatch.extract.repositories.base import folder_url
from listwatch.extract.repositories.nearby import look_at, may_hold, names_in
from listwatch.extract.sites.apt.release import read_release
from listwatch.model.page import Page
from listwatch.text.strings import decode_file
from listwatch.text.urls import encode_path

_SUITE_FOLDER = re.compile(r"(.+/)dists/([^/]+)/")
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
        return folder, ["./"]
    is_flat = page.status == 200 and (may_hold(page, "Packages.gz") or may_hold(page, "Packages.xz"))
    return (folder, ["./"]) if is_flat else None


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
