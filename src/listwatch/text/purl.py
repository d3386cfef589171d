"""Package URLs, which name releases."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

_SEPARATORS = re.compile(r"[-_.]+")
#: The usual purls, in which nothing is escaped or folded but the "@" of a scope. A registry's page names hundreds,
#: and the library takes ten times as long over each.
_PLAIN = re.compile(
    r"pkg:(npm|pypi)/((?:%40[a-z0-9._-]+/)?[a-z0-9][a-z0-9._-]*)(?:@([\w.-]+))?(?:\?file_name=([\w.-]+))?", re.ASCII
)
#: The types whose namespace is a vendor, and whose builds are told apart by `_BUILD_QUALIFIERS`.
REPOSITORY_TYPES = ("deb", "rpm")
_BUILD_QUALIFIERS = ("arch", "distro", "epoch")
#: Their purls as the index spells them. One repository has tens of thousands.
_PLAIN_BUILD = re.compile(
    r"pkg:(deb(?=/[^A-Z@?]*(?:[@?]|$))|rpm)/([a-z0-9.-]+/\w(?:[\w.-]|%2B)*)(?:@((?:[\w.:~-]|%2B|%5E)+))?"
    r"(?:\?arch=([\w-]+)(?:&distro=([\w.-]+))?(?:&epoch=([0-9]+))?)?",
    re.ASCII,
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
    #: For a build in a repository: the machines that it is for, and the suite, where that tells builds apart.
    arch: str | None = None
    distro: str | None = None
    #: An RPM's epoch, which outranks its version. A Debian version holds its own.
    epoch: str | None = None

    def __str__(self) -> str:
        return _spell(self)

    @property
    def project(self) -> "Purl":
        """The package, in no particular version."""
        return Purl(self.type, self.name)

    @property
    def release(self) -> "Purl":
        """The version, in no particular artefact."""
        return Purl(self.type, self.name, self.version)

    @property
    def full_version(self) -> str:
        """The version with its epoch, as it is ordered and shown; empty if there is none."""
        return f"{self.epoch}:{self.version}" if self.epoch and self.version else self.version or ""


def is_repository_build(listing: str) -> bool:
    """Whether a listing is of a package in an apt or RPM repository, where a new version takes the old one's place."""
    return "?arch=" in listing and listing.startswith("pkg:")


def project_of(purl: str) -> str:
    """The purl without its version and qualifiers. It must be spelled as the index does, with a scope's "@" escaped."""
    return purl.partition("?")[0].partition("@")[0]


def build_name(listing: str) -> str:
    """The name of a repository's package, without its vendor."""
    return unquote(project_of(listing).rpartition("/")[2])


def normalise_project(name: str) -> str:
    """A Python project's name as PEP 503 has it."""
    return _SEPARATORS.sub("-", name).lower()


#: The purl types in which several spellings name one package. Queries need this, so it lies below `ecosystems`.
NORMALISED_NAMES = {"pypi": normalise_project}


def normalised_name(purl_type: str, name: str) -> str:
    """The spelling of a package's name that the index uses."""
    return NORMALISED_NAMES.get(purl_type, str)(name)


def name_folding(purl_type: str) -> Callable[[str], str]:
    """What makes two names alike where a person has typed one, as in `skip`. Letter case never counts there."""
    return NORMALISED_NAMES.get(purl_type, str.lower)


@lru_cache(maxsize=4096)
def parse_purl(text: str) -> Purl:
    """Raises ValueError. `str()` of the result is the one spelling that the index uses."""
    if plain := _PLAIN.fullmatch(text):
        return Purl(plain[1], normalised_name(plain[1], plain[2].replace("%40", "@")), plain[3], plain[4])
    if build := _PLAIN_BUILD.fullmatch(text):
        purl_type, name, version, arch, distro, epoch = build.groups()
        return Purl(purl_type, unquote(name), version and unquote(version), None, arch, distro, epoch)
    from packageurl import PackageURL

    try:
        parts = PackageURL.from_string(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a package URL such as pkg:pypi/requests@2.32.4") from None
    name = f"{parts.namespace}/{parts.name}" if parts.namespace else parts.name
    qualifiers = parts.qualifiers if isinstance(parts.qualifiers, dict) else {}
    name = normalised_name(parts.type, name)
    of_build = map(qualifiers.get, _BUILD_QUALIFIERS) if parts.type in REPOSITORY_TYPES else ()
    return Purl(parts.type, name, parts.version, qualifiers.get("file_name"), *of_build)


@lru_cache(maxsize=4096)
def _spell(purl: Purl) -> str:
    if purl.type in REPOSITORY_TYPES and not purl.file_name and _PLAIN_BUILD.fullmatch(text := _spell_build(purl)):
        return text
    whole_name = normalised_name(purl.type, purl.name)
    parts = purl.type, whole_name.replace("@", "%40"), purl.version, purl.file_name
    text = "".join([mark + part for mark, part in zip(("pkg:", "/", "@", "?file_name="), parts, strict=True) if part])
    if "%" not in whole_name and (plain := _PLAIN.fullmatch(text)) and plain.groups() == parts:
        return text
    from packageurl import PackageURL

    namespace, _, name = whole_name.rpartition("/")
    qualifiers = {key: value for key in ("file_name", *_BUILD_QUALIFIERS) if (value := getattr(purl, key))}
    return str(PackageURL(purl.type, namespace or None, name, purl.version, qualifiers).to_string())


def _spell_build(purl: Purl) -> str:
    text = f"pkg:{purl.type}/{quote(purl.name)}" + (f"@{quote(purl.version, ':')}" if purl.version else "")
    qualifiers = "&".join([f"{key}={quote(value)}" for key in _BUILD_QUALIFIERS if (value := getattr(purl, key))])
    return f"{text}?{qualifiers}" if qualifiers else text
