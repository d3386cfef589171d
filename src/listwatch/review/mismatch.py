"""The rules that hold a lock file's digests and addresses against its registry's."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import LockedFile, Pin, is_installers_own, without_secrets
from listwatch.model.alert import Reason
from listwatch.model.digests import labelled_digests
from listwatch.model.entry import Entry
from listwatch.review.artefacts import is_source
from listwatch.review.changes import LockChange, all_digests
from listwatch.text.strings import quote

#: In a lock with no base, the fewest packages that make a host the project's own mirror, if they are also most.
_FEWEST_ON_A_MIRROR = 10
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True, slots=True)
class Addresses:
    """Where a lock may say that a package comes from, beside the address that its registry gives."""

    #: The registry that is asked.
    registry: str
    #: The public one, which may hold another package under the name. It counts only with the registry's digest.
    public: str
    #: The hosts that the project already gets packages from. They too count only with that digest.
    usual_hosts: frozenset[str]


def usual_hosts(base: Sequence[Pin], new: Sequence[Pin]) -> frozenset[str]:
    """A lock is often written against one mirror and reviewed against another."""
    pins = [pin for pin in base or new if not pin.origin]
    counts = Counter(host for it in pins for host in {_place(url)[0] for url in _addresses(it)} if host)
    return frozenset(it for it, n in counts.items() if base or (n >= _FEWEST_ON_A_MIRROR and 2 * n > len(pins)))


def registry_digests(entries: Iterable[Entry]) -> frozenset[str]:
    return frozenset(digest for entry in entries for digest in labelled_digests(entry))


def allowed(pins: Sequence[Pin], listed: Sequence[Entry]) -> list[Entry]:
    """Those of a version's artefacts that an installer may take under these pins. All, if the pins fit none."""
    if any(pin.built_by for pin in pins):
        listed = [it for it in listed if is_source(it.listing)] or listed
    digests, names = all_digests(pins), {file.name for pin in pins for file in pin.files}
    if not all(pin.files for pin in pins):
        return list(listed)
    return [it for it in listed if it.name in names or digests & registry_digests([it])] or list(listed)


def without_registry(change: LockChange) -> Iterator[Reason]:
    """What the two locks show by themselves."""
    earlier = {pin.origin for pin in change.before}
    for pin in change.pins:
        if pin.origin:
            text = f"it comes from {_shown(pin.origin)}, not from the registry, so its contents were not read"
            text += (
                "; its digest changed" if pin.origin in earlier and pin.digests != all_digests(change.before) else ""
            )
            yield _mismatch(text, pin.origin, *pin.digests)
    yield from displacing(change)
    yield from _newly_built(change)
    if change.sort != "altered":
        return
    had = all_digests(change.before)
    if _has_digests(change.before) and not _has_digests(change.pins):
        yield _mismatch("the lock had a digest for this version, and has none", "no digest")
    for digest in sorted(all_digests(change.pins) - had):
        if is_installers_own(digest) and _algorithm(digest) in map(_algorithm, had):
            yield _mismatch("the installer's own checksum changed, and the version did not", digest)


def _newly_built(change: LockChange) -> Iterator[Reason]:
    option = next(filter(None, (pin.built_by for pin in change.pins)), None)
    if option and change.before and not any(pin.built_by for pin in change.before):
        text = f"{option} now has it built from source, which runs its build script"
        yield Reason("hook-added", "high", text, None, option)


def displacing(change: LockChange) -> Iterator[Reason]:
    for alias, other in change.displaced:
        text = f"the lock installs it under the name {alias}, which was the package {other}"
        yield Reason("dependency-source", "high", text, None, alias)


def mirrors(change: LockChange, listed: Sequence[Entry], addresses: Addresses) -> list[str]:
    """The usual hosts from which the lock takes the release, though they are not the registry's."""
    own = {_place(url)[0] for url in (addresses.registry, addresses.public, *(it.url or "" for it in listed))}
    rules = ecosystem_of(change.purl.type).registries
    named = {_place(url)[0] for pin in change.pins for url in _addresses(pin) if not rules.is_public_download(url)}
    return sorted((named & addresses.usual_hosts) - own)


def against_registry(change: LockChange, listed: Sequence[Entry], addresses: Addresses) -> Iterator[Reason]:
    """`listed` has the `release` entry of each artefact of the version."""
    for pin in change.pins:
        if pin.origin:
            continue
        for file in pin.files:
            yield from _check_file(pin, file, listed, addresses)
        if (index := _index_address(pin)) and (place := _place(index)) != _place(addresses.registry):
            is_bound = bool(pin.files) and all(_is_verified(file, listed) for file in pin.files)
            if not (is_bound and (place == _place(addresses.public) or place[0] in addresses.usual_hosts)):
                text = f"the lock takes it from {_shown(index)}, not from {_shown(addresses.registry)}"
                yield _mismatch(text, index)
    if change.sort == "altered":
        yield from _replaced(change, listed)


def uncheckable(pins: Sequence[Pin], listed: Sequence[Entry]) -> str | None:
    """Why a digest of the lock cannot be held against the registry, if one cannot."""
    given = {"invalid", *map(_algorithm, registry_digests(listed))}
    for file in (file for pin in pins if not pin.origin for file in pin.files):
        held = {_algorithm(it) for it in file.digests if not is_installers_own(it)}
        if held and not held & given:
            return f"the registry gives no {max(held)} digest to hold the lock's against"
    return None


