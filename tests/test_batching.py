import threading

import pytest

from listwatch.batching import BATCH, batches, map_aside


@pytest.mark.parametrize(("size", "is_aside"), [(1, False), (BATCH, False), (BATCH + 1, True)])
async def test_only_a_long_list_goes_to_another_thread(size, is_aside):
    results = await map_aside(lambda item: (item, threading.current_thread()), range(size))
    assert [item for item, _ in results] == list(range(size))
    assert (results[0][1] is not threading.current_thread()) == is_aside


def test_the_last_batch_holds_the_rest():
    assert list(batches(range(5), 2)) == [[0, 1], [2, 3], [4]]
    assert list(batches([], 2)) == []
