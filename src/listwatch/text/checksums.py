"""Checksum files: telling them by their names, and reading what sha256sum and its kin write."""

import re
from typing import NamedTuple

from listwatch.text.digests import ALGORITHMS

_BY_LENGTH = {length: name for name, length in ALGORITHMS.items()}
_SIDE_FILE = re.compile(r"(.+)\.(sha256|sha1|sha512|md5)(?:sum)?(?:\.txt)?", re.IGNORECASE | re.DOTALL)
_SUM = r"(?:(?:sha-?(?:1|256|512)?|md5|check)[-_]?sum)"
# Strict, since whatever passes is downloaded: checksum-1.0.tar.gz, sha256.c and the program sha256sum must not.
_LIST = re.compile(
    rf"""(?:
        (?:.*[-_.])? (?: {_SUM}s(?:256|512)? | (?-i:CHECKSUM|SHA256|SHA512) ) (?:\.txt)?
      | (?:.*[-_.])? (?: {_SUM}s? | sha256 | sha512 ) (?:[-_.].*)? \.txt
      | (?-i:SHA256SUMS|SHA512SUMS|CHECKSUM\.SHA256) - (?: [^.] | \.[0-9] )+
    )(?:\.asc)?""",
    re.IGNORECASE | re.VERBOSE,
)
# A word for digests, and then no ending but a text file's or a version's.
_POSSIBLE_LIST = re.compile(
    rf"""(?!(?-i:sha\d*sum|md5sum|checksum|hash|digest|sum|go\.sum)$)
    (?:.*[-_.])? (?: {_SUM}s?\d* | sums? | hash(?:es)? | digests? | sha-?(?:1|256|512)? | md5 )
    (?:[-_] (?: [^.] | \.[0-9] )* )? (?:\.(?:txt|asc|sums?|sha|lst|list))*""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMED_ALGORITHM = re.compile(r"sha-?(?:sums)?(256|512|1)(?![0-9])|md5", re.IGNORECASE)
_PLAIN = re.compile(r"([0-9a-fA-F]{32,128})(?:[ \t]+\*?(.*))?")
_TAGGED = re.compile(r"([\w/-]{1,20}) ?\((.*)\) ?= ?(\S+)", re.DOTALL)
_HEX = re.compile(r"[0-9a-fA-F]{32,128}")
_GPG = re.compile(r"[^:\n]+:([0-9A-F\s]{32,400})")
_ESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}


class Checksum(NamedTuple):
    #: As the line has it, without "./". Empty for a digest that stands alone.
    path: str
    algorithm: str
    #: Lower-case hex, but from `read_tagged` as the line has it.
    digest: str


def side_file(name: str) -> tuple[str, str] | None:
    """For a name such as x.jar.sha1, the name of the file that it speaks of and the algorithm."""
    match = _SIDE_FILE.fullmatch(name)
    return (match[1], match[2].lower()) if match else None


def is_checksum_list(name: str) -> bool:
    return len(name) < 256 and bool(_LIST.fullmatch(name))


def may_be_checksum_list(name: str) -> bool:
    """Whether a name such as hashes.txt or tool.DIGESTS is worth a look, though it may well be something else."""
    return len(name) < 256 and bool(_POSSIBLE_LIST.fullmatch(name))


def unescape(line: str) -> str:
    """sha256sum starts a line with a backslash to say that the name in it has escapes."""
    return re.sub(r"\\.", lambda it: _ESCAPES.get(it[0], it[0]), line[1:]) if line.startswith("\\") else line


def read_tagged(line: str) -> Checksum | None:
    """A line in the form of BSD's tools and OpenSSL: "SHA256 (NAME) = DIGEST"."""
    tagged = _TAGGED.fullmatch(line)
    if tagged is None:
        return None
    # OpenSSL 3 writes SHA2-256.
    algorithm = tagged[1].lower().replace("sha2-", "sha").replace("-", "")
    return Checksum(tagged[2], algorithm, tagged[3])


def parse_checksums(text: str, file_name: str) -> list[Checksum]:
    """What a checksum file says in the `ALGORITHMS`. Raises ValueError if it is something else."""
    named = _algorithm_in(file_name)
    signed, signature, _ = text.partition("-----BEGIN PGP SIGNATURE-----")
    # gpg --print-md writes a digest in groups, over several lines.
    if side_file(file_name) and (grouped := _GPG.fullmatch(signed.strip())):
        signed = "".join(grouped[1].split())
    lines = [line for it in signed.split("\n") if (line := it.strip()) and not line.startswith("#")]
    read = [found for line in lines if (found := _read_line(line.removeprefix("- "), named))]
    if not read and (lines or not signature):
        raise ValueError("it has no line with a digest")
    usable = [it for it in read if ALGORITHMS.get(it.algorithm) == len(it.digest)]
    if read and not usable:
        raise ValueError(f"none of its digests is a whole {named or 'SHA-256, SHA-1, SHA-512 or MD5'}")
    return usable


def _algorithm_in(file_name: str) -> str | None:
    if side := side_file(file_name):
        return side[1]
    match = _NAMED_ALGORITHM.search(file_name)
    return None if match is None else f"sha{match[1]}" if match[1] else "md5"


def _read_line(line: str, named: str | None) -> Checksum | None:
    if plain := _PLAIN.fullmatch(line.removeprefix("\\")):
        digest, path = plain[1], plain[2] or ""
        algorithm = named or _BY_LENGTH.get(len(digest), "")
    elif (tagged := read_tagged(line.removeprefix("\\"))) and _HEX.fullmatch(tagged.digest):
        path, algorithm, digest = tagged
    else:
        return None
    # A backslash in a name is escaped, so a bare one is Windows' separator.
    path = unescape("\\" + path) if line.startswith("\\") else path.replace("\\", "/")
    return Checksum(path.removeprefix("./"), algorithm, digest.lower())
