"""YAML as pnpm and Yarn write it, read under limits, with every scalar as a string: version 1.10 is not 1.1."""

from dataclasses import dataclass
from typing import Any

_DEEPEST = 32
_LONGEST_ANCHORED = 1024


@dataclass(slots=True)
class _OpenNode:
    value: dict[str, Any] | list[Any]
    #: In a mapping, the key whose value comes next.
    key: str | None = None

    def take(self, item: Any) -> None:
        if isinstance(self.value, list):
            self.value.append(item)
        elif self.key is not None:
            self.value[self.key], self.key = item, None
        # What another parser would resolve otherwise could hide a package from us and not from the installer.
        elif not isinstance(item, str) or item == "<<" or item in self.value:
            raise ValueError("a key is repeated, merged or not a string")
        else:
            self.key = item


def load_settings(text: str) -> Any:
    """A file of settings, in which people do give a list or a mapping an alias. None if it is blank."""
    return next(iter(load_yaml(text, shares_collections=True)), None)


def load_yaml(text: str, *, shares_collections: bool = False) -> list[Any]:
    """The documents of a file. Raises ValueError.

    They are built from the parser's events, since its loaders recurse without bound and expand any alias.
    """
    import yaml

    documents: list[Any] = []
    stack, anchors, line = [_OpenNode(documents)], dict[str | None, Any](), 0
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            line = event.start_mark.line + 1 if event.start_mark else line
            if isinstance(event, yaml.ScalarEvent):
                if event.tag:
                    raise ValueError("a value has a tag")
                anchors[event.anchor] = event.value
                stack[-1].take(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                node = _OpenNode({} if isinstance(event, yaml.MappingStartEvent) else [])
                anchors[event.anchor] = node.value
                stack[-1].take(node.value)
                stack.append(node)
                if len(stack) > _DEEPEST:
                    raise ValueError("it is nested too deeply")
            elif isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            elif isinstance(event, yaml.AliasEvent):
                stack[-1].take(_aliased(anchors.get(event.anchor), shares_collections))
    except yaml.YAMLError as error:
        raise ValueError(f"the file is not valid YAML ({' '.join(str(error).split())})") from None
    except ValueError as error:
        raise ValueError(f"the file is not YAML as a package manager writes it: in line {line}, {error}") from None
    return documents


def _aliased(value: Any, shares_collections: bool) -> Any:
    """`value` is that of the alias's anchor, or None if there is none."""
    is_short_text = isinstance(value, str) and len(value) <= _LONGEST_ANCHORED
    if is_short_text or (shares_collections and isinstance(value, dict | list)):
        return value
    raise ValueError("an alias stands for more than one short value")
