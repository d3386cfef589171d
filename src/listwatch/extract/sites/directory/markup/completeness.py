"""Whether an index was read whole: the page is not cut short, and shows no rows that we could not read or reach."""

import re

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import text_of
from listwatch.extract.documents.unlinked_pages import scripted_pager, stated_parts
from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.index import is_name
from listwatch.extract.sites.directory.markup.records import BlockRows, prose_of

#: Appended to a page before parsing. Where it lands shows which elements the page left open.
END_MARK = '<script id="listwatch-end"></script>'

_DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_COUNTS = re.compile(r"(\d{1,9}) director(?:y|ies) (\d{1,9}) files?")
_OPENS_DIRECTORY = re.compile("dir|directory|folder|path|cd", re.IGNORECASE)
_PROBLEMS_NAMED = 3
_CUT_SHORT = "the page was cut short: it ends before its list of files does"


def check_not_cut_short(tree: LexborHTMLParser, text: str, chosen: list[BlockRows], readings: list[BlockRows]) -> None:
    """Raises NotRecognised if the page may have ended before its last row."""
    left_open = _elements_left_open(tree)
    lists = [reading for reading in chosen if reading.is_list]
    # A further list may be left open by a careless footer. Then the end of the document tells.
    if not left_open or any(main.is_list and main.block.element in left_open for main in chosen[:1]):
        raise NotRecognised(_CUT_SHORT)
    last_link = max(text.rfind("<a "), text.rfind("<A "), 0)
    if _DOCUMENT_END.search(text, last_link):
        return
    if any(reading.rows and reading.is_list and reading.block.element in left_open for reading in readings):
        raise NotRecognised(_CUT_SHORT)
    # Custom footers often leave the document open. A closed list will do, unless a list of files may yet follow.
    has_file = any(not row.is_directory for reading in lists for row in reading.rows)
    if not lists or not (has_file or lists[0].dated or lists[0].block.tag == "pre"):
        raise NotRecognised(_CUT_SHORT)


def _elements_left_open(tree: LexborHTMLParser) -> set[int]:
    """The `mem_id` of the end mark and of each element around it. Empty if a comment or a tag swallowed the mark."""
    node = tree.css_first("script#listwatch-end")
    left_open = set()
    while node is not None:
        left_open.add(node.mem_id)
        node = node.parent
    return left_open


def unreadable_rows(chosen: list[BlockRows], readings: list[BlockRows]) -> list[str]:
    """The problems with rows from which no name can be had. Raises NotRecognised where they outnumber the others."""
    texts = []
    for reading in readings:
        is_chosen = reading in chosen
        # A table of files that cannot be read may stand beside a list of directories that can.
        if is_chosen or reading.header or not chosen:
            texts += reading.unreadable
        is_plain_list = reading.block.tag in ("ul", "ol", "pre") and not (reading.dated or reading.header)
        if is_chosen and is_plain_list:
            texts += [text for text in reading.unlinked if not _is_caption(text)]
    problems = [f'a row links to no file of this directory: "{" ".join(text.split())[:80]}"' for text in texts]
    if texts and len(texts) >= sum(len(reading.rows) for reading in chosen):
        raise NotRecognised(problems[0])
    if len(problems) > _PROBLEMS_NAMED:
        return [*problems[:_PROBLEMS_NAMED], f"and so for {len(problems) - _PROBLEMS_NAMED:,} more"]
    return problems


def _is_caption(text: str) -> bool:
    """Whether a line without a link heads or sums up a plain list, or rules it off."""
    if words.has_extension(text):
        return False
    is_rule = not re.search(r"\w", text)
    return is_rule or text.endswith(":") or bool(words.SUMMARY.search(text) or words.SERVER.search(text))


def rows_out_of_reach(tree: LexborHTMLParser, readings: list[BlockRows]) -> list[str]:
    """A problem, if the page shows that the directory has more than its links lead to."""
    if label := scripted_pager(tree):
        return [f'the list goes on by a "{label}" that a script handles, so the rest was not read']
    if part := next(stated_parts(prose_of(readings)), None):
        return [f'the page says "{part}", and has no link to the rest']
    for button in tree.css("button[name][value]"):
        name = (button.attributes["value"] or "").rstrip("/").rpartition("/")[2]
        if _OPENS_DIRECTORY.fullmatch(button.attributes["name"] or "") and is_name(name) and name in button.text():
            return [f'the directory "{name[:80]}" is opened by a form, so it was not read']
    return []


def stated_count(tree: LexborHTMLParser) -> int | None:
    """How many entries the page's summary counts, as Caddy writes one."""
    counts = _COUNTS.search(text_of(tree.css_first("#summary")))
    return int(counts[1]) + int(counts[2]) if counts else None
