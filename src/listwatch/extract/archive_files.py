"""The files of a package's archive as entries, within the limits on paths."""

from collections.abc import Mapping

from listwatch.errors import PageError
from listwatch.model.entry import check_path
from listwatch.model.page import Extraction
from listwatch.model.tables import EntryTable


def tree_within_limits(files: Mapping[str, tuple[int, str]], found: Extraction) -> EntryTable:
    """`files` has sizes and digests by path. What cannot be stored is a problem of `found`, and hides no hook."""
    kept, refusal = dict(files), None
    for path in files:
        try:
            check_path(path)
        except PageError as error:
            refusal = str(error)
            del kept[path]
    if refusal:
        found.problems.append(refusal)
    try:
        return EntryTable.of_tree(kept)
    except PageError as error:
        found.problems.append(str(error))
        found.complete = False
        return EntryTable.of_tree({})
