"""Which of a page's links offer a file, and under what name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from listwatch.text.checksums import may_be_checksum_list
from listwatch.text.downloads import companion_of, ending_of, is_artefact, is_download, last_segment
from listwatch.text.urls import decode_path, resolve

_PAGE_ENDING = re.compile(r"[sx]?html?|php3?|aspx?|jsp|cgi|cfm|do|action|lua|md|rst|adoc")
_DOCUMENT = re.compile(r"pdf|ps|te?xt|xml|json|rss|atom|docx?|pptx?|odp|png|jpe?g|gif|svg|web[pm]|ico|mp[34]")
#: What follows a dot in a version or in a host's name, and so is no file's ending.
_NO_ENDING = re.compile(
    r"(?:final|release[ds]?|ga|rc|cr|alpha|beta|dev|post|pre|preview|snapshot|stable|latest|lts|[abmprsvx]|sp|jre)[0-9]*"
    r"|com|org|net|io|edu|gov|info|en|de|fr|es|ja|zh|git|notes|changes|changelog|news|readme"
)
_VERSIONED = re.compile(r"[A-Za-z][\w+.-]*?[-_.]v?[0-9]+[._][0-9][\w+~.-]*", re.ASCII)
_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+)+")
_SCRIPT_ENDINGS = frozenset({"sh", "bash", "ps1", "bat", "cmd", "py", "pl"})
_INSTALLER = re.compile(r"install|setup|bootstrap|^get-|init\b", re.IGNORECASE)
_SYSTEM = r"(?:linux|darwin|macos|osx|mac|windows|win|(?:free|open|net)bsd|solaris|illumos|aix|android)"
_PROCESSOR = (
    r"(?:amd64|x86[-_]64|x64|x86|i?[36]86|arm(?:64|hf|el|v[5-8]l?)?|aarch64|ppc64(?:le|el)?|s390x|riscv64|mips\w{0,4}"
    r"|loong64|universal|32|64)"
)
#: The end of the path of a program that has no ending: tool-linux-amd64, or linux/amd64/tool.
_PROGRAM = re.compile(
    rf"\w[-_.](?:{_SYSTEM}[-_.]?{_PROCESSOR}|{_PROCESSOR}[-_.](?:\w+-)?{_SYSTEM})(?:[-_](?:gnu|musl|static))?\Z"
    rf"|/{_SYSTEM}[-_/]{_PROCESSOR}/[\w-]+\Z",
    re.IGNORECASE,
)
_FORGE_ASSET = re.compile(r"/releases/(?:download/.+|latest/download|[^/]+/downloads(?:/.+)?)/[^/]+\Z")
#: A page about a file, or about something whose name ends as a file's does.
_VIEWER = re.compile(r"^/[^/]+/.+/(?:blob|blame|edit|tree|commits|releases/tag)/|^/wiki/[^/]+\Z|^/package/[^/]+\Z")
_REPOSITORY = re.compile(r"https?://(?:www\.)?git(?:hub|lab)\.com/[^/]+/[^/]+")
_MANUAL = re.compile(r"/(?:docs?|documentation|wiki|blog|news|guides?|install\w*|issues|tags?)/", re.IGNORECASE)
#: What follows the file's name at SourceForge and at other mirror scripts.
_AFTER_THE_NAME = re.compile(r"(?:/download|/file|/from/[^/]+/mirror|\.mirrorlist)/?\Z")
#: OSDN and others put a slash after the name. Elsewhere that marks a folder.
_NUMBERED_DOWNLOAD = re.compile(r"/downloads?/[0-9]+/([^/]+)/\Z")
_NOT_A_FILE_PARAMETER = re.compile(r"q|query|search|s|text|title|subject|body|keywords|ref|utm_\w+", re.IGNORECASE)
_SERVES_FILES = re.compile(r"download|attachment|\b(?:dl|get|fetch|files?|mirrors?|tarball|redirect)\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{|\$\{|<%|\*|[\x00-\x1f]")


@dataclass(slots=True)
class LinkElement:
    """A link, or a control that stands for one."""

    href: str
    attributes: Mapping[str, str | None]
    #: Where its text lies in the page's.
    start: int
    end: int = 0
    #: False for a button or an option, whose value may be anything.
    is_link: bool = True


@dataclass(slots=True)
class Offer:
    name: str
    url: str
    anchor: LinkElement


def find_offers(anchors: Sequence[LinkElement], text: str, base: str) -> list[Offer]:
    """The anchors that lead to files, in the page's order. `text` is the page's."""
    addressed = [(anchor, url) for anchor in anchors if (url := _address(base, anchor.href))]
    # Whatever is signed or has a checksum file is a download, whatever its name.
    vouched = {subject for _, url in addressed if (subject := companion_of(last_segment(url)))}
    offers = []
    for anchor, url in addressed:
        name = file_name_in(url)
        if name is None and anchor.is_link:
            name = _unusual_name(url, anchor, vouched) or _name_shown(url, anchor, text[anchor.start : anchor.end])
        if name and not _PLACEHOLDER.search(name) and name not in (".", ".."):
            offers.append(Offer(name, url, anchor))
    return _with_companions(offers, addressed)


def file_name_in(url: str) -> str | None:
    """The download that an address names: at its end, before a last /download, or in a mirror script's parameter."""
    parts = urlsplit(url)
    if _is_viewer(url):
        return None
    if is_download(name := last_segment(url)):
        return _base_name(name)
    if is_download(name := _base_name(decode_path(_AFTER_THE_NAME.sub("", parts.path)))):
        return name
    if (numbered := _NUMBERED_DOWNLOAD.search(parts.path)) and is_download(name := decode_path(numbered[1])):
        return _base_name(name)
    for key, value in parse_qsl(parts.query, keep_blank_values=True):
        name = _base_name((value or key).partition("?")[0])
        if not _NOT_A_FILE_PARAMETER.fullmatch(key) and is_download(name):
            return name
    return None


