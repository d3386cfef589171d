"""Files that are given as digests: one by one, or in the output of sha256sum and its like."""

import re

from listwatch.ecosystems.installing import InputFile
from listwatch.errors import UsageError
from listwatch.model.digests import DIGEST_FIELDS
from listwatch.model.entry import file_entry
from listwatch.text.checksums import read_tagged, unescape
from listwatch.text.digests import parse_digest
from listwatch.text.strings import counted

_HEX = "(?:[0-9a-f]{64}|[0-9a-f]{40})"
# A path can pass for a digest: node_modules/lodash/LICENSE is a SHA-1 in base64, and caches name files in hex. After
# a digest in hex it is a path if two spaces precede it, as sha256sum writes, or if it is not in hex itself.
_FILE_LINE = re.compile(rf"({_HEX})(?:  |\s+(?!{_HEX}$))([\w/+-]+)", re.IGNORECASE)
_SUM_LINE = re.compile(rf"{_HEX} [ *](.+)", re.IGNORECASE | re.DOTALL)
#: A digest that is damaged or of another algorithm. To skip its line would leave a file unchecked.
_OTHER_DIGEST = re.compile(r"[0-9a-f]{32,}(?:\s|$)|[\w-]+ ?\(.*\) ?= ?[0-9a-f]{32,}$", re.IGNORECASE)
_SKIPPED_SHOWN = 5


def of_digest(text: str, path: str | None = None) -> InputFile | None:
    """The file that a SHA-256 or SHA-1 in hex or base64 stands for; None if `text` is no digest."""
    for algorithm in DIGEST_FIELDS:
        try:
            digest = parse_digest(text, algorithm)
        except ValueError:
            continue
        key = "sums:/" + path.replace("\\", "/").removeprefix("./").lstrip("/") if path else ""
        return InputFile(
            path, file_entry(key, sha256=digest) if algorithm == "sha256" else file_entry(key, sha1=digest)
        )
    return None


def of_checksums(text: str) -> tuple[list[InputFile], list[str]]:
    """The files in lines of digests, or in the output of sha256sum, sha1sum or their BSD forms. Raises UsageError.

    What a terminal shows between such lines, as a prompt or an error message, is skipped. The notes that
    say so are returned beside the files.
    """
    found, skipped = list[InputFile](), list[str]()
    lines = [
        (number, unescape(line.removesuffix("\r").lstrip()))
        for number, line in enumerate(text.lstrip("\ufeff").split("\n"), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    names = [exact[1] for _, line in lines if (exact := _SUM_LINE.fullmatch(line))]
    # Spaces around every name are a terminal's or a table's padding; around some, they belong to the names.
    is_padded = len(names) > 1 and all(name != name.strip() for name in names)
    for number, line in lines:
        if files := _read_line(line.strip() if is_padded else line):
            found += files
        elif _OTHER_DIGEST.match(line):
            raise UsageError(f"line {number} does not start with a SHA-256 or SHA-1 digest: {line[:80]!r}")
        else:
            skipped.append(f"line {number} does not start with a SHA-256 or SHA-1 digest: {line[:80]!r}")
    if skipped and not found:
        raise UsageError(skipped[0])
    notes = [f"skipped: {line}" for line in skipped[:_SKIPPED_SHOWN]]
    if len(skipped) > _SKIPPED_SHOWN:
        notes.append(f"skipped: {counted(len(skipped) - _SKIPPED_SHOWN, 'more such line')}")
    return found, notes


def _read_line(written: str) -> list[InputFile]:
    line = written.strip()
    several = [of_digest(word) for word in line.replace(",", " ").split()]
    if (tagged := read_tagged(line)) and tagged.algorithm in DIGEST_FIELDS:
        file = of_digest(tagged.digest, tagged.path)
    elif several and all(several) and not _FILE_LINE.fullmatch(line):
        return list(filter(None, several))
    elif (exact := _SUM_LINE.fullmatch(written)) and exact[1].strip():
        file = of_digest(line.split()[0], exact[1])
    else:
        digest, *path = line.split(None, 1)
        file = of_digest(line) or of_digest(digest, "".join(path).removeprefix("*"))
    return [file] if file else []
