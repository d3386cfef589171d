"""`include` and `exclude`: patterns as in .gitignore, matched against a path, or a name where there is none."""

import re
from collections.abc import Callable, Sequence

from listwatch.model.entry import Entry

# These describe a release and are not among its contents: include = "*.js" is not meant to hide an install hook.
_ALWAYS = frozenset({"release", "dependency", "entry_point", "hook"})


class PathFilter:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._included = _matcher(include)
        self._excluded = _matcher(exclude)
        self._roots = [_fixed_start(pattern) for pattern in include if not pattern.startswith("!")]

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self._included or self._excluded)

    def keeps(self, entry: Entry) -> bool:
        if entry.kind in _ALWAYS and entry.package:
            return True
        path = (entry.path or entry.name) + ("/" if entry.kind == "dir" else "")
        return not (self._excluded and self._excluded(path)) and (not self._included or self._included(path))

    def enters(self, directory: str | None) -> bool:
        """Whether anything below the directory could be kept."""
        if not directory:
            return True
        path = directory + "/"
        if self._excluded and self._excluded(path):
            return False
        return not self._roots or any(path.startswith(root) or root.startswith(path) for root in self._roots)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def _fixed_start(pattern: str) -> str:
    """What every path that matches the pattern starts with. One without an inner slash matches at any depth."""
    return re.split(r"[*?[\\]", pattern.lstrip("/"))[0] if "/" in pattern.rstrip("/") else ""
