"""Noticing that a crawl is going round in circles, from the signatures of the pages that led to a page.

A trail holds the signatures of the scopes above a page, then a slash, then those of the pages before it in its own.
"""

from listwatch.errors import PageError
from listwatch.model.frontier import PageRecord

#: Stands for the signature of a guessed page that was not there.
GAP = "?"
_PAGES_REMEMBERED = 16
_GAPS_PROBED = 2


def extend(trail: str, signature: str, *, same_scope: bool) -> str:
    above, before = _split(trail)
    own = ["".join(signature.split()).replace("/", "_")] if signature else []
    above, before = (above, [*before, *own][-_PAGES_REMEMBERED:]) if same_scope else ([*above, *own], [])
    return f"{' '.join(above)}/{' '.join(before)}" if above or before else ""


def repeats_last_pages(page: PageRecord, signature: str) -> bool:
    """Whether a guessed page merely repeats the list, which some sites do past its end. Other loops are errors."""
    if not signature or not page.trail:
        return False
    above, before = _split(page.trail)
    [own] = _split(extend("", signature, same_scope=True))[1]
    if own in before:
        if page.link.if_missing == "end":
            return True
        raise PageError("paging loop: this page repeats an earlier one under another address, so the crawl ends here")
    # Once may be a copy that happens to look the same.
    if above.count(own) >= 2:
        raise PageError(
            "loop: this page repeats two of those above it, as a symbolic link to a parent does. "
            "Add its path to `exclude`"
        )
    return False


def follows_gap(page: PageRecord) -> bool:
    return GAP in _split(page.trail)[1]


def may_probe_further(page: PageRecord) -> bool:
    return _split(page.trail)[1].count(GAP) < _GAPS_PROBED


def _split(trail: str) -> tuple[list[str], list[str]]:
    above, _, before = trail.partition("/")
    return above.split(), before.split()
