"""A page of text, seen through a source's regular expressions: each line that `rows` matches is a row."""

from collections.abc import Set

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import is_binary
from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.patterns import Match, Searcher, kept_part
from listwatch.model.page import Page
from listwatch.text.strings import counted


class LinesView:
    def __init__(self, page: Page, options: CustomOptions, problems: list[str]) -> None:
        if is_binary(page):
            raise NotRecognised("got binary data, not lines of text")
        self._options = options
        self.base = page.url
        # Not `splitlines`, which would also cut a name at a form feed or U+2028.
        lines = page.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self._lines = [line.rstrip() for line in lines if line.strip()] or [""]
        if options.end and not self._matches(options.end):
            raise NotRecognised(f"got {self._described()}, in which `end` ({options.end!r}) matches no line")
        markers = self._matches(options.empty)
        for_other_keys = [
            match
            for key in (options.skip_lines, options.end, options.next, options.follow)
            for match in self._matches(key)
        ]
        explained = {match.string for match in (*markers, *for_other_keys)}
        rows, self._rows, strays = Searcher(options.rows), list[Match](), []
        for line in filter(None, self._lines):
            if match := rows.search(line):
                self._rows.append(match)
            elif line not in explained:
                strays.append(line)
        self.count, self.marked_empty = len(self._rows), bool(markers)
        # A row whose form has changed must not pass for a removed one.
        if strays:
            problems.append(
                f"`rows` does not match {counted(len(strays), 'line')}, first {strays[0][:80]!r}: widen it, or set "
                "`skip_lines` to match those that list nothing"
            )

    def column(self, name: str) -> list[str | None]:
        selector = self._options.fields[name].selector
        if selector == "@":
            return [row.string.strip() for row in self._rows]
        group = int(selector) if selector.isdecimal() else selector
        return [cell and cell.strip() for cell in (row[group] for row in self._rows)]

    def holds_links(self, name: str) -> bool:
        return False

    def targets(self, selector: str) -> list[str]:
        return list(filter(None, map(kept_part, self._matches(selector))))

    def stamps(self, follow: str, stamp: str) -> dict[str, str]:
        stamp_in = {match.string: kept_part(match) for match in self._matches(stamp)}
        pairs = ((kept_part(match), stamp_in.get(match.string)) for match in self._matches(follow))
        return {target: value for target, value in pairs if target and value}

    def next_targets(self, selector: str) -> list[str]:
        return self.targets(selector)

    def continuation(self, followed: Set[str]) -> str | None:
        # A line that leads on is reported as one that no pattern matches.
        return None

    def is_bare_list(self) -> bool:
        # A failing server may send a blank page too.
        return False

    def why_no_rows(self) -> str:
        return f"got {self._described()} without rows: {self._options.rows!r} matches no line"

    def why_no_cells(self, name: str) -> str:
        return f"that group is not part of the match in {self._rows[0].string[:80]!r}"

    def _matches(self, pattern: str | None) -> list[Match]:
        return Searcher(pattern).matches(self._lines) if pattern else []

    def _described(self) -> str:
        return f"text that starts {self._lines[0][:80]!r}" if self._lines[0] else "a blank page"
