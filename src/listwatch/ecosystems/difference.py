"""What an entry was in an earlier release, and whether it differs: the rule behind `delta`, alerts and `diff`."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from listwatch.model.compare import shared_digest, sizes_agree, times_agree
from listwatch.model.downloads import AHEAD, UPLOAD_MARKS
from listwatch.model.entry import STALE, Delta, Entry
from listwatch.text.purl import normalise_project, parse_purl

_CALL_GRAPH = ("referenced_by", "references")
_MOST_PAIRINGS = 2500
_ABI_TAG = re.compile(r"\.(?:abi\d+t?|(?:cpython-|cp|pypy-?|graalpy-?)\d[\w-]*)(?=\.(?:so|pyd|pyc|node)$)")
_LIBRARY = re.compile(r"\.(?:so(?:\.\d\w*)*|dylib|dll|pyd)$")
_BUNDLING_HASH = re.compile(r"-(?:[0-9a-f]{32}|[0-9a-f]{16}|[0-9a-f]{8})(?=[-.]|$)")
_LIBRARY_VERSION = re.compile(r"(?:[-.]|_v)\d+(?:[._]\d+)*(?:\.dev|-g[0-9a-f]{7,})?(?=[-.]|$)")
_MYPYC_HASH = re.compile(r"^[0-9a-f]{20}(?=__mypyc\b)")
_NAMESPACE_HOOK = re.compile(r"-py\d\.\d+(?=-nspkg\.pth$)")
#: What a bundler may have put into a name for the file's contents: hex, or eight characters of base 32 or 64.
_HEX_HASH = re.compile(r"(?<![^-._~/])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{6,64})(?=[-._/].)")
_SHORT_HASH = re.compile(r"(?<![^-./])[\w-]{8}(?=(?:\.[a-z][a-z0-9]{0,5}){1,3}$)", re.ASCII)
_WORDS = re.compile(r"(?![A-Z2-7]{8})(?>(?:[-_]?(?:[A-Z]?[a-z]{2,}+|[A-Z]++(?![a-z])))+)[-_]?[0-9]*+|[0-9_-]+")
# No file system allows a longer name, and the patterns above are quadratic at worst.
_LONGEST_NAME = 255


class Predecessor:
    """A release's entries, with which those of a later release are compared."""

    def __init__(self, previous: Sequence[Entry]) -> None:
        self._previous = previous
        self._required = {entry.name for entry in previous if entry.kind == "dependency"}
        self._exact = {(entry.kind, entry.key): entry for entry in previous}

    def deltas(self, entries: Sequence[Entry]) -> list[Delta]:
        """Each entry's delta. Pass whole directories: only then can a second library of one name be told apart."""
        return [self._delta(old, new) for old, new in zip(self.counterparts(entries), entries, strict=True)]

    def counterparts(self, entries: Sequence[Entry]) -> list[Entry | None]:
        """What each entry was in the earlier release. No earlier entry is given twice."""
        found = {id(new): old for new in entries if (old := self._exact.get((new.kind, new.key)))}
        for olds, news in self._unpaired(entries, found, stable_key):
            found.update((id(new), old) for old, new in _nearest_pairs(olds, news))
        for olds, news in self._unpaired(entries, found, _hashed_key):
            found.update((id(new), old) for old, new in _nearest_pairs(olds, news) if _are_hashed(old, new))
        return [found.get(id(new)) for new in entries]

    def _unpaired(
        self, entries: Sequence[Entry], found: dict[int, Entry], key: Callable[[Entry], Hashable]
    ) -> list[tuple[list[Entry], list[Entry]]]:
        """The earlier and the later entries of each key, of those that have no counterpart yet."""
        later = grouped((new for new in entries if id(new) not in found), key)
        later.pop(None, None)
        if not later:
            return []
        taken = {id(old) for old in found.values()}
        earlier = grouped((old for old in self._previous if id(old) not in taken), key)
        return [(earlier[name], news) for name, news in later.items() if name in earlier]

    def _delta(self, old: Entry | None, new: Entry) -> Delta:
        if new.kind == "release":
            return "changed"
        if old is not None and "upload_id" in new.attrs and not shared_digest(old, new):
            # Each release's assets are uploaded anew, and a checksum list or a signature always has the same size.
            return "changed"
        if old is not None:
            # RECORD has no digest, but it does hold the name of its own directory.
            return "changed" if differing_fields(old, new) or (lacks_own_digest(new) and old.key != new.key) else "same"
        # A further requirement on a known project brings no new code in.
        return "changed" if new.kind == "dependency" and new.name in self._required else "new"


