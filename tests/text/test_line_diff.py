import random

from listwatch.text import line_diff
from listwatch.text.line_diff import replacements


def applied(old, new):
    result = list(old)
    for change in reversed(replacements(old, new)):
        result[change.old_start : change.old_end] = new[change.new_start : change.new_end]
    return result


def test_the_replacements_turn_any_list_into_any_other():
    chance = random.Random(1)
    for _ in range(2000):
        old, new = (chance.choices("abcdefg"[: chance.randint(1, 7)], k=chance.randint(0, 14)) for _ in range(2))
        assert applied(old, new) == new


def test_two_edits_among_lines_that_all_repeat_stay_two_edits():
    old = list("ab" * 5000)
    new = [*old[:100], "a", *old[100:9000], "b", *old[9000:]]
    assert [(it.old_end - it.old_start, it.new_end - it.new_start) for it in replacements(old, new)] == [(0, 1)] * 2


def test_once_the_steps_are_spent_the_rest_is_one_replacement(monkeypatch):
    monkeypatch.setattr(line_diff, "_MOST_STEPS", 1000)
    chance = random.Random(1)
    old, new = (["start", *chance.choices("ab", k=5000), "end"] for _ in range(2))
    assert len(replacements(old, new)) == 1
    assert applied(old, new) == new
