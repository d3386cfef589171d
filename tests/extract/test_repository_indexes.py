"""The parsers of apt's and RPM's metadata: odd but valid input, refusals, and seeded damage."""

import gzip
import re
from contextlib import suppress

import pytest

from listwatch.errors import PageError
from listwatch.extract.registry import extractor_class
from listwatch.extract.repositories.base import FILES, PACKAGES
from listwatch.model.page import Link, Page
from listwatch.text.purl import parse_purl
from tests.support.fuzz import mutations
from tests.support.repositories.imitations import Apt, Package, Rpm, contents, filelists, paragraph, primary

URL = "https://example.org/repo/"
SOME = [Package("libstdc++6", "1:1.2~rc1-2+b1", depends=("a (>= 1) | b", "c:any")), Package("doc", arch="all")]
INDEXES = {
    ("apt", PACKAGES): "".join(map(paragraph, SOME)).encode(),
    ("apt", FILES): contents(SOME).encode(),
    ("rpm", PACKAGES): primary(SOME).encode(),
    ("rpm", FILES): filelists(SOME).encode(),
}


def extractor_of(kind, **keys):
    keys |= {"suites": ["stable"], "files": True} if kind == "apt" else {"files": True}
    return extractor_class(kind)(extractor_class(kind).Options(url=URL, **keys))


def read(kind, role, body, step=1024**2, **keys):
    """The entries of all slices, and what was reported."""
    extractor = extractor_of(kind, **keys)
    link = Link(URL, role=role, data={"vendor": "acme", "arch": "amd64", "distro": "stable"})
    reader = extractor.body_reader(link)
    all(reader.feed(body[at : at + step]) for at in range(0, len(body), step))
    links = extractor.extract(Page(link, URL, reader.finish(), reader=reader)).links
    found = [extractor.extract(Page(it, URL, b"", reader=reader)) for it in links]
    return [entry for it in found for entry in it.entries], [text for it in found for text in it.problems + it.unmet]


@pytest.mark.parametrize(("kind", "role"), INDEXES)
def test_packing_line_ends_and_the_size_of_pieces_make_no_difference(kind, role):
    body = INDEXES[kind, role]
    expected = read(kind, role, body)
    assert (len({entry.listing for entry in expected[0]}), expected[1]) == (2, [])
    assert read(kind, role, gzip.compress(body), step=3) == expected
    assert read(kind, role, body.replace(b"\n", b"\r\n"), step=1) == expected
    assert read(kind, role, body.rstrip()) == expected


def test_field_names_in_any_case_and_a_byte_order_mark():
    body = INDEXES["apt", PACKAGES]
    shouted = b"\xef\xbb\xbf" + re.sub(rb"(?m)^\w+:", lambda name: name[0].upper(), body)
    assert read("apt", PACKAGES, shouted) == read("apt", PACKAGES, body)


def test_contents_with_a_preface_spaces_and_several_owners():
    body = b"This file maps paths.\n\nFILE    LOCATION\n./opt/a b.txt\t non-free/x11/one,two\nopt/caf\xe9 two\n"
    assert sorted((parse_purl(it.listing).name, it.path) for it in read("apt", FILES, body)[0]) == [
        ("acme/one", "opt/a b.txt"),
        ("acme/two", "opt/a b.txt"),
        ("acme/two", "opt/caf\\xe9"),
    ]


def test_one_faulty_package_is_reported_and_the_others_are_read():
    entries, problems = read("apt", PACKAGES, INDEXES["apt", PACKAGES].replace(b"Architecture: all\n", b""))
    assert {entry.package for entry in entries} == {"pkg:deb/acme/libstdc%2B%2B6@1:1.2~rc1-2%2Bb1"}
    assert problems == ["the package `doc` cannot be read: its Architecture is missing or faulty"]


def test_two_files_under_one_version():
    twins = [Package("tool", folder="b"), Package("tool", folder="c"), Package("tool", folder="a", build="other")]
    assert read("rpm", PACKAGES, primary(twins[:2]).encode())[1] == []
    entries, problems = read("rpm", PACKAGES, primary(twins).encode())
    assert entries[0].url == URL + "a/tool-1.2-1.amd64.rpm"
    assert "differ under one version" in problems[0]


def test_an_rpm_elsewhere_with_another_digest_and_bounded_requirements():
    body = primary([Package("tool")]).replace("<location ", '<location xml:base="https://cdn.example.org/x" ')
    body = re.sub('type="sha256" pkgid="YES">\\w+', f'type="sha512">{"00" * 64}', body)
    bounds = '<rpm:entry name="a" flags="GE" epoch="1" ver="2" rel="3"/><rpm:entry name="a" flags="LT" ver="4"/>'
    (release, required), _ = read("rpm", PACKAGES, body.replace('<rpm:entry name="libc"/>', bounds).encode())
    assert release.url == "https://cdn.example.org/x/pool/tool-1.2-1.amd64.rpm"
    assert release.attrs["integrity"].startswith("sha512-AAAA")
    assert required.attrs == {"range": ">= 1:2-3, < 4"}


@pytest.mark.parametrize(("kind", "role"), INDEXES)
def test_other_documents_and_oversized_ones_are_refused(kind, role):
    for body in (b"<html>\n<body>Back soon</body>\n</html>", gzip.compress(INDEXES[kind, role])[:-5]):
        with pytest.raises(PageError):
            read(kind, role, body)
    with pytest.raises(PageError, match="max_index_size"):
        read(kind, role, gzip.compress(INDEXES[kind, role] * 50), max_index_size=2000)


def test_an_endless_record_and_an_entity_are_refused():
    with pytest.raises(PageError, match="one record"):
        read("apt", PACKAGES, gzip.compress(bytes(3 * 1024**2), 1))
    with pytest.raises(PageError, match="DOCTYPE"):
        read("rpm", FILES, b'<!DOCTYPE filelists [<!ENTITY e "x">]>' + INDEXES["rpm", FILES])
    with pytest.raises(PageError, match="cut short"):
        read("rpm", PACKAGES, INDEXES["rpm", PACKAGES].removesuffix(b"</metadata>"))


@pytest.mark.parametrize(("kind", "role"), INDEXES)
def test_a_damaged_index_is_read_or_refused(kind, role):
    for body in mutations(INDEXES[kind, role], seed=1, count=200):
        with suppress(PageError):
            for entry in read(kind, role, body)[0]:
                assert str(parse_purl(entry.listing)) == entry.listing


@pytest.mark.parametrize(("kind", "repository"), [("apt", Apt), ("rpm", Rpm)])
def test_a_damaged_release_or_repomd_is_read_or_refused(kind, repository):
    served, extractor = repository(), extractor_of(kind)
    served.publish(SOME, **({"Valid_Until": "Sat, 07 Mar 2026 12:00:00 UTC"} if kind == "apt" else {}))
    [link] = extractor.start().links
    for body in mutations(served.files[served.top], seed=2, count=400):
        with suppress(PageError):
            found = extractor.extract(Page(link, link.url, body))
            assert found.links or found.unmet
            assert all(it.digests and it.addresses for it in found.links)


def test_a_path_with_many_owners_counts_once_for_each():
    line = b"a" * 1000 + b" " + b",".join(b"p%d" % number for number in range(100))
    with pytest.raises(PageError, match="max_index_size"):
        read("apt", FILES, line, max_index_size=50_000)
