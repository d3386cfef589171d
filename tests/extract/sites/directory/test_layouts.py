"""The reader that learns a site's layout, against the general reader."""

import hashlib
import html
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.layouts import reader, shapes
from listwatch.extract.sites.directory.layouts.descriptions import is_mere_description
from listwatch.extract.sites.directory.layouts.reader import LayoutReader
from listwatch.extract.sites.directory.markup.cells import read_cells
from listwatch.extract.sites.directory.markup.lines import Text
from listwatch.extract.sites.directory.markup.reader import read_html
from listwatch.extract.sites.directory.place import directory_url
from listwatch.model.page import Link, Page
from tests.extract.sites.directory.listers import HOST, LISTERS
from tests.extract.sites.directory.test_captured import STYLES, replies
from tests.support.captured import needs_captured
from tests.support.fuzz import mutations
from tests.support.index_layouts import LAYOUTS

ODD_NAMES = [
    *("a b", "c++", "é", "x&y", "x&amp;y", "100%", "%41", "next", "up", "1", "2020-01-02 03:04 9K", "[a]", "it's"),
    *("Download", "2", "older"),
    # nginx and Apache cut the last two just after the dot.
    *("index.html", "download", "a=b", "n" * 70, "n" * 46 + ".tar.gz", "n" * 19 + ".tar.gz"),
]
PATHS = ["/", "/pub/", "/pub/x/", "/pub/x/1.0/", "/pub/a b/", "/name/date/", "/errors/", "/a/", "/pub/pub/"]
START = datetime(1999, 1, 1, tzinfo=UTC)


def random_tree(rng, odd=2):
    names = [f"f{number}{rng.choice(['', '.zip', '.txt'])}" for number in range(rng.choice([1, 2, 4, 9]))]
    sizes = [0, 1, 2, 3, 644, 1023, 4096, 100644, rng.randrange(10**12)]
    share_of_directories = rng.choice([0, 0, 0.3, 1])
    return {
        name: {}
        if rng.random() < share_of_directories
        else (rng.choice(sizes), START + timedelta(seconds=rng.randrange(10**9)))
        for name in (*names, *rng.sample(ODD_NAMES, rng.randint(0, odd)))
    }


def plain_tree(count):
    files = {f"file-{n}.zip": (n * 7919 % 10**6 + 5000, START + timedelta(minutes=n * 977)) for n in range(count)}
    return {"docs": {}, "src": {}, **files}


def page_at(address, body):
    url = HOST + address
    return Page(Link(url), url, body if isinstance(body, bytes) else body.encode())


def shown(layout, path, tree):
    return page_at(quote(path), LAYOUTS[layout](path, tree))


def outcome(read):
    try:
        return read()
    except NotRecognised as refusal:
        return str(refusal)


def assert_read_alike(layouts, page):
    directory = directory_url(page.url)
    general = outcome(lambda: read_html(page, directory).index)
    assert outcome(lambda: layouts.read(page, directory)) == general, page.text


@pytest.fixture
def given_to_general(monkeypatch):
    """The length of each text that the learning reader hands to the general one."""
    lengths = []

    def counting(page, directory, text=None):
        lengths.append(len(page.text if text is None else text))
        return read_html(page, directory, text)

    monkeypatch.setattr(reader, "read_html", counting)
    return lengths


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_site_is_read_as_the_general_reader_would(layout, monkeypatch):
    monkeypatch.setattr(shapes, "_PIECE", 1500)
    rng, layouts = random.Random(1), LayoutReader()
    for _ in range(120):
        assert_read_alike(layouts, shown(layout, rng.choice(PATHS), random_tree(rng)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_so_is_a_damaged_page_of_it(layout):
    rng, layouts = random.Random(2), LayoutReader()
    for seed in range(6):
        page = shown(layout, "/pub/x/", plain_tree(6) | random_tree(rng, odd=0))
        assert_read_alike(layouts, page)
        for mutant in mutations(page.body, seed, count=15):
            assert_read_alike(layouts, page_at("/pub/x/", mutant))


@pytest.mark.parametrize("name", LISTERS)
def test_so_is_each_listers_page_with_more_files(name):
    lister, layouts = LISTERS[name], LayoutReader()
    files = "".join(lister.files.replace("kelp", f"kelp{n}").replace("NOTES", f"NOTES{n}") for n in range(4))
    page = lister.page.replace(lister.files, files).encode()
    for body in (page, page, page, *mutations(page, seed=1, count=8)):
        assert_read_alike(layouts, page_at(lister.address, body))


@needs_captured
@pytest.mark.parametrize("style", [style for style in STYLES if style != "nginx-json"])
def test_so_is_each_captured_site_and_its_damaged_copies(style):
    pages = [page_at(quote(target, safe="/?=&;"), body) for target, (body, _) in replies(style).items()]
    layouts = LayoutReader()
    for page in pages * 2:
        assert_read_alike(layouts, page)
    for mutant in mutations(replies(style)["/pub/"][0], seed=2, count=25):
        assert_read_alike(layouts, page_at("/pub/", mutant))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_once_a_layout_is_known_the_general_reader_sees_at_most_the_frame(layout, given_to_general):
    layouts = LayoutReader()
    for path in ("/pub/one/", "/pub/two/", "/pub/three/", "/pub/three/four/"):
        given_to_general.clear()
        page = shown(layout, path, plain_tree(100))
        assert len(layouts.read(page, page.url).rows.name) == 102
    assert sum(given_to_general) == 0 or layout == "grid"
    assert sum(given_to_general) < len(page.text) / 10


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_large_page_is_learned_from_its_two_ends(layout, given_to_general):
    page = shown(layout, "/pub/", plain_tree(1200) | {"file-5 & [more].zip": 7})
    assert_read_alike(LayoutReader(), page)
    assert sum(given_to_general) < len(page.text) / 4


def test_a_digest_is_part_of_a_shape(given_to_general):
    def row(number):
        digest = hashlib.sha256(b"%d" % number).hexdigest()
        return f'<tr><td><a href="t-{number}.tgz">t-{number}.tgz</a></td><td>21 MB</td><td>{digest}</td></tr>\n'

    table = f"<table><tr><th>Name</th><th>Size</th><th>SHA-256</th></tr>{''.join(map(row, range(1000)))}</table>"
    page = page_at("/pub/", f"<html><body>{table}</body></html>")
    assert_read_alike(LayoutReader(), page)
    assert sum(given_to_general) < len(page.text) / 4


@pytest.mark.parametrize("time", ["30-Feb-2025 04:05", "02-Mrz-2025 04:05", "02-Mar-2025 24:05", "02-Mar-0001 04:05"])
def test_an_odd_date_in_a_known_shape_is_left_to_the_general_reader(time):
    layouts, page = LayoutReader(), shown("nginx", "/pub/", plain_tree(9))
    odd = page_at("/pub/", page.text.replace("03-Jan-1999 00:51", time))
    assert odd.text != page.text
    for each in (page, page, page, odd):
        assert_read_alike(layouts, each)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ('data-isdir="0"', 'data-isdir="1"'),
        ('data-type="file"', 'data-type="folder"'),
        ('><img alt="f.1"', '><img alt="[DIR]"'),
        ('data-size="n/a"', 'data-size="2050"'),
        ('title="at 10:30"', 'title="2050 bytes"'),
        ('title="2049 bytes"', 'title="9 bytes"'),
    ],
)
def test_an_attribute_that_the_general_reader_reads_may_not_vary(usual, odd):
    def table(attributes):
        row = '<tr><td><a href="f{0}">f{0}</a></td><td {1}>2.0K</td><td>2020-01-02 03:04</td></tr>\n'
        rows = "".join(row.format(*numbered) for numbered in enumerate(attributes))
        return page_at("/pub/", f"<html><body><h1>Index of /pub/</h1><table>{rows}</table></body></html>")

    layouts, plain, changed = LayoutReader(), table([usual] * 5), table([usual, usual, odd, usual, usual])
    assert read_html(plain, plain.url).index != read_html(changed, changed.url).index
    for page in (plain, plain, plain, changed):
        assert_read_alike(layouts, page)


