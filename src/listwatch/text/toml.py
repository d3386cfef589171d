"""Parsing TOML that may come from a stranger."""

import re
import tomllib
from typing import Any

_MOST_KEY_PARTS = 32
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?>(?:[^"\\\n]++|\\.)*)"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{_MOST_KEY_PARTS}}}")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, also for a long dotted key: tomllib's memory grows with the square of its parts."""
    if found := _LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"line {line} has a key of over {_MOST_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("a value is nested too deeply") from None
