import pytest

from listwatch.diff import hunks
from listwatch.diff.hunks import hunks_of, is_text

MINIFIED = "".join(f"var a{number}=f({number % 7},b);" for number in range(20_000))


def lines_of(before, after, **options):
    return hunks_of(before.encode(), after.encode(), **options)


def test_a_hunk_has_three_lines_of_context_and_marks_a_missing_newline():
    found = lines_of("1\n2\n3\n4\n5", "1\n2\n3\n4\n5\n")
    assert found == (["@@ -2,4 +2,4 @@", " 2", " 3", " 4", "-5", "\\ No newline at end of file", "+5"], [])


def test_a_minified_line_is_cut_around_each_change():
    after = "/*v2*/" + MINIFIED.replace("var a9000=", "eval(payload);var a9000=")
    lines, alterations = lines_of(MINIFIED, after)
    assert alterations == ["long lines are cut"]
    assert [line[0] for line in lines] == list("@-+-+")
    assert lines[2].startswith("+/*v2*/var a0=")
    assert "eval(payload);var a9000=" in lines[4]
    assert max(map(len, lines)) < 300
    assert lines_of(MINIFIED, after, raw=True).lines[3] == "+" + after


def test_code_that_is_pushed_out_of_sight_by_spaces_is_shown():
    lines, _ = lines_of("", "import os" + " " * 5000 + ";evil()" + " " * 5000 + "#\n")
    assert lines[1] == "+import os[… 5,000 spaces …];evil()[… 5,000 spaces …]#"


def test_of_many_changes_in_one_line_the_largest_are_shown():
    after = MINIFIED.replace("f(3,", "f(4,").replace("var a19001=", "eval(a_long_and_unpleasant_payload);var a19001=")
    lines, _ = lines_of(MINIFIED, after)
    assert any("unpleasant" in line for line in lines)
    assert lines[-1].endswith("smaller changes in these lines not shown")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (b"a\x1b[2Jb", "a\\x1b[2Jb"),
        (b"evil()\r# harmless", "evil()\\r# harmless"),
        ("if admin \u202e{ \u2066".encode(), "if admin \\u202e{ \\u2066"),
        ("a\u200bb \u3164 x\U000e0100".encode(), "a\\u200bb \\u3164 x\\U000e0100"),
        (b"caf\xe9 \0", "caf\\xe9 \\x00"),
    ],
)
def test_hidden_characters_are_spelled_out(line, shown):
    assert hunks_of(b"", line + b"\n") == (["@@ -0,0 +1 @@", "+" + shown], ["hidden characters are spelled out"])


def test_what_hides_nothing_stays_as_it_is():
    assert lines_of("", "\ufeffa\tb\r\n\f\ncafé ⚠\ufe0f 👩\u200d💻\n").alterations == []


def test_a_very_long_diff_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(hunks, "MOST_LINES", 10)
    lines, alterations = lines_of("", "a\n" * 30)
    assert (len(lines), alterations) == (10, ["21 more lines not shown"])


def test_a_nul_does_not_make_a_script_pass_for_binary():
    assert is_text("setup.js", b"/*\0*/evil()")
    assert is_text("bin/run", b"#!/bin/sh\n#\0")
    assert not is_text("logo.png", b"\x89PNG\0")
