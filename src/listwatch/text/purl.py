"""Package URLs, which name releases."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache


@dataclass(frozen=True, slots=True)
class Purl:
    #: Such as "pypi" or "npm": the key of its rules in `ecosystems`.
    type: str
    #: With its scope or owner: "requests", "@lit/reactive-element", "user/repo".
    name: str
    version: str | None = None
    #: One artefact of the version: a wheel or an sdist.
    file_name: str | None = None

    def __str__(self) -> str:
        return _spell(self)

    @property
    def project(self) -> "Purl":
        """The package, in no particular version."""
        return Purl(self.type, self.name)

    @property
    def release(self) -> "Purl":
        """The version, in no particular artefact."""
        return replace(self, file_name=None)


def normalise_project(name: str) -> str:
    """A Python project's name as PEP 503 has it."""
    return re.sub(r"[-_.]+", "-", name).lower()


#: The purl types in which several spellings name one package. Queries need this, so it lies below `ecosystems`.
NORMALISED_NAMES = {"pypi": normalise_project}


@lru_cache(maxsize=4096)
def parse_purl(text: str) -> Purl:
    """Raises ValueError. `str()` of the result is the one spelling that the index uses."""
    from packageurl import PackageURL

    try:
        parts = PackageURL.from_string(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a package URL such as pkg:pypi/requests@2.32.4") from None
    name = f"{parts.namespace}/{parts.name}" if parts.namespace else parts.name
    qualifiers = parts.qualifiers if isinstance(parts.qualifiers, dict) else {}
    return Purl(parts.type, NORMALISED_NAMES.get(parts.type, str)(name), parts.version, qualifiers.get("file_name"))


@lru_cache(maxsize=4096)
def _spell(purl: Purl) -> str:
    from packageurl import PackageURL

    namespace, _, name = NORMALISED_NAMES.get(purl.type, str)(purl.name).rpartition("/")
    qualifiers = {"file_name": purl.file_name} if purl.file_name else None
    return str(PackageURL(purl.type, namespace or None, name, purl.version, qualifiers).to_string())
