"""Telling a download by its file name, and comparing the addresses of downloads."""

import re
from urllib.parse import urlsplit

from listwatch.text.checksums import is_checksum_list
from listwatch.text.urls import decode_path

_ARCHIVES = """
    7z arj br bz2 bzip2 cab cpio gz lha lz lz4 lzh lzma lzo rar shar sit sitx tar taz tb2 tbz tbz2 tgz tlz txz tzst
    xar xz z zip zipx zoo zpaq zst zstd
"""
_PACKAGES = """
    aab aar apk appimage appinstaller appx appxbundle bin box conda crate crx deb dmg dsc ear egg exe flatpak
    flatpakref gem hpi ipa ipk jar jmod jnlp jpi kar mpkg msi msix msixbundle msp msu nar nbm nupkg oxt p5p pex phar
    pkg pyz rock rpm run snap spk srpm udeb vsix war whl xapk xpi dll dylib wasm onnx gguf safetensors
"""
_IMAGES = "dd efi elf hex img iso ova qcow2 rom sif squashfs uf2 vbox-extpack vdi vhd vhdx vmdk wic wim wsl"
_PATCHES = "diff patch"
_ENDINGS = frozenset(f"{_ARCHIVES} {_PACKAGES} {_IMAGES} {_PATCHES}".split())

_DIGEST = r"(?:md5|sha(?:1|224|256|384|512)?|b2|b3|blake2b?|blake3)(?:sums?)?|mds|digests?|checksums?|sums?|hash"
_SIGNATURE = r"asc|sig|sign|signature|minisig|gpg|pgp|p7s|sigstore|cosign|bundle|crt|cert|pem|intoto|att"
_OTHER_COMPANION = r"torrent|zsync|metalink|meta4|spdx|cdx|sbom"
_COMPANION = re.compile(
    rf"(.+)\.(?:(?P<digest>{_DIGEST})|{_SIGNATURE}|{_OTHER_COMPANION})(?:\.txt|\.jsonl?)?", re.IGNORECASE | re.DOTALL
)
#: Lists that `is_checksum_list` leaves out, since their algorithm is not one that is read.
_OTHER_LIST = re.compile(r"(?:.*[-_.])?(?:b[23]|blake[23]b?|sha(?:224|384|3(?:-[0-9]+)?))sums(?:\.txt)?", re.IGNORECASE)
#: A folder's "checksums" is a list, but a link to that name is more often one to a page about them.
_PAGE_ON_CHECKSUMS = re.compile(r"(?:[A-Za-z]+[-_])*[Cc]hecksums?")

#: Parameters that sign an address, limit its life or count its visitors, and so differ from one visit to the next.
_PASSING = re.compile(
    r"(?:x-(?:amz|goog|oss|ms)-|utm_|_ga|response-content-|rsc)[\w-]*"
    r"|[\w-]*(?:signature|token|expires?|expiry|nonce|sessid|session|sessionid|credential|accesskeyid|accessid)_*"
    r"|sig|sign|hmac|hdnts|auth|auth_?key|jwt|key|policy|key-pair-id|verify|hash|md5|sid|csrf|exp|e|ttl|validto"
    r"|s[eprtv]|spr|sk(?:oid|tid|[tesv])|_|t|ts|time|timestamp|r|rand|random|cb|nocache|refresh|gclid|fbclid",
    re.IGNORECASE,
)
#: Where the path names the file, only these parameters can choose another.
_CHOOSING = re.compile(r"ver|version|version_?id|release|build|rev|revision|ref|tag|id|generation", re.IGNORECASE)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)


def ending_of(name: str) -> str:
    """What follows the last dot, in lower case. Empty if nothing precedes the dot."""
    stem, _, ending = name.rpartition(".")
    return ending.lower() if stem else ""


def is_artefact(name: str) -> bool:
    """Whether the name's ending is that of an archive, a package, a disk image or a patch."""
    ending = ending_of(name)
    if ending.isdecimal() and len(ending) == 3 and ending.startswith("0"):
        # One volume of several: tool.7z.001.
        ending = ending_of(name[:-4])
    return ending in _ENDINGS


def companion_of(name: str) -> str | None:
    """For a signature, a checksum file, a torrent or the like: the name of the file that it belongs to."""
    match = _COMPANION.fullmatch(name)
    return match and match[1]


def holds_a_digest(name: str) -> bool:
    """Whether the name is that of one file's checksum file, or of a list of checksums."""
    match = _COMPANION.fullmatch(name)
    return bool(match and match["digest"]) or is_checksum_list(name) or bool(_OTHER_LIST.fullmatch(name))


def is_download(name: str) -> bool:
    """Whether the name alone shows a download: an artefact, a checksum file, or a companion of either."""
    if len(name) > 255 or _PAGE_ON_CHECKSUMS.fullmatch(name):
        return False
    if is_artefact(name) or holds_a_digest(name) or ending_of(name) == "torrent":
        return True
    subject = companion_of(name)
    return subject is not None and is_download(subject)


def last_segment(url: str) -> str:
    """The name with which the URL's path ends, decoded. Empty after a slash."""
    return decode_path(_SESSION_IN_PATH.sub("", urlsplit(url).path.rpartition("/")[2]))


def lasting_address(url: str) -> str:
    """The URL without the parts that change while it leads to the same file: a signature, a session, a fragment."""
    start, _, query = _SESSION_IN_PATH.sub("", url.partition("#")[0]).partition("?")
    if not query:
        return start
    pairs = [(pair.partition("=")[0], pair) for pair in query.split("&") if pair]
    if is_download(last_segment(start)):
        kept = [pair for name, pair in pairs if _CHOOSING.fullmatch(name)]
    else:
        kept = [pair for name, pair in pairs if not _PASSING.fullmatch(name) or is_download(pair)]
    return f"{start}?{'&'.join(sorted(kept))}" if kept else start
