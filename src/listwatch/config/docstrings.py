"""The docstrings that stand under a model's keys.

pydantic can collect these as each class is defined, but that would add a tenth to the start of every command.
"""

import ast
import inspect
import textwrap
from contextlib import suppress
from itertools import pairwise

from pydantic import BaseModel


def key_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """What the model says of each key, in a `Field` or else in a docstring, by the name that a file uses."""
    docstrings: dict[str, str] = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        # A plug-in may come without its source.
        with suppress(OSError, SyntaxError, TypeError):
            docstrings |= _docstrings_in(base)
    fields = model.model_fields.items()
    return {field.alias or name: text for name, field in fields if (text := field.description or docstrings.get(name))}


def _docstrings_in(cls: type) -> dict[str, str]:
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    found = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found
