"""Telling a symbolic link to a directory above, such as `ubuntu -> .`, from one that only looks alike."""

from http import HTTPStatus

from listwatch.extract.sites.directory.doubts import NO_SUCH_DIRECTORY, question
from listwatch.extract.sites.directory.index import Rows
from listwatch.extract.sites.directory.place import segments
from listwatch.model.page import Link, Page

#: How many more times round the circle the server is asked for. A real tree, even of hashes, is not that deep.
_ROUNDS = 5
_REFUSALS = (400, 401, 403, 404, 410, 500)


def leads_in_a_circle(page: Page, directory: str, rows: Rows) -> bool:
    """Whether the way from a directory above to this one can be gone again and again from here."""
    names, written = segments(page.link.section), segments(directory)
    subdirectories = {name for name, is_directory in zip(rows.name, rows.is_directory, strict=True) if is_directory}
    for length in range(1, len(names) + 1):
        if names[-length] in subdirectories:
            far_below = directory + "".join(f"{segment}/" for segment in written[-length:]) * _ROUNDS
            answer = page.part(question(far_below))
            if answer.status == HTTPStatus.OK and answer.url == far_below:
                return not _is_shown_for_any_path(page, directory)
    return False


def _is_shown_for_any_path(page: Page, directory: str) -> bool:
    """Whether the server, asked for a directory that it cannot have, shows a list as long as this one."""
    answer = page.part(Link(directory + NO_SUCH_DIRECTORY, tolerated=_REFUSALS))
    answer.next_url = ""  # Nothing of it is indexed, so neither need its further pages be.
    if answer.status != HTTPStatus.OK:
        return False
    return answer.body == page.body or 0 < page.body.lower().count(b"href") <= answer.body.lower().count(b"href")
