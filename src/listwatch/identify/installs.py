"""An install as a whole: the releases that it names, the files that its installer wrote, and what is not allowed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from listwatch.ecosystems.installing import Declaration, InputFile, text_of
from listwatch.identify.copies import MATCHES, FileJudgement
from listwatch.identify.declarations import Declarations
from listwatch.identify.finder import ReleaseFinder
from listwatch.identify.policy import Objection, Policy
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, parse_purl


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


class InstallChecks:
    """What is left to say of an install once its releases have been found."""

    def __init__(self, finder: ReleaseFinder, policy: Policy) -> None:
        self._finder, self._policy = finder, policy
        self._declarations, self._inputs = finder.declarations, finder.inputs
        self._declared = {(it.alignment.root, it.purl.project): it for it in finder.copies if it.is_declared}

    def own_files(self) -> Iterator[tuple[InputFile, FileJudgement]]:
        """The local files at the places where installers and environments put their own."""
        for file in (*self._inputs.files, *self._inputs.links):
            claim = self._finder.claims.get(file)
            is_checked = file.local_path and not (claim and claim[0].is_declared)
            if not (is_checked and (own := self._declarations.check_own(file))):
                continue
            if own.verdict == "unknown" and (file.is_empty or self._declarations.source_of(file.entry.key)):
                continue
            if own.target and text_of(own.target) not in self._finder.by_key:
                yield file, FileJudgement("unknown", None, f"{own.note}, whose file lies outside what was read")
            else:
                yield file, FileJudgement(own.verdict, None, own.note)

    def replaced_at_install(self) -> Iterator[tuple[InputFile, FileJudgement]]:
        """The files that a release's install script has replaced with a file of another installed package."""
        installed = {copy.release.listing: copy.purl for copy in self._declared.values()}
        for file, (copy, judgement) in self._finder.claims.items():
            if not (judgement.verdict == "modified" and copy.is_declared and file in self._finder.evidence):
                continue
            givers = self._declarations.installer(copy.purl).replacement_packages(
                copy.release.entries, judgement.release_path or ""
            )
            holders = (installed[it] for it in self._finder.holders_of[file].paths if it in installed)
            if giver := next((purl for purl in holders if purl.name in givers), None):
                yield file, judgement._replace(verdict="derived", note=f"a command replaced by its build in {giver}")

    def misplaced(self, claims: Mapping[InputFile, tuple[object, FileJudgement]]) -> list[InputFile]:
        """The files in an install that match only as a copy of a file that belongs elsewhere."""
        found = []
        for file, (_, judgement) in claims.items():
            placed = self._finder.claims.get(file)
            if judgement.verdict not in MATCHES or (placed and placed[0].is_declared) or not file.local_path:
                continue
            if not self._declarations.is_in_install(file):
                continue
            owner = self._declarations.owner(file)
            if owner and owner.purl.version:
                # What a release that is not indexed holds cannot be known.
                is_misplaced = (owner.root, owner.purl.project) in self._declared
            else:
                is_misplaced = bool(self._declared) and not placed
            if is_misplaced:
                found.append(file)
        return found

    def objections(self, fitting: Mapping[InputFile, Collection[str]]) -> Iterator[tuple[InputFile, Objection]]:
        """`fitting` has the releases that each file may be from. A later objection to a file replaces an earlier."""
        if self._policy.locked_types:
            yield from self._lock_objections()
        if len(self._policy.deny):
            yield from self._deny_objections(fitting)

    def _lock_objections(self) -> Iterator[tuple[InputFile, Objection]]:
        for file, declared in self._installed():
            installer = self._declarations.installer(declared.purl)
            is_optional = installer.may_be_bundled(file) or self._is_own_project(file)
            name = declared.alias or declared.purl.name
            artefact = self._artefact(declared)
            if objection := self._policy.against_installed(declared.purl, name, artefact, is_optional=is_optional):
                yield file, objection

    def _deny_objections(self, fitting: Mapping[InputFile, Collection[str]]) -> Iterator[tuple[InputFile, Objection]]:
        policy = self._policy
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
            copy = claim[0] if (claim := self._finder.claims.get(file)) else None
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
