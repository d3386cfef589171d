"""Package URLs, which name releases."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

_SEPARATORS = re.compile(r"[-_.]+")
#: The usual purls, in which nothing is escaped or folded but the "@" of a scope. A registry's page names hundreds,
#: and the library takes ten times as long over each.
_PLAIN = re.compile(
    r"pkg:(npm|pypi)/((?:%40[a-z0-9._-]+/)?[a-z0-9][a-z0-9._-]*)(?:@([\w.-]+))?(?:\?file_name=([\w.-]+))?", re.ASCII
)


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


def project_of(purl: str) -> str:
    """The purl without its version and qualifiers. It must be spelled as the index does, with a scope's "@" escaped."""
    return purl.partition("?")[0].partition("@")[0]


def normalise_project(name: str) -> str:
    """A Python project's name as PEP 503 has it."""
    return _SEPARATORS.sub("-", name).lower()


#: The purl types in which several spellings name one package. Queries need this, so it lies below `ecosystems`.
NORMALISED_NAMES = {"pypi": normalise_project}


@lru_cache(maxsize=4096)
def parse_purl(text: str) -> Purl:
    """Raises ValueError. `str()` of the result is the one spelling that the index uses."""
    if plain := _PLAIN.fullmatch(text):
        return Purl(plain[1], NORMALISED_NAMES.get(plain[1], str)(plain[2].replace("%40", "@")), plain[3], plain[4])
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
    whole_name = NORMALISED_NAMES.get(purl.type, str)(purl.name)
    parts = purl.type, whole_name.replace("@", "%40"), purl.version, purl.file_name
    text = "".join([mark + part for mark, part in zip(("pkg:", "/", "@", "?file_name="), parts, strict=True) if part])
    if "%" not in whole_name and (plain := _PLAIN.fullmatch(text)) and plain.groups() == parts:
        return text
    from packageurl import PackageURL

    namespace, _, name = whole_name.rpartition("/")
    qualifiers = {"file_name": purl.file_name} if purl.file_name else None
    return str(PackageURL(purl.type, namespace or None, name, purl.version, qualifiers).to_string())