def unusual_addresses(change: LockChange, usual_hosts: frozenset[str]) -> Iterator[Reason]:
    """For a release that no registry was asked about: its addresses on hosts that the project does not use."""
    for url in dict.fromkeys(url for pin in change.pins for url in _addresses(pin)[:1]):
        if _place(url)[0] not in usual_hosts:
            yield _mismatch(f"the lock fetches it from {_shown(url)}, which is no registry of the project", url)


def fingerprint(texts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(sorted(texts)).encode()).hexdigest()


def _check_file(pin: Pin, file: LockedFile, listed: Sequence[Entry], addresses: Addresses) -> Iterator[Reason]:
    same = [it for it in listed if file.name in (None, it.name)]
    if not same:
        text = f"the lock names the file {quote(file.name)}, which the registry does not list for this version"
        yield _mismatch(text, file.name or "", file.url or "", *file.digests)
        return
    known, of = registry_digests(same), f" for {file.name}" if file.name else ""
    for digest in sorted(file.digests - known):
        theirs = [it for it in known if _algorithm(it) == _algorithm(digest)]
        if digest.startswith("invalid:"):
            yield _mismatch(f"the lock has {quote(digest.partition(':')[2])}{of}, which is not a digest", digest)
        elif theirs:
            other = f"the registry gives {_short(theirs[0])}" if len(theirs) == 1 else "no file in the registry has it"
            yield _mismatch(f"the lock has the digest {_short(digest)}{of}, and {other}", digest)
    if not file.url:
        return
    rules = ecosystem_of(pin.type).registries
    urls, place = [it.url for it in same if it.url], _place(file.url)
    own = [*urls, *filter(None, [rules.usual_download(addresses.registry, pin)])]
    if any(_place(it) == place and _query(file.url) in ("", _query(it)) for it in own):
        return
    # A query may be a signature that has lapsed, or may choose another file.
    is_known = place in map(_place, own) or _is_public_download(pin, file.url, addresses.public)
    is_mirror = place[0] in addresses.usual_hosts and place[0] not in (_place(it)[0] for it in urls)
    if not ((is_known or is_mirror) and _is_verified(file, same)):
        text = f"the lock fetches it from {_shown(file.url)}, and the registry gives {_shown(same[0].url or 'none')}"
        yield _mismatch(text, file.url)


def _is_public_download(pin: Pin, url: str, public: str) -> bool:
    """Whether the public registry has the release at this address, on its own host or on a second one."""
    rules = ecosystem_of(pin.type).registries
    usual = rules.usual_download(public, pin)
    if usual and _place(url) == _place(usual):
        return True
    return rules.is_public_download(url) and (usual is None or _place(url)[1] == _place(usual)[1])


def _replaced(change: LockChange, listed: Sequence[Entry]) -> Iterator[Reason]:
    """The lock follows the registry to another digest, which a published file should never get."""
    known, had = registry_digests(listed), all_digests(change.before)
    for old in (file for pin in change.before for file in pin.files if not file.digests & known):
        for new in (file for pin in change.pins for file in pin.files if file.name == old.name):
            pairs = [(a, b) for a in old.digests for b in (new.digests & known) - had if _algorithm(a) == _algorithm(b)]
            if pairs:
                before, after = max(pairs)
                text = f"{old.name or 'a file of it'} has other contents under the same version: "
                text += f"the base had {_short(before)}, and the lock and the registry have {_short(after)}"
                yield Reason("mutated", "high", text, old.name, after)


def _has_digests(pins: Sequence[Pin]) -> bool:
    return all(pin.digests or pin.bundled_in for pin in pins)


def _is_verified(file: LockedFile, listed: Sequence[Entry]) -> bool:
    """Whether the installer will refuse any other bytes than the registry's, wherever it gets them."""
    return any(not it.startswith("md5:") for it in file.digests & registry_digests(listed))


def _mismatch(text: str, *facts: str) -> Reason:
    # Accepting one wrong address or digest must not accept the next, and an address may hold a password.
    return Reason("lock-mismatch", "high", text, None, fingerprint(facts)[:32])


def _addresses(pin: Pin) -> list[str]:
    index = _index_address(pin)
    return list(filter(None, (index, *(file.url for file in pin.files))))


def _index_address(pin: Pin) -> str | None:
    """None also for a registry that the lock calls by a name, whose address only the settings have."""
    return None if pin.index is None or pin.index.endswith(":") else pin.index


def _place(url: str) -> tuple[str, str]:
    """The host with its scheme and port, and the path. What parsers may read in two ways equals nothing else."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", url
    if parts.scheme not in _DEFAULT_PORTS or "\\" in url or not url.isprintable():
        return "", url
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS[parts.scheme])
    return f"{parts.scheme}://{host}", unquote(parts.path).rstrip("/")


def _query(url: str) -> str:
    return url.partition("#")[0].partition("?")[2]


def _algorithm(digest: str) -> str:
    return digest.partition(":")[0]


def _short(digest: str) -> str:
    return f"{_algorithm(digest)} {digest.partition(':')[2][:16]}…"


def _shown(address: str) -> str:
    return quote(without_secrets(address))