TELLING_WORDS = [
    *("KB", "bytes", "go", "downloads", "files", "PM", "a.m.", "PST", "UTC+2", "at", "10:22", "May", "5", "2020"),
    *("size", "Size:", "(12)", "-", "n/a", "2020-01-02", "1.2.3", "today", "an hour ago", "drwxr-xr-x", "&lt;dir&gt;"),
    *("folder", "File", "D", "Ordner", "a1" * 32, "&nbsp;", "&amp;", "2020年1月2日", "сборка", "tool", "x" * 400),
]


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        ("<table>", "<tr><td>{link}</td><td>{size}</td><td>{time}</td><td>{words}</td></tr>\n", "</table>"),
        ("<table>", "<tr><td>{link}</td><td>{time:.10}</td><td>{size}</td><td>{words}</td></tr>\n", "</table>"),
        ("<pre>\n", "{link}  {time}  {size}  {words}\n", "</pre>"),
        ("<pre>\n", "{link}  {size}  {time}  {words}\n", "</pre>"),
        ("<ul>", "<li>{link} <i>{size}</i> <i>{time:.10}</i> <b>{words}</b></li>\n", "</ul>"),
        ("<ul>", "<li>{link} <i>{time}</i> <i>{size}</i> <b>{words}</b></li>\n", "</ul>"),
        ("<ul>", "<li>{link} - {words}</li>\n", "</ul>"),
    ],
)
def test_a_description_that_may_hold_a_value_is_left_to_the_general_reader(start, row, end):
    rng, layouts = random.Random(3), LayoutReader()
    for _ in range(150):
        descriptions = [f"Build {number} of the tool" for number in range(7)]
        descriptions[3] = " ".join(rng.choices(TELLING_WORDS, k=rng.randint(1, 3)))
        rows = (
            row.format(link=f'<a href="f{n}.zip">f{n}.zip</a>', size=9000 - 7 * n, time="2026-03-04 10:22", words=it)
            for n, it in enumerate(descriptions)
        )
        body = f"<html><body><h1>Index of /pub/</h1>{start}{''.join(rows)}{end}</body></html>"
        assert_read_alike(layouts, page_at("/pub/", body))


def test_a_mere_description_adds_nothing_to_the_cells_before_it():
    rng, passed = random.Random(4), 0
    pieces = [*TELLING_WORDS, "1", "12", "3rd", "mai", "März", "年", "月", "tool", "tool"]
    gaps = [" ", " ", " ", "", "-", ".", "/", ":", ", ", " - ", "(", ")", "|"]
    for _ in range(10_000):
        markup = rng.choice(["", "tool "]) + "".join(rng.choice(pieces) + rng.choice(gaps) for _ in range(3)).strip()
        if is_mere_description(markup):
            passed += 1
            before, text = rng.choice(["7", "2020-01-02", "2020-01-02 03:04"]), html.unescape(markup).strip()
            for cells in ([Text(before), Text(text)], [Text(f"{before}  {text}")]):
                assert read_cells(cells) == read_cells([Text(before)]), markup
    assert passed > 1000
