"""What a Python release's entries mean for an installation: its dependencies, commands and start-up files."""

import re
from collections.abc import Collection, Iterable

from listwatch.ecosystems.contents import Dependency, own_file
from listwatch.ecosystems.python.building import BUILD_SCRIPTS
from listwatch.ecosystems.python.modules import IN_WHEEL
from listwatch.model.entry import Entry
from listwatch.query.tree import Exact, Glob, Match, Node, Not, all_of, any_of, join_globs
from listwatch.text.sizes import format_size

_COMMAND_GROUPS = ("console_scripts", "gui_scripts")
_INSTALLED_SCRIPT = re.compile(r"[^/]+\.data/(?:scripts|data/bin)/([^/]+)")
_OPERAND = r"""(?:"[^"]*"|'[^']*'|[a-z_.]+)"""
_COMPARISON = re.compile(rf"({_OPERAND})\s*(===?|[<>!~]=|[<>]|\bnot in\b|\bin\b)\s*({_OPERAND})")


def read_dependency(entry: Entry) -> Dependency:
    required = _holds_without_extras(entry.attrs.get("marker", ""))
    return Dependency(entry.name, entry.name, entry.attrs.get("specifier", ""), entry.attrs.get("url"), required)


def command_names(entries: Iterable[Entry]) -> set[str]:
    names = set()
    for entry in entries:
        if entry.kind == "entry_point" and entry.attrs.get("group") in _COMMAND_GROUPS:
            names.add(entry.name)
        elif entry.kind == "file" and (script := _INSTALLED_SCRIPT.fullmatch(entry.key)):
            names.add(script[1])
    return names


def command_entries(name: Glob) -> list[Node]:
    """`command_names` as a search of the index. A program for Windows is also found without its ending."""
    in_group = any_of(*(Match("key", (f"{group}:", "")) for group in _COMMAND_GROUPS))
    file_name = any_of(Match("name", name), Match("name", join_globs(name, (".exe",))))
    in_folder = any_of(
        *(
            all_of(Match("path", ("", folder, "")), Not(Match("key", ("", folder, "/", ""))))
            for folder in (".data/scripts/", ".data/data/bin/")
        )
    )
    is_at_top = Not(Match("key", ("", "/", ".data/", "")))
    return [
        all_of(Exact("kind", "entry_point"), Match("name", name), in_group, IN_WHEEL),
        all_of(Exact("kind", "file"), file_name, in_folder, is_at_top, IN_WHEEL),
    ]


def describe_hook(hook: Entry) -> str:
    if hook.attrs.get("type") == "build":
        return "a build step: there is no wheel, so installing it runs its build script"
    if hook.attrs.get("type") == "backend":
        return f"{hook.name}, a build backend of its own, which installing it runs"
    size = "" if hook.size is None else f" ({format_size(hook.size)})"
    if hook.attrs.get("type") == "interpreter":
        return f"{hook.name}{size}, which lands among the interpreter's own files"
    return f"{hook.name}{size}, which Python runs at every start"


def hook_files(hook: Entry, paths: Collection[str]) -> list[str]:
    if hook.attrs.get("type") == "build":
        return [script for script in BUILD_SCRIPTS if script in paths]
    return own_file(hook)


def is_build_record(path: str) -> bool:
    return path.partition("/")[0].endswith(".dist-info")


def _holds_without_extras(marker: str) -> bool:
    """Whether a marker can be true on some machine when no extra is asked for."""

    def compared(match: re.Match[str]) -> str:
        left, operator, right = match.groups()
        names_one = "extra" in (left, right) and operator in ("==", "===") and len(left) > 2 and len(right) > 2
        return "0" if names_one else "1"

    def truth(text: str) -> str:
        return "1" if any("0" not in alternative for alternative in text.split("or")) else "0"

    text, count = _COMPARISON.sub(compared, marker), 1
    while count:
        text, count = re.subn(r"\(([^()]*)\)", lambda match: truth(match[1]), text)
    return truth(text) == "1"
