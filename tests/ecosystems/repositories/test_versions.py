"""The order of Debian's and RPM's versions, and the purls of their builds."""

import random
import subprocess
from itertools import pairwise

import pytest
from packageurl import PackageURL

from listwatch.ecosystems.deb.relations import dependencies
from listwatch.ecosystems.releases import successor_of, version_key
from listwatch.text.purl import Purl, parse_purl
from tests.support.programs import program

RISING = {
    "deb": [
        "not a version",
        "1.0~rc1-1",
        "1.0",
        "1.0-1~bpo1",
        "1.0-1",
        "1.0-1+b1",
        "1.0+dfsg-1",
        "1.9",
        "1.10",
        "1:0.1",
    ],
    "rpm": ["not a version", "1.0~rc1-1", "1.0-1.el9", "1.0-2", "1.0^git1-1", "1.0.1-1", "1.9-1", "1.10-1", "1:0.1-1"],
}


@pytest.mark.parametrize("purl_type", RISING)
def test_versions_rise(purl_type):
    assert sorted(set(RISING[purl_type]), key=lambda it: version_key(purl_type, it)) == RISING[purl_type]


@pytest.mark.external
@pytest.mark.parametrize(("purl_type", "signs"), [("deb", ".+~"), ("rpm", ".+~^_")])
def test_the_order_is_the_package_manager_s(purl_type, signs):
    rng = random.Random(1)

    def part():
        return rng.choice("0129") + "".join(rng.choices(["0", "1", "10", "a", "rc", *signs], k=rng.randrange(4)))

    versions = [f"{rng.choice(['', '', '1:'])}{part()}-{part()}" for _ in range(60)]
    for lower, higher in pairwise(sorted(versions, key=lambda it: version_key(purl_type, it))):
        if purl_type == "deb":
            subprocess.run([program("dpkg"), "--compare-versions", lower, "le", higher], check=True)
        else:
            script = f"%{{lua: print(rpm.ver('{lower}') <= rpm.ver('{higher}'))}}"
            assert subprocess.check_output([program("rpm"), "--eval", script], text=True) == "true\n", (lower, higher)


@pytest.mark.parametrize(
    "purl",
    [
        Purl("deb", "debian/libstdc++6", "1:2.4~rc1-2+b1", arch="amd64"),
        Purl("deb", "debian/tool", arch="all", distro="stable-updates"),
        Purl("rpm", "example.org/NetworkManager", "1.0^git1-1.el9_2", arch="x86_64", epoch="2"),
        Purl("rpm", "acme/odd{name}", "1 2", arch="src"),
    ],
    ids=str,
)
def test_a_build_s_purl_is_spelled_as_the_standard_library_does(purl):
    assert str(purl) == PackageURL.from_string(str(purl)).to_string()
    assert parse_purl(str(purl)) == parse_purl(str(purl).replace("%2B", "+")) == purl
    assert "?" not in str(purl.release)


def test_a_successor_is_the_next_version_for_the_same_machines():
    def build(version, arch, epoch=None):
        return str(Purl("rpm", "acme/tool", version, arch=arch, epoch=epoch))

    old = build("2-1", "x86_64")
    assert successor_of(old, [build("1-1", "x86_64"), build("3-1", "aarch64"), build("3-1", "src")]) is None
    assert successor_of(old, [build("4-1", "x86_64"), build("3-1", "noarch")]) == build("3-1", "noarch")
    assert successor_of(old, [build("1-1", "x86_64", "1")]) == build("1-1", "x86_64", "1")


def test_relations():
    assert dependencies("libc6 (>= 2.34), libc6 (<<2.35),\n perl:any, mawk | awk (= 1:2) [amd64], , mawk") == {
        "libc6": {"range": ">= 2.34, << 2.35"},
        "perl": {"range": ""},
        "mawk": {"range": ""},
        "awk": {"range": "= 1:2", "one_of": "mawk | awk"},
    }