def differing_fields(old: Entry, new: Entry, *, callers: bool = False, times: bool = False) -> tuple[str, ...]:
    """What is known on both sides and differs. A digest settles the contents; else the size, and if asked the time."""
    if new.kind == "dir" or (new.kind == "file" and new.sha256 and new.sha256 == old.sha256 and not new.attrs):
        return ()
    fields = ["key"] if new.kind in ("dependency", "symbol") and old.key != new.key else []
    digest = shared_digest(old, new)
    same_contents = digest is not None and getattr(old, digest) == getattr(new, digest)
    if not same_contents:
        if digest:
            fields.append(digest)
        if not sizes_agree(old, new):
            fields.append("size")
        if times and not times_agree(old, new):
            fields.append("modified")
    # A hook's path may hold the version, and the file has a row of its own.
    ignored = ("file",) if new.kind == "hook" else () if callers else _CALL_GRAPH
    # Like a time, the mark of an upload compares only with an earlier state of the same file.
    marks = () if times else (AHEAD, STALE, *UPLOAD_MARKS)
    shared = (name for name in new.attrs if name in old.attrs and name not in (*ignored, *marks))
    return (*fields, *(name for name in shared if old.attrs[name] != new.attrs[name]))


def lacks_own_digest(entry: Entry) -> bool:
    """Whether this is a wheel's RECORD, the list that the digests of all its other files come from."""
    return entry.key.endswith(".dist-info/RECORD")


def stable_key(entry: Entry) -> tuple[str, str]:
    """An entry's kind and key, without what changes from one release to the next as a matter of course."""
    if entry.kind == "dependency":
        return entry.kind, entry.name
    if entry.kind not in ("file", "dir", "hook"):
        return entry.kind, entry.key
    version = parse_purl(entry.listing).version if entry.package else None
    return entry.kind, stable_path(entry.key + "/" * (entry.kind == "dir"), version)


def _hashed_key(entry: Entry) -> str | None:
    """A file's path without what may be a hash of its contents; None if there is no such part."""
    if entry.kind != "file" or len(entry.key) > 4 * _LONGEST_NAME:
        return None
    path = stable_key(entry)[1]
    masked = _SHORT_HASH.sub("#", _HEX_HASH.sub("#", path))
    return masked if masked != path else None


def _are_hashed(old: Entry, new: Entry) -> bool:
    """Whether the parts in which two names differ are hashes. One may look like words by chance, but hardly both."""
    parts = [{*_HEX_HASH.findall(it.key), *_SHORT_HASH.findall(it.key)} for it in (old, new)]
    return not all(map(_WORDS.fullmatch, parts[0] ^ parts[1]))


def grouped(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> dict[Hashable, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def _nearest_pairs(olds: list[Entry], news: list[Entry]) -> Iterable[tuple[Entry, Entry]]:
    """Pair entries of one stable name, the most alike first, so that the one left over is the stranger."""
    if len(olds) * len(news) > _MOST_PAIRINGS:
        yield from zip(*(sorted(side, key=lambda it: (-(it.size or 0), it.key)) for side in (olds, news)), strict=False)
        return
    taken: set[int] = set()
    for old, new in sorted(product(olds, news), key=lambda pair: _distance(*pair)):
        if id(old) not in taken and id(new) not in taken:
            taken.update((id(old), id(new)))
            yield old, new


def _distance(old: Entry, new: Entry) -> tuple[Any, ...]:
    return (
        not old.sha256 or old.sha256 != new.sha256,
        old.key.partition(";")[2] != new.key.partition(";")[2],  # a requirement's marker
        abs((old.size or 0) - (new.size or 0)),
        old.key,
        new.key,
    )


def stable_path(path: str, version: str | None = None) -> str:
    """A path of the release `version` without what every build changes: versions, ABI tags and libraries' hashes.

    The rules are the same for all ecosystems, since a local directory has none and packages bundle each other's files.
    """
    *directories, name = path.split("/")
    stable = "/".join([*map(_stable_directory, directories), _stable_name(name)])
    return _own_version(version).sub("*", stable) if version and "." in version else stable


def _stable_directory(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    project, _, version = stem.partition("-")
    if suffix == "libs" or (suffix in ("dist-info", "egg-info", "data") and version[:1].isdigit()):
        return f"{normalise_project(project if version[:1].isdigit() else stem)}.{suffix}"
    return name


def _stable_name(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        return name
    name = _NAMESPACE_HOOK.sub("", _ABI_TAG.sub("", name))
    library = _LIBRARY.search(name)
    if not library:
        return name
    stem = _LIBRARY_VERSION.sub("", _BUNDLING_HASH.sub("", _MYPYC_HASH.sub("", name[: library.start()])))
    # An extension module is the same thing on Windows as elsewhere.
    return stem + (library[0] if library[0] in (".dylib", ".dll") else ".so")


@lru_cache(maxsize=256)
def _own_version(version: str) -> re.Pattern[str]:
    spelled = "[._-]".join(map(re.escape, version.removeprefix("v").split(".")))
    return re.compile(rf"(?<!\d)(?<!\d\.){spelled}(?!\.?\d)")
