"""A plan's fingerprints are stored. The literals are format 1's."""

from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import BaseModel

from listwatch.config.source import Source
from listwatch.crawl.plan import plan_for
from listwatch.extract.base import LaterKey, Options
from listwatch.extract.registry import extractor_class
from listwatch.model.page import Extraction, Link

URL = "http://example.org/pub/"
KEYS = {
    "directory": {"url": URL},
    "custom": {"url": URL, "rows": "li", "fields": {"name": {"selector": "a", "regex": "é(.*)"}}},
    "doxygen": {"url": URL},
    "filesearch": {"url": URL, "page_param": "p"},
    "jsdelivr": {"packages": ["npm/a"], "api_url": URL, "cdn_url": URL},
    "wheelodex": {"url": URL, "projects": ["a"]},
    "pypi": {"url": URL, "projects": ["a"]},
}
FINGERPRINTS = {
    "directory": ("7a4b1bd71e9b", "33ad1344e992", "1f59c0c0a2e3"),
    "custom": ("dc6ac4b7889c", "a031242c2121", "bb662646a2b3"),
    "doxygen": ("f61163ba334c", "a9335c442c79", "c4669f05c5d2"),
    "filesearch": ("b3b8ae1c5d2d", "f68417ac250e", "0c02acca7b14"),
    "jsdelivr": ("d21fa8f32fba", "25840355d496", "44ed774a1ad3"),
    "wheelodex": ("4bd35dea78c4", "2cb0e3cffccb", "1f7de5bf7922"),
    "pypi": ("33a3d369db7d", "ef59b5201fc9", "e8c1c221c7b4"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_the_keys_of_format_1_give_its_fingerprints(kind, monkeypatch):
    extractor = extractor_class(kind)
    # An extractor that raises its version asks for other fingerprints.
    monkeypatch.setattr(extractor, "version", 1)
    plan = plan_for(Source("s", kind, extractor.Options.model_validate(KEYS[kind]), exclude=("*.tmp",)))
    links = [Link(URL), Link(URL, "é", "s", "r", {"n": [1]}, "p", True, 2, "end", "a/b", (0, 9), True, True)]
    plan = replace(plan, start=Extraction(links=links))
    assert (plan.rules_hash, plan.options_hash, plan.fingerprint) == FINGERPRINTS[kind]


def test_a_later_key_counts_only_when_it_differs_from_its_default():
    class Rule(BaseModel):
        name: str = ""

    class LaterRule(Rule):
        trim: Annotated[bool, LaterKey] = False

    class First(Options):
        rules: dict[str, list[Rule]]

    class Later(Options):
        rules: dict[str, list[LaterRule]]
        deep: Annotated[bool, LaterKey] = True

    def fingerprint(model, rule, **keys):
        return plan_for(Source("s", "directory", model(url=URL, rules={"a": [rule]}, **keys))).fingerprint

    first = fingerprint(First, {})
    assert first == fingerprint(Later, {}) == fingerprint(Later, {"trim": False}, deep=True)
    assert len({first, fingerprint(Later, {}, deep=False), fingerprint(Later, {"trim": True})}) == 3
