"""Naming the way to watch a page that lists files in a browser, but not in its own HTML."""

import re

from selectolax.lexbor import LexborHTMLParser

from listwatch.extract.documents.parsing import text_of
from listwatch.model.page import DRAWN

_BUCKET_API = re.compile(
    r"ListBucketResult|CommonPrefixes|list-type=2|[?&]delimiter=|restype=container|S3BL_|BUCKET_(?:URL|NAME)|AWS\.S3\b"
)
#: What forges say of themselves in a page's head, unless their keeper changes it.
_FORGES = re.compile(r"GitHub|GitLab|go,git,self-hosted,gitea|git,forge,forgejo")
_LITTLE_TEXT = 600
_TO_BE_FILLED = ":is(div, main, ul, table)[id]:empty, tbody:empty"
_LOADS_DATA = re.compile(r"\bfetch\(|XMLHttpRequest|\.(?:ajax|getJSON)\(")


def is_forge(tree: LexborHTMLParser) -> bool:
    """Whether the page is a forge's, whose table of a repository's files would pass for a directory index."""
    names = tree.css('meta[property="og:site_name"], meta[name="keywords"]')
    return any(_FORGES.fullmatch((node.attrs.get("content") or "")[:200]) for node in names)


def advice_for(tree: LexborHTMLParser, *, scripts: bool = True) -> str:
    """A sentence to append to a refusal, or nothing. Without `scripts`, only for a bucket or a forge."""
    if is_forge(tree):
        return '. It is a page of a forge: to watch releases, write a source of type "forge" with the repository\'s URL'
    code = [script.text() for script in tree.css("script")]
    if tree.css_first("listbucketresult, enumerationresults") or any(map(_BUCKET_API.search, code)):
        return '. It shows a storage bucket: write a source of type "bucket" with the address of the bucket itself'
    shown = len(text_of(tree.body)) - sum(len(text_of(node)) for node in tree.css("body script, body style"))
    loads = tree.css_first("script[src]") or any(code)
    has_gap = shown < _LITTLE_TEXT or tree.css_first(_TO_BE_FILLED) or any(map(_LOADS_DATA.search, code))
    if scripts and loads and has_gap and not tree.css_first(f"input[type=password], html[{DRAWN}]"):
        return (
            '. If a script draws its list, set render = true in a source of type "links", "directory" or "custom"; '
            'or write a source of type "custom" for the JSON that the script loads '
            "(the browser's network panel shows its address) or holds"
        )
    return ""
