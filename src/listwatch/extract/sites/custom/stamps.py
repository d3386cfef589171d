"""Pairing each link that `follow` selects with the match of `stamp` that belongs to it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Node = TypeVar("_Node")


def nearest_stamps(
    links: Sequence[tuple[_Node, str]],
    stamps: Sequence[tuple[_Node, str]],
    lineage: Callable[[_Node], Iterable[Hashable]],
) -> dict[str, str]:
    """The stamp of each address. `links` and `stamps` are elements of a tree, in its order, each with its value.

    A link's stamp is the first in the smallest element around it that holds no link to another address. Where the page
    has no such elements but as many stamps as links, they are paired in order. `lineage` identifies an element and
    those around it, from the inside out.
    """
    first_stamp: dict[Hashable, str] = {}
    for node, stamp in stamps:
        for element in lineage(node):
            if element in first_stamp:
                break
            first_stamp[element] = stamp
    #: The one address that each element holds, or None where it holds several.
    address_in: dict[Hashable, str | None] = {}
    for node, address in links:
        for element in lineage(node):
            if element in address_in and address_in[element] in (address, None):
                break
            address_in[element] = None if element in address_in else address
    found: dict[str, str] = {}
    for node, address in links:
        for element in lineage(node):
            if address_in[element] is None:
                break
            if element in first_stamp:
                found.setdefault(address, first_stamp[element])
                break
    if not found and len(links) == len(stamps):
        return {address: stamp for (_, address), (_, stamp) in zip(links, stamps, strict=True)}
    return found
