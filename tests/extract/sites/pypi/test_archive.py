import contextlib
import hashlib
import io
import json
import random
import zipfile

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.pypi.extractor import PypiExtractor
from listwatch.extract.sites.wheelodex.extractor import WheelodexExtractor
from listwatch.model.page import Link, Page, PartNeeded
from tests.support.fuzz import mutations
from tests.support.simple_index import build_wheel, pack, unpack
from tests.support.wheelodex import wheel_page

NAME, SMALL = build_wheel(
    "demo",
    "1.0",
    {"demo/a, b.py": "pass\n", "demo/é.txt": "", "start.pth": "import demo\n"},
    requires=["Other>=1 ; extra=='X'"],
    entry_points="[console_scripts]\ndemo=demo:main\n",
    metadata="Author-email: Zoë <z@example.org>\nLicense: One\n        two\n",
)
INFO = "demo-1.0.dist-info"


def read(wheel, *, listed=None, ranges=True, total=True, later=None):
    """The extraction of a wheel, and the responses that it took. `later` answers all requests but the first."""
    extractor = PypiExtractor(PypiExtractor.Options(url="https://index.example.org/", projects=["demo"]))
    [project] = extractor.start().links
    row = {"filename": NAME, "url": NAME} | ({"size": len(wheel)} if listed is None else listed)
    [link] = extractor.extract(Page(project, project.url, json.dumps({"files": [row]}).encode())).links

    def fetch(link, data):
        first, last = link.byte_range
        assert 0 <= first <= last
        first, last = (first, last) if ranges else (0, len(data))
        size = len(data) if total else None
        return Page(link, link.url, data[first : last + 1], etag=str(hash(data)), offset=first, total_size=size)

    page = fetch(link, wheel)
    while len(page.parts) < 32:
        try:
            return extractor.extract(page), [page, *page.parts]
        except PartNeeded as needed:
            page.parts.append(fetch(needed.link, later or wheel))
    pytest.fail("the wheel took more parts than a crawl allows")


def files_of(found):
    return {entry.path: (entry.sha256, entry.size) for entry in found.entries if entry.kind == "file"}


def truth(wheel):
    files = {path: (hashlib.sha256(data).hexdigest(), len(data)) for path, data in unpack(wheel).items()}
    return files | {f"{INFO}/RECORD": (None, None)}


@pytest.fixture(scope="module")
def large():
    files = {f"demo/module_{number}.py": str(number) for number in range(1500)}
    return pack(unpack(build_wheel("demo", "1.0", files | {"demo/x.so": bytes(16 * 2**20)})[1]), zipfile.ZIP_STORED)


@pytest.mark.parametrize(
    "how", [{}, {"listed": {}}, {"ranges": False}, {"total": False}, {"total": False, "listed": {}}]
)
def test_a_small_wheel_takes_one_request(how):
    found, responses = read(SMALL, **how)
    assert (files_of(found), len(responses), found.problems) == (truth(SMALL), 1, [])
    assert found.entries[0].size == len(SMALL)


@pytest.mark.parametrize("listed", [None, {}], ids=["size known", "size unknown"])
@pytest.mark.parametrize("order", [list, reversed], ids=["dist-info last", "dist-info first"])
def test_a_large_wheel_takes_few_requests_and_a_small_share(large, listed, order):
    wheel = pack(dict(order(unpack(large).items())), zipfile.ZIP_STORED)
    found, responses = read(wheel, listed=listed)
    assert files_of(found) == truth(wheel)
    assert len(responses) <= (2 if listed is None else 3)
    assert sum(len(it.body) for it in responses) < 0.03 * len(wheel)


def test_a_server_that_ignores_ranges_is_asked_once(large):
    found, responses = read(large, ranges=False)
    assert (len(files_of(found)), len(responses)) == (1504, 1)


def test_zip64_and_a_comment_are_read(monkeypatch):
    members = {"demo/x.bin": random.Random(0).randbytes(200_000)}
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    wheel = build_wheel("demo", "1.0", members)[1][:-2] + b"\xff\xff" + b"c" * 0xFFFF
    assert b"PK\x06\x06" in wheel
    assert files_of(read(wheel)[0]) == truth(wheel)


