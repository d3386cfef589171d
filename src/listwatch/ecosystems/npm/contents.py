"""What an npm release's entries mean for an installation: its dependencies, commands and install scripts."""

import posixpath
import re
from collections.abc import Collection, Iterable

from listwatch.ecosystems.contents import Dependency, own_file
from listwatch.model.entry import Entry
from listwatch.query.tree import Exact, Glob, Match, Node, all_of
from listwatch.text.strings import quote

#: npm reads "user/repo" as a repository on GitHub, and "git@host:path" as one over SSH.
_ADDRESS = re.compile(
    r"(?:git(?:\+\w+)?|https?|ssh|github|gitlab|bitbucket|gist):|[^\s:/]+@[^\s:/]+:|\w[\w.-]*/", re.IGNORECASE
)
#: A word of a command, also within code such as `node -e "require('./setup')"`; and a quoted text, spaces and all.
_WORD = re.compile(r"""[^\s"'`;&|<>()=,{}]+""")
_QUOTED = re.compile(r"""["']([^"']+)["']""")
#: The places in a command where Node.js takes a module's name, to which it adds an ending itself.
_MODULE = re.compile(
    r"""(?:\b(?:node|bun)(?:\.exe)?\s+(?>(?:-\S+\s+)*)(?!\S*\()|(?:require|import)\(\s*)\\?["']?([\w@./\\-]+)"""
)
_MODULE_ENDINGS = (".js", ".cjs", ".mjs", ".node", "/index.js")
#: A command may name these, but does not run them. package.json also differs in every release.
_DATA_ENDINGS = (".json", ".md", ".txt")


def read_dependency(entry: Entry) -> Dependency:
    # The key is "ALIAS@WANTED", and a scope puts another @ first.
    alias = entry.key[0] + entry.key[1:].partition("@")[0]
    spec = str(entry.attrs.get("range", ""))
    required = not (entry.attrs.get("type") == "peer" and entry.attrs.get("optional"))
    return Dependency(alias, entry.name, spec, spec if _ADDRESS.match(spec) else None, required)


def command_names(entries: Iterable[Entry]) -> set[str]:
    return {it.name for it in entries if it.kind == "entry_point" and it.attrs.get("group") == "bin"}


def command_entries(name: Glob) -> list[Node]:
    return [all_of(Exact("kind", "entry_point"), Match("name", name), Match("key", ("bin:", "")))]


def name_hook(hook: Entry) -> str:
    name = hook.key.rpartition(":")[2]
    if bundled := hook.attrs.get("bundled"):
        return f"{name} of the bundled {bundled}"
    return f"{name} (in the registry's metadata alone)" if hook.attrs.get("registry_only") else name


def describe_hook(hook: Entry) -> str:
    if script := hook.attrs.get("script"):
        return f"the install script {name_hook(hook)}: {quote(script)}"
    if file := hook.attrs.get("file"):
        return f"{file}, which has npm run a build at installation"
    return "an install script, whose command the registry does not give"


def hook_files(hook: Entry, paths: Collection[str]) -> list[str]:
    """The files among `paths` that a hook's command names."""
    script = str(hook.attrs.get("script", ""))
    if not script:
        return own_file(hook)
    # A bundled package's script runs in that package's folder.
    folder = hook.key.rpartition(":")[0] if hook.attrs.get("bundled") else ""
    names = [*_WORD.findall(script), *_QUOTED.findall(script)]
    names += [module.rstrip("\\") + ending for module in _MODULE.findall(script) for ending in _MODULE_ENDINGS]
    named = (posixpath.normpath(posixpath.join(folder, name.replace("\\", "/"))) for name in names)
    return [path for path in dict.fromkeys(named) if path in paths and not path.endswith(_DATA_ENDINGS)]
