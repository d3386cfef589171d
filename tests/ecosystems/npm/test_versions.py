import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.ecosystems.npm.versions import exact_version, is_range, satisfies
from listwatch.ecosystems.version_order import is_stable, semver_key


def test_versions_sort_by_semver_precedence():
    ordered = [
        "main", "release-9", "release-10", "0.9.0", "1.0.0-1", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-alpha.beta",
        "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1+zzz", "1.0.0", "1.0.0+build", "v1.2", "1.9.0", "1.10.0",
        "1.10.0.1", "9" * 5000,
    ]  # fmt: skip
    backwards = ordered[::-1]
    assert sorted(backwards, key=semver_key) == ordered


@given(st.text("0123.-+va²"), st.text())
def test_any_two_different_strings_have_an_order(one, other):
    assert (semver_key(one) < semver_key(other)) + (semver_key(other) < semver_key(one)) == (one != other)


@pytest.mark.parametrize(
    ("version", "wanted", "expected"),
    [
        ("1.3.0", "^1.2.3", True),
        ("2.0.0", "^1.2.3", False),
        ("0.3.0", "^0.2", False),
        ("1.2.9", "~1.2", True),
        ("1.5.0", ">= 1.2.3  < 2", True),
        ("3.0.0", "1 || 3", True),
        ("2.9.0", "1.2 - 2", True),
        ("1.3.0-beta", "^1.2.3", False),
        ("1.2.3-beta.10", "^1.2.3-beta.2", True),
        ("main", "*", False),
        ("", "*", False),
        ("1.0.0", "latest", False),
    ],
)
def test_ranges_match_as_in_npm(version, wanted, expected):
    assert satisfies(version, wanted) is expected


@given(st.text("012.-+vx*^~<>=| a", max_size=12), st.text("012.-+va", max_size=10))
def test_no_text_makes_range_matching_fail(wanted, version):
    assert is_range(wanted) or not satisfies(version, wanted)


def test_exact_versions_are_told_from_ranges_and_tags():
    assert [exact_version(text) for text in ("=v1.2.3", "1.2.3-rc.1", "1.2", "^1.2.3", "next")] == [
        "1.2.3", "1.2.3-rc.1", None, None, None,
    ]  # fmt: skip
    assert [is_range(text) for text in ("1.2", "^1.2.3", "next")] == [True, True, False]
    assert [is_stable(text) for text in ("1.2", "1.2.3+a-b", "1.2.3-0", "main")] == [True, True, False, False]
