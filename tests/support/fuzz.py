"""Seeded damage to a page, for checking that an extractor reads it or refuses it, and never crashes."""

import json
import os
import random
import re
from collections.abc import Iterator

_TAG = re.compile(rb"<[^<>]*>")
_VALUE = re.compile(rb'(?<==")[^"]*')
_NUMBER = re.compile(rb"[0-9]+")

_BYTES = [b"\x00", b"\xff", b"\xc3", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\r\n", b"&#0;", b"&#xd800;", b"%zz", b"%ff"]
_BYTES += [*(bytes([mark]) for mark in b"<>\"'&%/\\:?#@[]{}(), \n"), "·²٣İ\u00a0\u202e".encode()]
_TAGS = [b"<a>", b"<a href>", b"</a>", b"<table>", b"</table>", b"<tr>", b"<td>", b"<li>", b"<br>", b"<pre>", b"<!--"]
_TAGS += [b"<script>", b"<title>", b"<frameset>", b"<template>", b"<base href>", b'<base href="//[">', b"<div>" * 1200]
_VALUES = [b"", b" ", b"/", b"//", b".", b"../..", b"#", b"?", b"%2F", b"%00", b"http://[", b"http://localhost:x/"]
_VALUES += [b"javascript:void(0)", b"?page=x", b"a b", b"x" * 3000, "\u2100".encode()]
_NUMBERS = [b"", b"0", b"00", b"-1", b"13", b"99", b"0000", b"9999", b"1.5", b"1,5", b"1e999", b"NaN", b"9" * 19]
_NUMBERS += [b"9" * 5000, "²".encode(), "٣".encode()]
_JSON = [None, True, False, 0, -1, 1.5, 2**63, 10**30, float("inf"), float("nan"), [], {}, [None], [[]], {"": {}}]
_JSON += ["", " ", "x", "/", "..", "\x00", "\ud800", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"]


def mutations(body: bytes, seed: int, count: int) -> Iterator[bytes]:
    """`count` damaged copies of `body`, times LISTWATCH_FUZZ_FACTOR. The same seed gives the same copies."""
    rng = random.Random(seed)
    steps = [_change_bytes, _change_tag, _change_attribute, _change_number]
    if body.lstrip()[:1] in (b"{", b"["):
        steps = [_change_bytes, _change_number, *[_change_json] * 6]
    for _ in range(max(1, round(count * float(os.environ.get("LISTWATCH_FUZZ_FACTOR") or 1)))):
        mutant = body
        for _ in range(rng.choice((1, 1, 2, 3, 6))):
            mutant = rng.choice(steps)(mutant, rng)
        yield mutant


def _change_bytes(body, rng):
    start = rng.randint(0, len(body))
    end = start + rng.choice((1, 2, 10, 100, 1000))
    head, part, tail = body[:start], body[start:end], body[end:]
    noise = rng.choice(_BYTES)
    return rng.choice(
        (head, head + tail, head + part * 2 + tail, head + noise + part + tail, head + rng.randbytes(len(part)) + tail)
    )


def _change_tag(body, rng):
    return _replace(_TAG, body, rng, lambda tag, other: [b"", tag * 2, tag.upper(), other, rng.choice(_TAGS) + tag])


def _change_attribute(body, rng):
    return _replace(_VALUE, body, rng, lambda value, other: [*_VALUES, other, value[1:], value[:-1]])


def _change_number(body, rng):
    return _replace(_NUMBER, body, rng, lambda number, other: [*_NUMBERS, other])


def _replace(pattern, body, rng, choices):
    matches = list(pattern.finditer(body))
    if not matches:
        return _change_bytes(body, rng)
    match = rng.choice(matches)
    return body[: match.start()] + rng.choice(choices(match[0], rng.choice(matches)[0])) + body[match.end() :]


def _change_json(body, rng):
    try:
        root = [json.loads(body)]
    except (ValueError, RecursionError):
        return _change_bytes(body, rng)
    # Walking down from the top reaches the few structural values as often as the many leaves.
    parent, key = root, 0
    while isinstance(child := parent[key], dict | list) and child and rng.random() < 0.9:
        parent, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
    if parent is not root and rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice([*_JSON, [child], json.dumps(child)])
    return json.dumps(root[0]).encode()
