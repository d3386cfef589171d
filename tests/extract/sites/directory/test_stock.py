"""The pattern reader of stock pages against the general reader."""

import random
from datetime import UTC, datetime, timedelta
from html import escape
from urllib.parse import quote

import pytest

from listwatch.extract.sites.directory import stock
from listwatch.extract.sites.directory.markup.reader import read_html
from listwatch.model.page import Link, Page
from tests.support.autoindex import render
from tests.support.fuzz import mutations

HERE = "http://example.org/pub/x/"
ODD = [
    "a b",
    "c++",
    "é",
    "x&y",
    "x&amp;y",
    "100%",
    "%41",
    "next",
    "up",
    "folder",
    "1",
    "2020-01-02 03:04 9K",
    "[a]",
    "n" * 70,
    # nginx and Apache cut these just after the dot.
    "n" * 46 + ".tar.gz",
    "n" * 19 + ".tar.gz",
]
HEADINGS = [
    f'<a href="?C={key};O=A">{text}</a>'
    for key, text in zip("NMSD", ("Name", "Last modified", "Size", "Description"), strict=True)
]
RULE = '   <tr><th colspan="5"><hr></th></tr>\n'


def apache_rows(tree):
    for name, item in sorted(tree.items()):
        size, modified = ("-", datetime(2024, 1, 1, tzinfo=UTC)) if isinstance(item, dict) else item
        name, icon = (name + "/", 'folder.gif" alt="[DIR]') if size == "-" else (name, 'text.gif" alt="[TXT]')
        size = size if size == "-" or size < 1000 else f"{size % 9973 / 10:.1f}K"
        link = f'<a href="{quote(name)}">{escape(name if len(name) < 24 else name[:20] + "..>")}</a>'
        yield f'<img src="/icons/{icon}">', link, f"{modified:%Y-%m-%d %H:%M}", size


def apache(body):
    head = "<html>\n <head>\n  <title>Index of /pub/x</title>\n </head>\n <body>\n<h1>Index of /pub/x</h1>\n"
    return f"{head}{body}\n<address>Apache Server at example.org Port 80</address>\n</body></html>\n"


def apache_text(tree):
    rows = "".join(f"{icon} {link}   {time}  {size:>4}  \n" for icon, link, time, size in apache_rows(tree))
    parent = '<img src="/icons/back.gif" alt="[PARENTDIR]"> <a href="/pub/">Parent Directory</a>      -   \n'
    return apache(f'<pre><img src="/icons/blank.gif" alt="Icon "> {"  ".join(HEADINGS)}<hr>{parent}{rows}<hr></pre>')


def apache_table(tree):
    rows = "".join(
        f'<tr><td valign="top">{icon}</td><td>{link}  </td><td align="right">{time}  </td>'
        f'<td align="right">{size:>4}</td><td>&nbsp;</td></tr>\n'
        for icon, link, time, size in apache_rows(tree)
    )
    header = (
        f'<tr><th valign="top"><img src="/icons/blank.gif" alt="[ICO]"></th><th>{"</th><th>".join(HEADINGS)}</th></tr>'
    )
    return apache(f"  <table>\n   {header}\n{RULE}{rows}{RULE}</table>")


FORMS = [lambda tree: render("/pub/x/", tree), apache_text, apache_table]


def random_tree(rng):
    names = [*rng.sample(ODD, rng.randrange(3)), *(f"f{number}{rng.choice(['', '.zip'])}" for number in range(4))]
    start = datetime(1999, 1, 1, tzinfo=UTC)
    sizes = [0, 1, 2, 644, 4096, 100644, rng.randrange(10**12)]
    return {
        name: {} if rng.random() < 0.3 else (rng.choice(sizes), start + timedelta(minutes=rng.randrange(10**7)))
        for name in rng.sample(names, rng.randint(1, len(names)))
    }


def page_of(body):
    return Page(Link(HERE), HERE, body)


@pytest.mark.parametrize("form", FORMS)
def test_both_readers_give_the_same_rows(form, monkeypatch):
    monkeypatch.setattr(stock, "_PIECE", 200)
    rng = random.Random(1)
    for _ in range(200):
        page = page_of(form(random_tree(rng)).encode())
        assert stock.read_stock(page, HERE) == read_html(page, HERE), page.text


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_page_is_left_to_the_general_reader_or_read_as_that_would(form):
    rng, taken = random.Random(2), 0
    for seed in range(10):
        for mutant in mutations(form(random_tree(rng)).encode(), seed, count=150):
            if found := stock.read_stock(page_of(mutant), HERE):
                taken += 1
                assert found == read_html(page_of(mutant), HERE), mutant
    assert taken > 20


def nginx_page(*times):
    rows = "".join(f'<a href="f{number}">f{number}</a>    {time}    1\r\n' for number, time in enumerate(times))
    return page_of(render("/pub/x/", {}).replace("</pre>", f"{rows}</pre>").encode())


def test_each_way_that_a_stock_page_writes_a_date():
    page = nginx_page("02-Mar-2025 04:05", "2025-03-02 04:05", "2025-Mar-02 04:05", "2025-Mar-02 04:05:06")
    rows = stock.read_stock(page, HERE).rows
    assert rows.modified == [datetime(2025, 3, 2, 4, 5, second, tzinfo=UTC) for second in (0, 0, 0, 6)]
    assert rows.modified_slack == [60, 60, 60, 0]


@pytest.mark.parametrize("time", ["30-Feb-2025 04:05", "02-Mrz-2025 04:05", "2025-Mrz-02 04:05", "2025-13-02 04:05"])
def test_any_other_date_is_left_to_the_general_reader(time):
    assert stock.read_stock(nginx_page("02-Mar-2025 04:05", time), HERE) is None
