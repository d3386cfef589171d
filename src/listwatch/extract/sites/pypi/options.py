"""The keys of a `pypi` source."""

import re
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from packaging.specifiers import SpecifierSet
from pydantic import Field, field_validator, model_validator

from listwatch.config.common import Text
from listwatch.config.values import LocalPath, Url
from listwatch.ecosystems.manifest import Wanted, index_address
from listwatch.ecosystems.python.registries import default_index
from listwatch.ecosystems.python.versions import parse_wanted
from listwatch.extract.base import LaterKey, Options
from listwatch.extract.package_lists import is_glob
from listwatch.extract.packages import REGISTRY_RATE, CatchUp, Mirrors, OneOrMany, Skip
from listwatch.text.purl import normalise_project

_PAGE_ENDINGS = (".html", ".htm")


def parse_project(text: str) -> Wanted:
    """Read an item of `projects`: a requirement whose name may be a glob. Raises ValueError."""
    glob = re.fullmatch(r"\s*([A-Za-z0-9._-]*\*[A-Za-z0-9._*-]*)\s*([<>=!~].*)?", text)
    if glob is None:
        return parse_wanted(text)
    try:
        return Wanted(normalise_project(glob[1]), str(SpecifierSet(glob[2] or "")))
    except ValueError:
        raise ValueError(f'{text!r} is not a glob for projects, such as "*" or "acme-*"') from None


class PypiOptions(Options):
    default_rate: ClassVar[float] = REGISTRY_RATE

    url: Url = Field(default_factory=default_index)
    """The simple index, as pip's --index-url takes it."""
    projects: Annotated[tuple[str, ...], OneOrMany] = ()
    """Names, with a pin or range if you like: "requests", "torch==2.4.0". A glob such as "acme-*" lists the index."""
    manifest: LocalPath | None = Field(default=None, alias="from")
    """A requirements file, pyproject.toml or lock file that names the projects."""
    versions: int | str = 1
    """How many of the newest versions to index, a range such as ">=2,<3", or "all"."""
    prereleases: bool = False
    """Whether pre-releases count as versions."""
    wheels: Annotated[tuple[str, ...], OneOrMany] = ("*",)
    """One or more globs for the file names of the wheels to read."""
    catch_up: CatchUp = None
    skip: Skip = ()
    mirrors: Mirrors = ()
    skip_indexes: Annotated[tuple[Text, ...], OneOrMany, LaterKey] = ()
    """Other indexes that a requirements file names, as by --extra-index-url, and that may stay unwatched."""
    find_links: Annotated[bool, LaterKey] = False
    """Whether `url` is one page of links for all projects, as pip's --find-links takes. One in .html always is."""

    @field_validator("url")
    @classmethod
    def _ends_in_a_slash(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.query:
            raise ValueError("the URL of an index has no query: give it as pip's --index-url takes it")
        if parts.path.lower().endswith(_PAGE_ENDINGS):
            return url
        return parts._replace(path=parts.path.rstrip("/") + "/").geturl()

    @field_validator("skip_indexes")
    @classmethod
    def _are_addresses(cls, indexes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(index_address, indexes)))

    @field_validator("projects")
    @classmethod
    def _are_requirements(cls, projects: tuple[str, ...]) -> tuple[str, ...]:
        for project in projects:
            parse_project(project)
        return projects

    @field_validator("versions", mode="before")
    @classmethod
    def _count_or_range(cls, value: Any) -> int | str:
        text = str(value).strip().lower()
        if text == "all":
            return text
        try:
            if text.isdecimal() and int(text) > 0:
                return int(text)
            if isinstance(value, str) and len(specifier := SpecifierSet(text)):
                return str(specifier)
        except ValueError:
            pass
        raise ValueError(f'{value!r} is not a count from 1, a range such as ">=2,<3" or "==2.4.0", or "all"')

    @model_validator(mode="after")
    def _names_projects(self) -> Self:
        if not self.projects and self.manifest is None:
            raise ValueError('give `projects = ["NAME"]`, `projects = ["*"]` for the whole index, or `from = "PATH"`')
        return self

    @property
    def is_whole_index(self) -> bool:
        return any(is_glob(parse_project(project).name) for project in self.projects)

    def has_quick_crawls(self) -> bool:
        return self.is_whole_index

    def accepted_gaps(self) -> list[str]:
        return [f"the index {it} is not watched by this source (`skip_indexes`)" for it in self.skip_indexes]

    @property
    def is_flat(self) -> bool:
        return self.find_links or self.url.lower().endswith(_PAGE_ENDINGS)