def test_the_archive_outranks_its_record():
    members = unpack(SMALL) | {"hidden.pth": b"import os\n", "demo/a, b.py": b"longer now\n", "demo/": b""}
    del members["demo/é.txt"]
    found, _ = read(pack(members))
    files = files_of(found)
    assert (files["hidden.pth"], files["demo/a, b.py"]) == ((None, 10), (None, 11))
    assert not {"demo/é.txt", "demo", "demo/"} & files.keys()
    assert [entry.key for entry in found.entries if entry.kind == "hook"] == ["hidden.pth", "start.pth"]


def test_it_gives_the_same_entries_as_wheelodex():
    fields = [("Metadata-Version", "2.1"), ("Version", "1.0"), ("Author-Email", "Zoë <z@example.org>")]
    fields += [("License", "One\ntwo"), ("Requires-Dist", 'Other (>=1); extra == "x"'), ("Wheel-Version", "1.0")]
    fields += [("Generator", "tests"), ("Root-Is-Purelib", "true"), ("Tag", "py3-none-any")]
    files = {path: data for path, data in unpack(SMALL).items() if not path.endswith("RECORD")}
    page = wheel_page("demo", [NAME], files, fields=fields, entry_points=["[console_scripts]", "demo = demo:main"])
    shown, *expected = WheelodexExtractor.read_saved(Page(Link(""), "", page.encode())).entries
    release, *contents = read(SMALL)[0].entries
    assert [entry for entry in contents if entry.name != "RECORD"] == expected
    assert release.attrs | {"md5": shown.attrs["md5"]} == shown.attrs


def test_a_file_replaced_between_requests_is_refused(large):
    with pytest.raises(NotRecognised, match="replaced"):
        read(large, later=large.replace(b"module_1.py", b"module_X.py"))


@pytest.mark.parametrize(
    ("listed", "problem"), [({"size": 100}, "but the index says 100"), ({"hashes": {"sha256": "0" * 64}}, "SHA-256")]
)
def test_a_file_that_is_not_as_its_index_says_is_read_and_reported(listed, problem):
    found, _ = read(SMALL, listed=listed)
    assert files_of(found) == truth(SMALL)
    assert [problem in text for text in found.problems] == [True]


@pytest.mark.parametrize(
    ("wheel", "reason"),
    [
        (b"<html>Sign in</html>", "cannot be read as a wheel"),
        (pack({"a.py": ""}), "0 .dist-info folders"),
        (pack(unpack(SMALL) | {f"{INFO}/WHEEL": bytes(2**21)}), "larger than 1.0 MB"),
        (pack(unpack(SMALL), zipfile.ZIP_BZIP2), "other than deflate"),
        (pack(unpack(SMALL) | {f"{INFO}/RECORD": "a,,\n" * 500_000}), "RECORD has over 400,000 rows"),
        (pack(unpack(SMALL) | {f"{INFO}/RECORD": "," * 2_000_000}), "RECORD has over 400,000 rows"),
        (pack(unpack(SMALL) | {f"{INFO}/METADATA": "a:\n" * 200_000}), "over 100,000 lines of fields"),
    ],
    ids=range(7),
)
def test_what_is_no_wheel_or_could_unpack_without_bound_is_refused(wheel, reason):
    with pytest.raises(NotRecognised, match=reason):
        read(wheel)


def test_two_members_of_one_name_are_ambiguous():
    with zipfile.ZipFile(file := io.BytesIO(SMALL), "a") as archive:
        archive.writestr("a.py", "first")
        archive.writestr("./a.py", "second")
    assert "has `a.py` twice" in repr(read(file.getvalue()))


def test_a_damaged_wheel_is_read_or_refused():
    members, rng = unpack(SMALL), random.Random(3)
    wheels = list(mutations(SMALL, seed=3, count=150))
    for _ in range(len(wheels) * 2):
        at = rng.randrange(len(SMALL))
        wheels.append(SMALL[:at] + rng.choice((b"\xff\xff\xff\xff", bytes(4), rng.randbytes(4))) + SMALL[at + 4 :])
    for path in (f"{INFO}/{name}" for name in ("METADATA", "RECORD", "entry_points.txt")):
        wheels += [pack(members | {path: text}) for text in mutations(members[path], seed=4, count=60)]
    for wheel in wheels:
        with contextlib.suppress(NotRecognised):
            assert all(entry.key for entry in read(wheel)[0].entries)
