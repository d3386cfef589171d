"""The syntax tree of a query. Values in it are already checked and in the form that the index keeps."""

from dataclasses import dataclass
from typing import Literal

#: The field of a bare word, which is matched against names and paths.
WORD = "word"

#: The texts between the stars of a glob.
Glob = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Match:
    """A field's text is `parts` with anything between them, in any letter case.

    So ("a",) is the whole of the text, ("", "a", "") is any text that holds "a", and ("", "") is any text at all.
    """

    field: str
    #: Case-folded.
    parts: Glob


@dataclass(frozen=True, slots=True)
class Exact:
    """A field has this very value. A path that ends in a slash stands for every path below it."""

    field: str
    value: str | bool


@dataclass(frozen=True, slots=True)
class Range:
    """A number, or a time in milliseconds, lies between two bounds or on one."""

    field: str
    low: int
    high: int


@dataclass(frozen=True, slots=True)
class Releases:
    """The `release` entries of these listings. No query is typed so: the planner puts it for terms that it looks up."""

    #: Ids.
    listings: tuple[int, ...]
    field: str = "release"


@dataclass(frozen=True, slots=True)
class Versions:
    """The entry is in a release of a project whose version lies in a range, written as its installer takes it."""

    project: str
    range: str
    #: The purls of those releases, which the planner looks up.
    releases: tuple[str, ...] = ()
    field: str = "package"


@dataclass(frozen=True, slots=True)
class Not:
    """True also where the value that `part` asks about is unknown."""

    part: "Node"


@dataclass(frozen=True, slots=True)
class Group:
    needs: Literal["all", "any"]
    parts: tuple["Node", ...]


Term = Match | Exact | Range | Versions | Releases
Node = Term | Not | Group

EVERYTHING = Group("all", ())


@dataclass(frozen=True, slots=True)
class Query:
    text: str = ""
    root: Node = EVERYTHING

    @property
    def fields(self) -> frozenset[str]:
        """The fields that the query asks about."""
        return fields_of(self.root)


def all_of(*parts: Node) -> Node:
    return _group("all", parts)


def any_of(*parts: Node) -> Node:
    return _group("any", parts)


def conjuncts(node: Node) -> tuple[Node, ...]:
    """The parts that must all hold for `node` to hold."""
    return node.parts if isinstance(node, Group) and node.needs == "all" else (node,)


def outline(node: Node) -> set[Node]:
    """The conjuncts without the bounds of their ranges, since an age such as "7d" moves each time that it is parsed."""
    return set(map(_unbounded, conjuncts(node)))


def _unbounded(node: Node) -> Node:
    if isinstance(node, Group):
        return Group(node.needs, tuple(map(_unbounded, node.parts)))
    if isinstance(node, Not):
        return Not(_unbounded(node.part))
    return Range(node.field, 0, 0) if isinstance(node, Range) else node


def alternatives(node: Node) -> tuple[Node, ...]:
    """The parts of which one must hold for `node` to hold."""
    return node.parts if isinstance(node, Group) and node.needs == "any" else (node,)


def fields_of(node: Node) -> frozenset[str]:
    if isinstance(node, Group):
        return frozenset().union(*map(fields_of, node.parts))
    return fields_of(node.part) if isinstance(node, Not) else frozenset([node.field])


def join_globs(*globs: Glob) -> Glob:
    """The glob that is these, written one after another."""
    joined = [""]
    for first, *rest in globs:
        joined[-1] += first
        joined += rest
    return tuple(joined)


def _group(needs: Literal["all", "any"], parts: tuple[Node, ...]) -> Node:
    flat = [inner for part in parts for inner in (conjuncts if needs == "all" else alternatives)(part)]
    return flat[0] if len(flat) == 1 else Group(needs, tuple(flat))
