"""From a page's offers, and what it says of each, to one entry for each file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from listwatch.extract.sites.links.facts import Fact, digest_in_fragment, find_digests, find_sizes
from listwatch.extract.sites.links.layout import Layout
from listwatch.extract.sites.links.offers import Offer, are_mirrors
from listwatch.extract.sites.links.owners import FileMention, Owners
from listwatch.model.digests import set_digests
from listwatch.model.entry import Entry, file_entry
from listwatch.text.downloads import lasting_address
from listwatch.text.urls import decode_path, host_of

#: The attr that has a file's addresses beside its `url`.
OTHER_URLS = "other_urls"
_BUILD_FOLDER = re.compile(r"\.*|dist|out|output|build|target|releases?|artifacts|downloads?|tmp", re.IGNORECASE)
#: A name with more addresses than this is not looked for among them.
_MOST_ADDRESSES = 256
_SCHEMES = ("https", "http", "ftp")


@dataclass(slots=True)
class _Claims:
    """What a page says of one file: for each field the values, with whether each stands close to the file."""

    values: defaultdict[str, set[tuple[bool, Any]]] = field(default_factory=lambda: defaultdict(set))

    def add(self, fact: Fact, *, is_close: bool) -> None:
        self.values[fact.field].add((is_close, fact.value))

    def settled(self) -> dict[str, Any]:
        """The fields on which the closest claims agree."""
        found = {}
        for name, claims in self.values.items():
            values = {value for is_close, value in claims if is_close} or {value for _, value in claims}
            if name == "size":
                values = _finest_if_alike(values)
            if len(values) == 1:
                found[name] = values.pop()
        return found


@dataclass(slots=True)
class _Address:
    url: str
    claims: _Claims = field(default_factory=_Claims)


def entries_of(layout: Layout, offers: Sequence[Offer]) -> list[Entry]:
    files: defaultdict[str, dict[str, _Address]] = defaultdict(dict)
    by_name: defaultdict[str, _Claims] = defaultdict(_Claims)

    def claims_of(offer: Offer) -> _Claims:
        return files[offer.name].setdefault(lasting_address(offer.url), _Address(offer.url)).claims

    for offer in offers:
        claims = claims_of(offer)
        if digest := digest_in_fragment(offer.anchor):
            claims.add(digest, is_close=True)
    digests, sizes = list(find_digests(layout)), sorted(find_sizes(layout), key=lambda fact: fact.start)
    if digests or sizes:
        owners = Owners(layout, offers)
        for fact, (subject, is_close) in (*owners.of(digests), *owners.of(sizes)):
            if subject.offer:
                claims_of(subject.offer).add(fact, is_close=is_close)
            elif _is_a_build_folder(subject.folder):
                by_name[subject.name].add(fact, is_close=is_close)
            elif address := _address_ending_in(subject, files.get(subject.name, {})):
                address.claims.add(fact, is_close=is_close)
    return [entry for name, found in files.items() for entry in _entries(name, list(found.values()), by_name[name])]


def _is_a_build_folder(folder: str) -> bool:
    """Whether the folder before a name in a list of checksums is only where the file lay when it was hashed."""
    return bool(_BUILD_FOLDER.fullmatch(folder.rpartition("/")[2]))


def _address_ending_in(subject: FileMention, addresses: dict[str, _Address]) -> _Address | None:
    end = f"/{subject.folder.lstrip('./')}/{subject.name}"
    found = [address for url, address in islice(addresses.items(), _MOST_ADDRESSES) if url.endswith(end)]
    return found[0] if len(found) == 1 and len(addresses) <= _MOST_ADDRESSES else None


def _entries(name: str, addresses: list[_Address], by_name: _Claims) -> Iterator[Entry]:
    """One entry for a name, unless the page shows that its addresses hold different files."""
    if len(addresses) > 1 and _hold_different_files(addresses):
        for path, alike in _by_path(name, addresses).items():
            yield _entry(path, alike, _Claims())
    else:
        yield _entry(name, addresses, by_name)


def _hold_different_files(addresses: list[_Address]) -> bool:
    shown = set[str]().union(*(address.claims.settled() for address in addresses))
    return _together(address.claims for address in addresses).settled().keys() != shown


def _together(claims: Iterable[_Claims]) -> _Claims:
    together = _Claims()
    for some in claims:
        for name, values in some.values.items():
            together.values[name] |= values
    return together


def _by_path(name: str, addresses: list[_Address]) -> dict[str, list[_Address]]:
    """The addresses, each under the name with as many of its folders before it as tell it from the others."""
    folders = [_folders(it.url, name) for it in addresses]
    depths = range(1, min(max(map(len, folders)), 16) + 1)
    ends = Counter(it[-depth:] for it in set(folders) for depth in depths if depth <= len(it))
    found = defaultdict(list)
    for address, own in zip(addresses, folders, strict=True):
        end = next((own[-depth:] for depth in depths if ends[own[-depth:]] == 1), own[-16:])
        found["/".join([*end, name])].append(address)
    return found


def _folders(url: str, name: str) -> tuple[str, ...]:
    parts = urlsplit(lasting_address(url))
    segments = decode_path(f"{parts.netloc}/{parts.path}/{parts.query}").split("/")
    return tuple(it[:200] for it in segments if it not in ("", ".", "..", name))


def _entry(path: str, addresses: list[_Address], by_name: _Claims) -> Entry:
    # The order of a page's mirrors is noise.
    addresses = sorted(addresses, key=lambda it: _preference(it.url))
    if len(addresses) == 1 or are_mirrors([it.url for it in addresses]):
        chosen, facts = addresses[0], _together([by_name, *(it.claims for it in addresses)]).settled()
    else:
        # They may be different builds, so the entry has only what the page shows for its own `url`.
        chosen = max(addresses, key=lambda it: len(it.claims.settled()))
        facts = chosen.claims.settled()
    url, (size, slack) = chosen.url, facts.pop("size", (None, 0))
    attrs = {OTHER_URLS: [lasting_address(it.url) for it in addresses if it is not chosen]}
    entry = file_entry(path, size=size, size_slack=slack, url=url, host=host_of(url), attrs=attrs)
    set_digests(entry, facts)
    return entry


def _preference(url: str) -> tuple[int, str]:
    return _SCHEMES.index(url.partition(":")[0]), lasting_address(url)


def _finest_if_alike(sizes: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """One size may be shown twice, as "1.2 MB (1,234,567 bytes)". A megabyte may be 1,000 or 1,024 kilobytes."""
    finest = min(sizes, key=lambda it: (it[1], it[0]))
    exact, least_slack = finest
    are_alike = all(slack > least_slack and abs(size - exact) <= slack + size / 13 for size, slack in sizes - {finest})
    return {finest} if are_alike else sizes
