"""JMESPath expressions: checking them when a source file is read, and running them."""

import re
from functools import lru_cache
from typing import Any

from listwatch.errors import NotRecognised

#: What `look_up` gives for a key that is not there, as opposed to one whose value is null.
MISSING: Any = object()

_PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)


def check_expression(text: str) -> None:
    """Raises ValueError, also for what JMESPath itself would notice only when it runs."""
    from jmespath.exceptions import JMESPathError
    from jmespath.functions import Functions

    try:
        nodes = [_compile(text).parsed]
    except (JMESPathError, RecursionError) as error:
        reason = str(error).splitlines()[0].rstrip(":").removesuffix(", for expression")
        raise ValueError(f"{text!r} is not a valid JMESPath expression ({reason})") from None
    while nodes:
        node = nodes.pop()
        nodes += [child for child in node["children"] if isinstance(child, dict)]
        if node["type"] != "function_expression":
            continue
        function: Any = Functions.FUNCTION_TABLE.get(node["value"])
        if function is None:
            raise ValueError(f"{text!r} calls {node['value']}(), which JMESPath does not have")
        wanted, given = function["signature"], len(node["children"])
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"{text!r} gives {node['value']}() the wrong number of arguments")


def search(expression: str, value: Any) -> Any:
    try:
        return _compile(expression).search(value)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise NotRecognised(f"{expression!r} cannot be applied to this JSON: {str(error)[:200]}") from None


def look_up(expression: str, values: list[Any]) -> list[Any]:
    """The result for each value. Only a plain path, such as a.b, can tell null from MISSING."""
    if not _PLAIN_PATH.fullmatch(expression):
        results = (search(expression, value) for value in values)
        return [MISSING if result is None else result for result in results]
    for key in expression.split("."):
        values = [
            value.get(key, MISSING) if isinstance(value, dict) else None if value is None else MISSING
            for value in values
        ]
    return values


def leading_path(expression: str) -> str:
    """The keys before any projection or filter: "data.items" of "data.items[?ok].files[]"."""
    start = expression.partition("[")[0].strip()
    return start if re.fullmatch(r'(?:[\w.@]|"[^"]*")+(?<!\.)', start) else "@"


@lru_cache(maxsize=1024)
def _compile(expression: str) -> Any:
    import jmespath

    return jmespath.compile(expression)