def are_mirrors(urls: Collection[str]) -> bool:
    """Whether different addresses of one name hold one file. In two folders of a server it may be two builds."""
    parts = [urlsplit(url) for url in urls]
    versions = {frozenset(_VERSION.findall(it.path.rpartition("/")[0])) for it in parts} - {frozenset()}
    return len({it[:2] for it in parts}) == len(parts) and (not versions or bool(frozenset.intersection(*versions)))


def _address(base: str, href: str) -> str | None:
    href = href.strip()
    if href[:6].lower() == "ftp://":
        url = resolve(base, "http" + href[3:])
        return url and "ftp" + url[4:]
    return None if href[:1] in ("", "#") else resolve(base, href)


def _is_viewer(url: str) -> bool:
    parts = urlsplit(url)
    is_raw = "raw" in parts.query or "/raw/" in parts.path
    return bool(_REPOSITORY.fullmatch(url) or _VIEWER.search(parts.path)) and not is_raw


def _base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].strip()


def _unusual_name(url: str, anchor: LinkElement, vouched: set[str]) -> str | None:
    """The last segment, if it has no well-known ending but something else shows it to be a file."""
    parts, name = urlsplit(url), _base_name(last_segment(url))
    if parts.path.endswith("/download") and "/files/" in parts.path and "/latest/" not in parts.path:
        name = _base_name(decode_path(parts.path.removesuffix("/download")))
        return name if ending_of(name).isalpha() else None
    ending = ending_of(name)
    if not name or len(name) > 255 or _PAGE_ENDING.fullmatch(ending) or _is_viewer(url):
        return None
    is_marked = "download" in anchor.attributes and bool(ending)
    if is_marked or name in vouched or _FORGE_ASSET.search(parts.path) or "#sha256=" in anchor.href:
        return name
    if ending in _SCRIPT_ENDINGS and (_INSTALLER.search(name) or _PROGRAM.search(name.rpartition(".")[0])):
        return name
    if name.endswith((".min.js", ".min.css")) or (ending == "txt" and may_be_checksum_list(name)):
        return name
    if _MANUAL.search(parts.path):
        return None
    return name if _PROGRAM.search(parts.path[-300:]) or _is_versioned_file(name, ending) else None


def _is_versioned_file(name: str, ending: str) -> bool:
    """Whether the name is like tool-1.2.min.js: a word, a version, and an ending that is not a document's."""
    if not (ending.isidentifier() and len(ending) <= 12 and _VERSIONED.fullmatch(name)):
        return False
    return not _DOCUMENT.fullmatch(ending) and not _NO_ENDING.fullmatch(ending)


def _name_shown(url: str, anchor: LinkElement, text: str) -> str | None:
    """The name that a link gives where its address is a script's, such as get.php?id=7."""
    if is_download(name := _base_name(anchor.attributes.get("download") or "")):
        return name
    parts, words = urlsplit(url), text.split()
    is_page = ending_of(last_segment(url)) in ("html", "htm") or _is_viewer(url)
    if is_page or not (parts.query or _SERVES_FILES.search(parts.path)):
        return None
    names = [word for word in words if "/" not in word and is_artefact(word)]
    return names[0] if len(names) == 1 and len(words) <= 4 else None


def _with_companions(offers: list[Offer], addressed: list[tuple[LinkElement, str]]) -> list[Offer]:
    """Add the signatures of files with unusual names, and those named for a version. A person's key is neither."""
    names, taken = {offer.name for offer in offers}, {id(offer.anchor) for offer in offers}
    for anchor, url in addressed:
        if id(anchor) not in taken and (subject := companion_of(name := _base_name(last_segment(url)))):
            is_named_for_one = subject in names or companion_of(subject) in names or _VERSIONED.fullmatch(subject[:255])
            if is_named_for_one and not _is_viewer(url) and not _PLACEHOLDER.search(name):
                offers.append(Offer(name, url, anchor))
    return sorted(offers, key=lambda offer: offer.anchor.start)
