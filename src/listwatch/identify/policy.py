"""What lock files and deny lists allow to be installed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.denylist import DenyList
from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.identify.findings import FileVerdict
from listwatch.model.digests import labelled_digests
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, normalised_name


class Objection(NamedTuple):
    verdict: FileVerdict
    note: str


@dataclass(slots=True)
class Policy:
    """What may be installed, whatever its contents."""

    deny: DenyList = field(default_factory=DenyList)
    #: By project: the locks' pins. Empty for a project that they name in no one version.
    _pins: dict[Purl, list[Pin]] = field(default_factory=dict)
    #: The purl types that the locks are about.
    locked_types: set[str] = field(default_factory=set)

    def add_lock(self, lock: Manifest, purl_type: str | None) -> None:
        """`purl_type` is that of the lock's format, if it has one."""
        for pin in lock.pins:
            self._pins.setdefault(_project(pin.type, pin.name), []).append(pin)
        for wanted in lock.loose if purl_type else ():
            self._pins.setdefault(_project(purl_type or "", wanted.name), [])
        self.locked_types |= {pin.type for pin in lock.pins} | set(filter(None, [purl_type]))

    @property
    def pins(self) -> list[Pin]:
        return [pin for pins in self._pins.values() for pin in pins]

    def against_contents(self, entry: Entry) -> Objection | None:
        """Against a file or an artefact, by its digests."""
        why = next(filter(None, map(self.deny.digest, sorted(labelled_digests(entry)))), None)
        return Objection("denied", f"its digest is on the deny list ({why})") if why else None

    def against_release(self, purl: Purl, artefact: Entry | None = None) -> Objection | None:
        if why := self.deny.release(purl):
            return Objection("denied", f"{purl} is on the deny list ({why})")
        if artefact and (objection := self.against_contents(artefact)):
            return Objection("denied", f"it is from {artefact.name}, and {objection.note}")
        return None

    def against_installed(
        self, purl: Purl, name: str, artefact: Entry | None, *, is_optional: bool
    ) -> Objection | None:
        """Against a release that is installed under `name`. With `is_optional` the locks need not name it."""
        project, fits = _project(purl.type, purl.name), ecosystem_of(purl.type).fits_pin
        pins = self._pins.get(project)
        if purl.type not in self.locked_types or pins == [] or (pins is None and is_optional):
            return None
        if name != purl.name and not any(pin.alias == name for pin in pins or ()):
            return Objection("lock-mismatch", f"{purl} is installed as {name}, and the lock has no such alias")
        if pins is None:
            return Objection("lock-mismatch", f"{purl} is not in the lock")
        if not (same := [pin for pin in pins if not pin.version or fits(purl.version or "", pin.version)]):
            versions = ", ".join(sorted({pin.version for pin in pins}))
            return Objection("lock-mismatch", f"{purl} is installed, but the lock has {versions}")
        if artefact and all(_forbids(pin, artefact) for pin in same):
            return Objection("lock-mismatch", f"it is from {artefact.name}, whose digest is not one in the lock")
        return None


def _project(purl_type: str, name: str) -> Purl:
    return Purl(purl_type, normalised_name(purl_type, name))


def _forbids(pin: Pin, artefact: Entry) -> bool:
    """Whether the pin has digests of an algorithm that the artefact's are known in, and none of them is its."""
    own = labelled_digests(artefact)
    algorithms = {it.partition(":")[0] for it in own} & {it.partition(":")[0] for it in pin.digests}
    return bool(algorithms) and own.isdisjoint(pin.digests)
