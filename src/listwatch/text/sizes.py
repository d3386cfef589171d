"""Sizes as pages and people write them."""

import math
import re

MAX_SIZE = 2**63 - 1

_SIZE = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?:[,'\s][0-9]{3}){1,6}|[0-9]{1,19})(?:[.,](?P<fraction>[0-9]{1,9}))?"
    r"\s*(?:(?P<prefix>[kmgtp])(?:i?b(?:ytes?)?|i)?|b|bytes?)?",
    re.IGNORECASE,
)


def parse_size(text: str) -> tuple[int, int]:
    """Bytes and slack in "1234", "1,234 bytes", "1.2 KB" or "3M". Raises ValueError.

    Units are powers of 1024. The slack is one unit of the last digit, since some servers round and others cut.
    """
    if text.isdigit() and text.isascii() and len(text) < 19:
        return int(text), 0
    text = text.strip()
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(f'{text!r} is not a size: write bytes or a number and a unit, such as "64MB"')
    whole, fraction = re.sub(r"\D", "", match["whole"]), match["fraction"] or ""
    if match["prefix"]:
        unit, scale = 1024 ** ("kmgtp".index(match["prefix"].lower()) + 1), 10 ** len(fraction)
        size, slack = (int(whole + fraction) * unit * 2 + scale) // (2 * scale), math.ceil(unit / scale)
    elif len(fraction) == 3 or fraction.strip("0"):
        raise ValueError(f"{text!r} is not a whole number of bytes")
    else:
        size, slack = int(whole), 0
    if size > MAX_SIZE:
        raise ValueError(f"{text!r} is too large to be a size")
    return size, slack


def parse_sizes(texts: list[str]) -> tuple[list[int], list[int]]:
    """The sizes and the slacks that `parse_size` gives. A column of plain numbers is read at once."""
    digits = "".join(texts)
    if digits.isascii() and digits.isdigit() and all(texts) and max(sizes := list(map(int, texts))) < 10**18:
        return sizes, [0] * len(texts)
    parsed = list(map(parse_size, texts))
    return [size for size, _ in parsed], [slack for _, slack in parsed]


def format_size(size: int) -> str:
    """A size for people: "512 B", "1.2 MB"."""
    if abs(size) < 1024:
        return f"{size} B"
    power = next((power for power in range(1, 5) if round(abs(size) / 1024**power, 1) < 1024), 5)
    return f"{size / 1024**power:.1f} {'KMGTP'[power - 1]}B"
