from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.ecosystems.releases import ProjectReleases, version_key
from listwatch.text.purl import Purl


def preceding(listing, others):
    return ProjectReleases(others).before(listing, needs_contents=True)


def wheel(version, tags="py3-none-any"):
    return str(Purl("pypi", "demo", version, f"demo-{version}-{tags}.whl"))


def sdist(version):
    return str(Purl("pypi", "demo", version, f"demo-{version}.tar.gz"))


@pytest.mark.parametrize(
    ("purl_type", "ordered"),
    [
        ("pypi", ["nightly", "1.0.dev1", "1.0rc1", "1.0", "1.0+cpu", "1.0.post1", "1.9", "1.10", "1!0.1"]),
        ("npm", ["1.0.0-alpha", "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0", "1.9.0", "1.10.0"]),
        ("github", ["main", "v1.0.0-rc.1", "v1.0.0", "1.2", "v1.10.0"]),
        ("cargo", ["1.0.0-rc.1", "1.0.0", "1.10.0"]),
        ("apk", ["snapshot", "1.0", "1.0-1", "1.0-2", "1.0-10", "1.0.1", "1.9", "1.10"]),
    ],
)
def test_versions_sort_in_their_ecosystems_order(purl_type, ordered):
    assert all(version_key(purl_type, a) < version_key(purl_type, b) for a, b in pairwise(ordered))


@given(st.sampled_from(["pypi", "npm", "deb"]), st.text(), st.text("0123456789.arc-+"))
def test_any_two_versions_compare(purl_type, a, b):
    left, right = version_key(purl_type, a), version_key(purl_type, b)
    assert [left < right, left == right, left > right].count(True) == 1


def test_the_highest_lower_version_with_contents_precedes():
    others = {"pkg:npm/a@1.2.0": True, "pkg:npm/a@1.9.0": True, "pkg:npm/a@1.9.1": False, "pkg:npm/a@2.0.0": True}
    assert preceding("pkg:npm/a@1.10.0", others) == "pkg:npm/a@1.9.0"
    assert preceding("pkg:npm/a@1.2.0", others) is None


OLD_TAGS = [
    "cp310-cp310-manylinux_2_17_x86_64.manylinux2014_x86_64",
    "cp311-cp311-manylinux2014_x86_64",
    "cp311-cp311-manylinux2014_aarch64",
    "cp311-cp311-musllinux_1_1_x86_64",
    "cp311-cp311-macosx_10_9_x86_64",
    "cp311-cp311-macosx_11_0_arm64",
    "cp311-cp311-win32",
    "cp311-cp311-win_amd64",
    "pp310-pypy310_pp73-manylinux2014_x86_64",
    "py3-none-any",
]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        *((tags, tags) for tags in OLD_TAGS),
        ("cp312-cp312-manylinux_2_28_x86_64", "cp311-cp311-manylinux2014_x86_64"),
        ("cp312-cp312-manylinux_2_28_aarch64", "cp311-cp311-manylinux2014_aarch64"),
        ("cp39-abi3-manylinux_2_28_x86_64", "cp310-cp310-manylinux_2_17_x86_64.manylinux2014_x86_64"),
        ("cp313-cp313t-musllinux_1_2_x86_64", "cp311-cp311-musllinux_1_1_x86_64"),
        ("cp312-cp312-macosx_14_0_arm64", "cp311-cp311-macosx_11_0_arm64"),
        ("pp311-pypy311_pp73-manylinux_2_28_x86_64", "pp310-pypy310_pp73-manylinux2014_x86_64"),
        ("cp311-cp311-musllinux_1_2_riscv64", "cp311-cp311-musllinux_1_1_x86_64"),
        ("py2.py3-none-any", "py3-none-any"),
    ],
)
def test_a_wheel_is_compared_with_its_like(tags, expected):
    others = {wheel("1.0", old): True for old in OLD_TAGS} | {sdist("1.0"): False, wheel("1.1", tags): True}
    assert preceding(wheel("1.1", tags), others) == wheel("1.0", expected)


def test_a_wheel_passes_over_a_version_that_had_only_an_sdist_with_its_hook():
    assert preceding(wheel("1.2"), {wheel("1.0"): True, sdist("1.1"): True}) == wheel("1.0")


def test_an_sdist_is_compared_with_the_previous_version_filled_or_not():
    assert preceding(sdist("1.2"), {sdist("1.0"): True, sdist("1.1"): False, wheel("1.1"): True}) == sdist("1.1")
    assert preceding(sdist("1.2"), {sdist("1.0"): True, wheel("1.1"): False}) == wheel("1.1")


def test_a_local_version_follows_the_same_build_of_the_release_before():
    linux, mac = "cp311-cp311-linux_x86_64", "cp311-none-macosx_11_0_arm64"
    builds = [("", mac), ("+cpu", linux), ("+cu128", linux)]
    listings = {wheel(version + local, tags): True for version in ("2.8.0", "2.9.0") for local, tags in builds}
    for local, tags in builds:
        assert preceding(wheel(f"2.9.0{local}", tags), listings) == wheel(f"2.8.0{local}", tags)
