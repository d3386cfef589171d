"""Packages and releases, as jsDelivr's addresses and people name them."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from listwatch.ecosystems.npm.versions import NAME, NAME_PART, clean_selector, exact_version, is_range, split_name
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl
from listwatch.text.urls import encode_path

PUBLIC_CDN = "https://cdn.jsdelivr.net"
PUBLIC_API = "https://data.jsdelivr.com/v1"

_NAMES = {"npm": NAME, "gh": re.compile(f"{NAME_PART}/{NAME_PART}")}
_PREFIX = re.compile(r"(?:pkg:)?/*(npm|gh|github)/", re.IGNORECASE)
_ADDRESS = re.compile(r"/(?P<spec>(?:npm/(?:(?:@|%40)[^/]+/)?|gh/[^/]+/)[^/]+)(?P<rest>/.*)?")
_COMMIT = re.compile("[0-9a-f]{40}")
_LABEL = re.compile(r"(?!\.\.?$)[^\s\x00-\x1f\ud800-\udfff]{1,256}")


@dataclass(frozen=True, slots=True)
class Package:
    #: "npm" or "gh".
    registry: str
    #: "lit", "@scope/name" or "user/repo".
    name: str

    def __post_init__(self) -> None:
        if self.registry not in _NAMES or not _NAMES[self.registry].fullmatch(self.name):
            raise ValueError(f"{self.name[:80]!r} is not the name of a package")

    def __str__(self) -> str:
        return f"{self.registry}/{self.name}"

    @classmethod
    def named(cls, name: str) -> "Package":
        """The package that a page calls `name`. Raises ValueError."""
        return cls("gh" if "/" in name and not name.startswith("@") else "npm", name)

    @property
    def key(self) -> str:
        """One spelling for each package: GitHub ignores letter case, and npm does not."""
        return str(self).lower() if self.registry == "gh" else str(self)


@dataclass(frozen=True, slots=True)
class Release:
    package: Package
    #: An exact version; for GitHub also any other tag, a commit or a branch.
    version: str

    def __post_init__(self) -> None:
        if not _LABEL.fullmatch(self.version):
            raise ValueError(f"{self.version[:80]!r} is not a version")

    def __str__(self) -> str:
        return f"{self.package}@{self.version}"

    @property
    def listing(self) -> str:
        ecosystem = "npm" if self.package.registry == "npm" else "github"
        return str(Purl(ecosystem, self.package.name, _without_v(self.version)))

    @property
    def is_fixed(self) -> bool:
        """Whether the version's form alone shows that its files must never change."""
        return bool(exact_version(self.version)) or (self.package.registry == "gh" and is_commit(self.version))

    def is_same(self, other: "Release") -> bool:
        return (self.package.key, self.listing) == (other.package.key, other.listing)

    def url(self, base: str, path: str = "") -> str:
        """The address of a file on the CDN at `base`; a directory's `path` ends in a slash or is empty."""
        return f"{base}/{self.in_url}/{encode_file_path(path)}"

    @property
    def in_url(self) -> str:
        return f"{self.package}@{quote(self.version, safe='')}"

    def entry(self, cdn: str | None) -> Entry:
        """The release's entry, which is the same whichever page lists it."""
        name, version = self.package.key.partition("/")[2], _without_v(self.version)
        return Entry(
            "release",
            self.listing,
            f"{name}@{version}",
            url=self.url(cdn) if cdn else None,
            attrs={"name": name, "version": version},
            listing=self.listing,
        )


@dataclass(frozen=True, slots=True)
class Spec:
    """A package and which of its versions is meant."""

    package: Package
    #: A version, range, tag, commit or branch; empty for none.
    selector: str = ""

    def __str__(self) -> str:
        return f"{self.package}@{self.selector}" if self.selector else str(self.package)

    @property
    def may_be_branch(self) -> bool:
        return self.package.registry == "gh" and self.selector != "latest" and not is_range(self.selector)


@dataclass(frozen=True, slots=True)
class CdnAddress:
    """A URL that names a package, in its parts."""

    #: All that comes before "/npm/" or "/gh/".
    base: str
    spec: Spec
    #: What follows the package, without a slash at either end.
    directory: str


def encode_file_path(path: str) -> str:
    """A path as it follows a release's address on the CDN."""
    return encode_path(path, "/@")


def is_commit(text: str) -> bool:
    return bool(_COMMIT.fullmatch(text))


def parse_spec(text: str) -> Spec:
    """Read "npm/lit", "npm/@scope/x@^1", "gh/user/repo@v2", a purl, or a bare npm name. Raises ValueError."""
    rest = text.strip()
    if rest[:4].lower() == "pkg:":
        # Not parse_purl, which folds the letter case that some old npm names need.
        rest = unquote(re.split("[?#]", rest)[0])
    prefix = _PREFIX.match(rest)
    registry = "npm" if not prefix or prefix[1].lower() == "npm" else "gh"
    name, selector = split_name(rest[prefix.end() if prefix else 0 :].rstrip("/"))
    try:
        package = Package(registry, name.strip())
    except ValueError:
        raise ValueError(
            f'{text[:200]!r} is not a package: write "npm/NAME", "npm/@SCOPE/NAME" or "gh/USER/REPO", '
            'with or without "@VERSION"'
        ) from None
    return select(package, selector)


def select(package: Package, selector: str) -> Spec:
    """Raises ValueError unless `selector` could be a version, a range, a tag or a branch of the package."""
    return Spec(package, clean_selector(selector, str(package), _LABEL if package.registry == "gh" else NAME))


def parse_release(text: str) -> Release:
    """The release that `str()` gave `text` for."""
    registry, _, rest = text.partition("/")
    name, version = split_name(rest)
    return Release(Package(registry, name), version)


def parse_address(url: str) -> CdnAddress:
    """The parts of a URL that names a package on the CDN or the API. Raises ValueError."""
    parts = urlsplit(url)
    match = _ADDRESS.search(parts.path)
    if not match:
        raise ValueError(
            f"the URL names no package: write one like {PUBLIC_CDN}/npm/NAME@VERSION/, or list `packages` in its place"
        )
    directory = "/".join(filter(None, unquote(match["rest"] or "").split("/")))
    base = f"{parts.scheme}://{parts.netloc}{parts.path[: match.start()]}"
    return CdnAddress(base, parse_spec(unquote(match["spec"])), directory)


def _without_v(version: str) -> str:
    # jsDelivr knows the git tag v1.2 as 1.2.
    return version[1:] if version[:1] == "v" and "0" <= version[1:2] <= "9" else version
