"""Finding the parts in which two lists of lines differ, in a time that stays near linear whatever they hold.

`difflib` takes minutes on a generated file of repeated lines, and the author of a package chooses what we compare.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

#: The steps that one comparison may spend on lines that repeat, about half a second. What is left is one replacement.
_MOST_STEPS = 1_000_000

_Match = tuple[int, int]


class Replacement(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`. One of the two may be empty."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def replacements(old: Sequence[str], new: Sequence[str]) -> list[Replacement]:
    """What turns `old` into `new`, in order. It is always right, and short unless that would take long to find."""
    matcher, found = _Matcher(old, new), []
    for gap in _gaps(Replacement(0, len(old), 0, len(new)), _unique_matches(old, new)):
        inner = matcher.trimmed(gap)
        found += _gaps(inner, matcher.matches_in(inner))
    return found


def _gaps(whole: Replacement, matches: list[_Match]) -> list[Replacement]:
    """The parts of `whole` that lie between the matching lines."""
    bounds = [(whole.old_start - 1, whole.new_start - 1), *matches, (whole.old_end, whole.new_end)]
    return [
        Replacement(old_before + 1, old_after, new_before + 1, new_after)
        for (old_before, new_before), (old_after, new_after) in pairwise(bounds)
        if old_after - old_before > 1 or new_after - new_before > 1
    ]


def _unique_matches(old: Sequence[str], new: Sequence[str]) -> list[_Match]:
    """The longest run, in the order of both sides, of the lines that each has once: the "patience" method."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: place for place, line in enumerate(new) if new_counts[line] == 1 and old_counts[line] == 1}
    ends: list[int] = []
    last: list[_Match] = []
    before: dict[_Match, _Match | None] = {}
    for match in ((place, places[line]) for place, line in enumerate(old) if line in places):
        length = bisect_left(ends, match[1])
        before[match] = last[length - 1] if length else None
        ends[length : length + 1], last[length : length + 1] = [match[1]], [match]
    run, step = [], last[-1] if last else None
    while step:
        run.append(step)
        step = before[step]
    return run[::-1]


class _Matcher:
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._old, self._new = old, new
        self._steps_left = _MOST_STEPS

    def trimmed(self, gap: Replacement) -> Replacement:
        old_start, old_end, new_start, new_end = gap
        while old_start < old_end and new_start < new_end and self._old[old_start] == self._new[new_start]:
            old_start, new_start = old_start + 1, new_start + 1
        while old_start < old_end and new_start < new_end and self._old[old_end - 1] == self._new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        return Replacement(old_start, old_end, new_start, new_end)

    def matches_in(self, gap: Replacement) -> list[_Match]:
        """The most lines that match in order; none once the steps are spent."""
        shared = set(self._old[gap.old_start : gap.old_end]).intersection(self._new[gap.new_start : gap.new_end])
        if not shared:
            return []
        olds = [place for place in range(gap.old_start, gap.old_end) if self._old[place] in shared]
        news = [place for place in range(gap.new_start, gap.new_end) if self._new[place] in shared]
        common = self._common([self._old[place] for place in olds], [self._new[place] for place in news])
        return [(olds[x], news[y]) for x, y in common]

    def _common(self, old: list[str], new: list[str]) -> list[_Match]:
        """Myers's method. Round `edits` finds how far each diagonal, x - y, can be followed with so many edits."""
        rounds: list[dict[int, int]] = [{1: 0}]
        for edits in range(len(old) + len(new) + 1):
            reached: dict[int, int] = {}
            for diagonal in range(-edits, edits + 1, 2):
                x = start = _step_onto(diagonal, rounds[-1])[1]
                while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                    x += 1
                reached[diagonal] = x
                self._steps_left -= 1 + (x - start) // 4
                if x >= len(old) and x - diagonal >= len(new):
                    return _way_back(rounds, diagonal, x)
                if self._steps_left < 0:
                    return []
            rounds.append(reached)
        return []


def _step_onto(diagonal: int, reached: dict[int, int]) -> tuple[int, int]:
    """The neighbouring diagonal from which one edit leads furthest, and the x that it leads to."""
    by_adding, by_removing = reached.get(diagonal + 1, -1), reached.get(diagonal - 1, -2) + 1
    return (diagonal + 1, by_adding) if by_adding >= by_removing else (diagonal - 1, by_removing)


def _way_back(rounds: list[dict[int, int]], diagonal: int, end: int) -> list[_Match]:
    matches: list[_Match] = []
    for reached in reversed(rounds):
        earlier, start = _step_onto(diagonal, reached)
        matches += ((x, x - diagonal) for x in range(end - 1, start - 1, -1))
        diagonal, end = earlier, reached[earlier]
    return matches[::-1]
