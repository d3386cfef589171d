"""JSON that an HTML page carries in a script or an attribute, for its own code to draw. Nothing is run."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import base_url, describe, parse_html
from listwatch.extract.sites.custom.selectors import parse_selector
from listwatch.model.page import Page

#: Each attempt may read to the end of the page.
_MAX_ATTEMPTS = 20
#: What may stand before the value: white space, the comment that hides old scripts, and a call that parses a string.
_LEAD = re.compile(r"\s*+(?:<!--\s*+)?(?P<call>JSON\.parse\(\s*+)?")


def embedded_json(page: Page, script: str | None, after: str | None) -> tuple[Any, str]:
    """The one JSON value in the elements that `script` selects, and the page's base URL. Raises NotRecognised.

    The value follows the text `after`, however that is spaced; without `after`, it opens the element.
    """
    tree, selector = parse_html(page), parse_selector(script or "script")
    nodes = tree.css(selector.query)
    if not nodes:
        raise NotRecognised(f"got {describe(tree)}, in which `script` ({script or 'script'!r}) matches nothing")
    texts = ((node.attrs.get(selector.attribute) if selector.attribute else node.text()) or "" for node in nodes)
    marker = _marker(after) if after else re.compile(r"\A")
    places = list(islice(((text, it.end()) for text in texts for it in marker.finditer(text)), _MAX_ATTEMPTS + 1))
    where = f"after {after!r}" if after else f"in {script!r}"
    if not places:
        raise NotRecognised(f"got {describe(tree)}, whose scripts do not hold `script_after` ({after!r})")
    values = []
    for text, start in places[:_MAX_ATTEMPTS]:
        with suppress(ValueError, RecursionError):
            if (value := _value_at(text, start)) not in values:
                values.append(value)
    if len(values) > 1 or len(places) > _MAX_ATTEMPTS:
        raise NotRecognised(f"the page has several values {where}: narrow `script` or `script_after` to one")
    if not values:
        text, start = places[0]
        raise NotRecognised(
            f"the text {where} is not a whole JSON object or list: {text[start : start + 60].strip()!r}. "
            "JavaScript that is not JSON, as with bare keys or single quotes, is not read"
        )
    return values[0], base_url(page, tree)


def _marker(after: str) -> re.Pattern[str]:
    """A pattern for the text with any spacing, as a minifier may leave it, and not as the end of a longer name."""
    start = r"(?<![\w$])" if re.match(r"[\w$]", after) else ""
    return re.compile(start + r"\s*+".join(map(re.escape, re.findall(r"[\w$]+|\S", after))))


def _value_at(text: str, start: int) -> Any:
    lead = _LEAD.match(text, start)
    assert lead is not None
    value, _ = json.JSONDecoder().raw_decode(text, lead.end())
    if lead["call"] and isinstance(value, str):
        value = json.loads(value)
    if not isinstance(value, dict | list):
        raise ValueError("not an object or a list")
    return value
