"""From a repository's page to its name and to the APIs that may list its releases."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from listwatch.text.purl import Purl

#: Where each kind of forge has its API, below its own address. Forgejo's is Gitea's.
API_PATHS = {"gitea": "/api/v1", "gitlab": "/api/v4", "github": "/api/v3"}
PUBLIC_FORGES = {"github.com": "github", "gitlab.com": "gitlab", "codeberg.org": "gitea", "gitea.com": "gitea"}
GITHUB_API = "https://api.github.com"
#: GitHub redirects the download of an asset to one of these.
GITHUB_ASSET_HOSTS = ("https://release-assets.githubusercontent.com", "https://objects.githubusercontent.com")

_BELOW_REPOSITORY = re.compile(r"(/[^/]+/.+?)(?:\.git)?(?:/-/.*|/releases(?:/(?:latest|tag/.*)|\.atom|\.rss)?|/tags)?")


@dataclass(frozen=True, slots=True)
class Api:
    #: A key of `API_PATHS`.
    kind: str
    url: str
    #: The repository as this API knows it: "owner/name", or on GitLab with any subgroups.
    repository: str

    @property
    def page_size(self) -> int:
        """The most that the forge gives, unless its operator has lowered that."""
        return 50 if self.kind == "gitea" else 100

    def list_url(self, number: int = 1, page_size: int | None = None) -> str:
        query = f"{'limit' if self.kind == 'gitea' else 'per_page'}={page_size or self.page_size}"
        query += f"&page={number}" if number > 1 else ""
        return f"{self._repository_url}/releases?{query}"

    @property
    def tags_url(self) -> str:
        return f"{self._repository_url}/{'repository/tags' if self.kind == 'gitlab' else 'tags'}"

    @property
    def _repository_url(self) -> str:
        if self.kind == "gitlab":
            return f"{self.url}/projects/{quote(self.repository, safe='')}"
        return f"{self.url}/repos/{quote(self.repository)}"


def repository_url(url: str) -> str:
    """The repository's own page, given that, its releases' page or its address for git. Raises ValueError."""
    parts = urlsplit(url)
    match = _BELOW_REPOSITORY.fullmatch(re.sub("/+", "/", parts.path).rstrip("/"))
    if not match:
        raise ValueError("the URL names no repository: write one like https://git.example.org/OWNER/NAME")
    path, host = match[1], parts.netloc.removeprefix("www.")
    if host not in PUBLIC_FORGES:
        return f"{parts.scheme}://{parts.netloc}{path}"
    return f"https://{host}{path if PUBLIC_FORGES[host] == 'gitlab' else '/'.join(path.split('/')[:3])}"


def repository_purl(url: str) -> Purl:
    """Not pkg:github, which stands for the files in a repository. Forges ignore the letter case of names."""
    parts = urlsplit(url)
    return Purl("generic", f"{parts.hostname}{unquote(parts.path)}".lower())


def possible_apis(url: str, api_url: str | None) -> list[Api]:
    """The APIs that the repository at `url` may have, the likeliest first."""
    parts = urlsplit(url)
    origin, path = f"{parts.scheme}://{parts.netloc}", unquote(parts.path).strip("/")
    short_name = "/".join(path.split("/")[-2:])
    if api_url:
        kinds = [kind for kind, end in API_PATHS.items() if api_url.endswith(end)] or ["github", "gitlab"]
        # A GitLab that is served below a path has it before the project's, and before the API's.
        mount = unquote(urlsplit(api_url).path).removesuffix(API_PATHS["gitlab"]).strip("/")
        return [Api(it, api_url, path.removeprefix(f"{mount}/") if it == "gitlab" else short_name) for it in kinds]
    if parts.netloc == "github.com":
        return [Api("github", GITHUB_API, short_name)]
    kinds = [PUBLIC_FORGES[parts.netloc]] if parts.netloc in PUBLIC_FORGES else list(API_PATHS)
    if parts.netloc.startswith("gitlab."):
        kinds.sort(key=lambda kind: kind != "gitlab")
    base = url.rsplit("/", 2)[0]
    return [
        Api(kind, origin + API_PATHS[kind], path) if kind == "gitlab" else Api(kind, base + API_PATHS[kind], short_name)
        for kind in kinds
    ]
