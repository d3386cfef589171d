"""An install as a whole: the releases that it says it holds, and what a lock file or a deny list has against them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.denylist import DenyList
from listwatch.ecosystems.installing import Declaration, InputFile, text_of
from listwatch.ecosystems.manifest import Manifest, Pin, digests_of
from listwatch.identify.evidence import Declarations
from listwatch.identify.findings import Verdict
from listwatch.identify.placing import MATCHES, Judgement, Placing
from listwatch.model.entry import Entry
from listwatch.text.purl import NORMALISED_NAMES, Purl, parse_purl


class NamedRelease(NamedTuple):
    """A release that a file names, and that a registry may have."""

    file: InputFile
    #: For a banner, several spellings of which one may be right.
    purls: Sequence[Purl]
    #: Whether an installer took it from a registry, so that it is a fault if the registry lacks it.
    is_required: bool
    #: Globs for the names of the artefacts that may be the installed one; empty for all.
    builds: Sequence[str] = ()


def named_releases(declarations: Declarations, files: Sequence[InputFile]) -> Iterator[NamedRelease]:
    """What the manifests name, and the banners of the files that belong to no installed package."""
    for file, declared in declarations.manifests.items():
        installer = declarations.installer(declared.purl)
        if not declarations.is_shipped(file) and installer.is_from_registry(file):
            is_required = declared.is_installed and not installer.may_be_bundled(file)
            yield NamedRelease(file, [declared.purl], is_required, installer.builds(file))
    for file in files:
        if purls := declarations.claimed_by(file):
            yield NamedRelease(file, purls, is_required=False)


class Objection(NamedTuple):
    verdict: Verdict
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

    def against_contents(self, entry: Entry) -> Objection | None:
        """Against a file or an artefact, by its digests."""
        why = next(filter(None, map(self.deny.digest, sorted(_digests(entry)))), None)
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


class InstallChecks:
    """What is left to say of an install once its releases are placed."""

    def __init__(self, placing: Placing, policy: Policy) -> None:
        self._placing, self._policy = placing, policy
        self._declarations, self._inputs = placing.declarations, placing.inputs
        self._declared = {(it.alignment.root, it.purl.project): it for it in placing.copies if it.is_declared}

    def own_files(self) -> Iterator[tuple[InputFile, Judgement]]:
        """The local files at the places where installers and environments put their own."""
        for file in (*self._inputs.files, *self._inputs.links):
            claim = self._placing.claims.get(file)
            is_checked = file.local_path and not (claim and claim[0].is_declared)
            if not (is_checked and (own := self._declarations.check_own(file))):
                continue
            if own.verdict == "unknown" and (file.is_empty or self._declarations.source_of(file.entry.key)):
                continue
            if own.target and text_of(own.target) not in self._placing.at:
                yield file, Judgement("unknown", None, f"{own.note}, whose file lies outside what was read")
            else:
                yield file, Judgement(own.verdict, None, own.note)

    def replaced_at_install(self) -> Iterator[tuple[InputFile, Judgement]]:
        """The files for which a release's install script has put its optional dependency's build for this platform."""
        installed = {copy.release.listing: copy.purl for copy in self._declared.values()}
        for file, (copy, judgement) in self._placing.claims.items():
            if not (judgement.verdict == "modified" and copy.is_declared and file in self._placing.evidence):
                continue
            entries = copy.release.entries
            optional = {it.name for it in entries if it.kind == "dependency" and it.attrs.get("type") == "optional"}
            is_command = any(
                it.kind == "entry_point" and it.attrs.get("value") == judgement.release_path for it in entries
            )
            holders = (installed[it] for it in self._placing.holders_of[file].paths if it in installed)
            giver = next((it for it in holders if it.name in optional), None)
            if giver and is_command and any(it.kind == "hook" for it in entries):
                yield file, judgement._replace(verdict="derived", note=f"a command replaced by its build in {giver}")

    def misplaced(self, claims: Mapping[InputFile, tuple[object, Judgement]]) -> list[InputFile]:
        """The files in an install that match only as a copy of a file that belongs elsewhere."""
        found = []
        for file, (_, judgement) in claims.items():
            placed = self._placing.claims.get(file)
            if judgement.verdict not in MATCHES or (placed and placed[0].is_declared) or not file.local_path:
                continue
            if not self._declarations.is_in_install(file):
                continue
            owner = self._declarations.of(file)
            if owner and owner.purl.version:
                # What a release that is not indexed holds cannot be known.
                is_misplaced = (owner.root, owner.purl.project) in self._declared
            else:
                is_misplaced = bool(self._declared) and not placed
            found += [file] * is_misplaced
        return found

    def objections(self, fitting: Mapping[InputFile, Collection[str]]) -> Iterator[tuple[InputFile, Objection]]:
        """`fitting` has the releases that each file may be from. A later objection to a file replaces an earlier."""
        policy = self._policy
        for file, declared in self._installed() if policy.locked_types else ():
            installer = self._declarations.installer(declared.purl)
            is_optional = installer.may_be_bundled(file) or self._is_own_project(file)
            name = declared.alias or declared.purl.name
            if objection := policy.against_installed(
                declared.purl, name, self._artefact(declared), is_optional=is_optional
            ):
                yield file, objection
        if not len(policy.deny):
            return
        named = {str(copy.purl) for copy in self._declared.values()}
        for file in self._inputs.files:
            objection = policy.against_contents(file.entry)
            if own := self._declarations.manifests.get(file):
                objection = objection or policy.against_release(own.purl, self._artefact(own))
            elif candidates := fitting.get(file):
                # A file that a release off the list has too is no sign of one on it; a manifest speaks for the rest.
                if named.isdisjoint(candidates) and all(
                    found := [policy.against_release(parse_purl(it)) for it in candidates]
                ):
                    objection = objection or found[0]
            else:
                objection = objection or next(
                    filter(None, map(policy.against_release, self._declarations.claimed_by(file))), None
                )
            if objection:
                yield file, objection

    def problems(self) -> list[str]:
        """A lock that was compared with nothing must not pass for one that was kept to."""
        types = self._policy.locked_types
        if types and types.isdisjoint(declared.purl.type for _, declared in self._installed()):
            return ["nothing was compared with the lock: no package of its ecosystem is installed among these files"]
        return []

    def _installed(self) -> Iterator[tuple[InputFile, Declaration]]:
        for file, declared in self._declarations.manifests.items():
            copy = claim[0] if (claim := self._placing.claims.get(file)) else None
            is_part = copy is not None and copy.is_declared and copy.alignment.root != declared.root
            if declared.is_installed and not is_part and not self._declarations.is_shipped(file):
                yield file, declared
        for link in self._inputs.links:
            if (linked := self._declarations.linked(link)) and linked.alias:
                yield link, linked

    def _is_own_project(self, manifest: InputFile) -> bool:
        own = self._declarations.check_own(manifest)
        return own is not None and own.verdict == "derived"

    def _artefact(self, declared: Declaration) -> Entry | None:
        copy = self._declared.get((declared.root, declared.purl.project))
        return copy.artefact if copy else None


def _project(purl_type: str, name: str) -> Purl:
    return Purl(purl_type, NORMALISED_NAMES.get(purl_type, str)(name))


def _digests(entry: Entry) -> frozenset[str]:
    known = {"sha256": entry.sha256, "sha1": entry.sha1, "md5": entry.attrs.get("md5")}
    return digests_of([entry.attrs.get("integrity") or "", *(f"{name}:{it}" for name, it in known.items() if it)])


def _forbids(pin: Pin, artefact: Entry) -> bool:
    """Whether the pin has digests of an algorithm that the artefact's are known in, and none of them is its."""
    own = _digests(artefact)
    algorithms = {it.partition(":")[0] for it in own} & {it.partition(":")[0] for it in pin.digests}
    return bool(algorithms) and own.isdisjoint(pin.digests)
