"""What files say about themselves: in a manifest, a banner or their path."""

from collections.abc import Mapping, Sequence
from itertools import chain

from listwatch.ecosystems import all_ecosystems, ecosystem_of
from listwatch.ecosystems.installing import Declaration, InputFile, Installer, OwnFile
from listwatch.text.purl import Purl


class Declarations:
    """Asks the installer of each ecosystem about a file. The answers are claims, which only digests can confirm."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self._installers = [ecosystem.installer() for ecosystem in all_ecosystems()]
        #: The manifests among the files.
        self.manifests = {file: found for file in files for it in self._installers if (found := it.declared_by(file))}

    def owner(self, file: InputFile, key: str | None = None) -> Declaration | None:
        """The release that a file, or the one at `key` beside it, is said to belong to."""
        key = key or file.entry.key
        owners = [it.owner(file, key) for it in self._installers]
        return next(filter(None, chain(owners, (it.guess_owner(key) for it in self._installers))), None)

    def installer(self, purl: Purl) -> Installer:
        return self._installers[all_ecosystems().index(ecosystem_of(purl.type))]

    def is_shipped(self, manifest: InputFile) -> bool:
        return any(it.ships(manifest) for it in self._installers)

    def is_in_install(self, file: InputFile) -> bool:
        return any(it.is_install_folder(file.entry.key) for it in self._installers)

    def claimed_by(self, file: InputFile) -> list[Purl]:
        """The releases that a vendored file says it is from."""
        if self.is_in_install(file):
            return []
        purls = [purl for it in self._installers for purl in it.claimed_by(file)]
        declared = self.owner(file) if purls else None
        return [] if declared and declared.is_installed and declared.purl.version else purls

    def check_own(self, file: InputFile) -> OwnFile | None:
        return next(filter(None, (it.check_own(file) for it in self._installers)), None)

    def linked(self, link: InputFile) -> Declaration | None:
        return next(filter(None, (it.linked(link) for it in self._installers)), None)

    def check_compiled(self, sources: Mapping[InputFile, InputFile | None]) -> dict[InputFile, OwnFile]:
        verdicts: dict[InputFile, OwnFile] = {}
        for installer in self._installers:
            if own := {file: source for file, source in sources.items() if installer.source_of(file.entry.key)}:
                verdicts |= installer.check_compiled(own)
        return verdicts

    def source_of(self, key: str) -> str | None:
        return next(filter(None, (it.source_of(key) for it in self._installers)), None)
