"""What installing a release brings in and runs, in the terms that all ecosystems share."""

from collections.abc import Iterable
from dataclasses import dataclass

from listwatch.model.entry import Entry
from listwatch.query.tree import Glob, Node
from listwatch.text.strings import quote

#: Commands that a machine is likely to have, so that a package which installs one takes its place on the PATH.
COMMON_COMMANDS = frozenset(
    """
    node nodejs npm npx yarn yarnpkg pnpm pnpx bun bunx deno corepack node-gyp
    python python2 python3 py pip pip3 pipx uv uvx poetry conda twine
    git gh ssh scp sftp ssh-add ssh-agent gpg curl wget rsync openssl sudo su doas
    sh bash zsh dash fish cmd powershell pwsh env make cmake gcc g++ cc c++ clang ld
    ls cat cp mv rm ln mkdir chmod chown echo test which find grep sed awk tar gzip unzip
    uname dirname basename readlink docker podman kubectl helm terraform aws az gcloud
    go cargo rustc java ruby gem perl php apt apt-get brew
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Dependency:
    #: The name under which the release asks for it.
    alias: str
    #: The package that is installed under that name.
    name: str
    spec: str
    #: Where it comes from, if not from the registry.
    address: str | None = None
    #: Whether an installer brings it in unasked.
    required: bool = True


def plain_dependency(entry: Entry) -> Dependency:
    """A required package from the registry, in the versions of `attrs.range`."""
    return Dependency(entry.name, entry.name, str(entry.attrs.get("range", "")))


def entry_point_names(entries: Iterable[Entry]) -> set[str]:
    return {entry.name for entry in entries if entry.kind == "entry_point"}


def no_entries(name: Glob) -> list[Node]:
    return []


def plain_hook_description(hook: Entry) -> str:
    script = hook.attrs.get("script")
    return f"the install script {hook.name}" + (f": {quote(script)}" if script else "")


def own_file(hook: Entry) -> list[str]:
    """The path of a hook that is a file, and nothing for any other."""
    path = hook.attrs.get("file") or (hook.key if hook.sha256 else None)
    return [path] if path else []
