import json

import pytest

from listwatch.batching import BATCH, discard, drained, load_json


@pytest.mark.parametrize("size", [0, 1, BATCH, 2 * BATCH + 1])
def test_a_drained_list_gives_its_items_in_order(size):
    items = list(range(size))
    assert list(drained(items)) == list(range(size))
    assert items == []


async def test_discarding_leaves_what_a_view_shows():
    numbers = range(2 * BATCH + 1)
    owned, shown = [list(numbers), set(numbers), dict.fromkeys(numbers)], dict.fromkeys(numbers)
    await discard(*owned, shown.keys())
    assert (owned, len(shown)) == ([[], set(), {}], len(numbers))


def test_long_json_reads_as_short_json_does():
    value = [{"name": "x" * 1000, "more": {"size": number}} for number in range(2000)]
    assert load_json(json.dumps(value)) == value
