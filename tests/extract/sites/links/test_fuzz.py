"""Damaged pages are read or refused, and pages of random layout give no file another's digest."""

import os
import random
from contextlib import suppress

import pytest

from listwatch.errors import PageError
from tests.support.download_pages import extract, html, link, read, sha256
from tests.support.fuzz import mutations

FACTOR = float(os.environ.get("LISTWATCH_FUZZ_FACTOR") or 1)
PAGE = html(
    '<base href="/dl/"><h2>2.0</h2><table><tr><th>File<th colspan="2">Size (KB)<th>SHA-256</tr>'
    f'<tr><td rowspan="2">{link("a-2.0.tar.gz")}<td>12<td>{link("a-2.0.tar.gz.asc", "sig")}<td>{sha256("a")}</table>'
    f'<ul><li><a href="ftp://example.org/1.0/b.zip#sha256={sha256("b")}">b</a> (1,234 bytes)'
    f'<li><a href="/get.php?file=%2F2.0%2Fb.zip" title="{sha256("c")}">b</a> 1.5 MB</ul>'
    f'<dl><dt><a href="/get?id=1" download="c.msi">c</a><dd>MD5: {"1" * 32}</dl>'
    f'<pre>{sha256("d")}  x/d.deb\n</pre><option value="/x/d.deb"><a href="?page=2" rel="next">Next</a>'
).encode()
#: Each is the markup around a list, and that of one file in it.
LAYOUTS = [
    ("<table>{}</table>", "<tr><td>{link}<td>{digest}"),
    ("<table>{}</table>", "<tr><td>{digest}<td>{link}"),
    ("<table>{}</table>", "<tr><td>{link}<tr><td>{digest}"),
    ("<ul>{}</ul>", "<li>{link}<br>{digest}"),
    ("<dl>{}</dl>", "<dt>{link}<dd>{digest}"),
    ("<div>{}</div>", "<div><p>{digest}</p><p>{link}</p></div>"),
    ("<div>{}</div>", "<p>{link}</p><p>{digest}</p>"),
    ("<div>{}</div>", "{link} {digest}<br>"),
    ("<div>{}</div>", "<h3>{link}</h3>{digest}"),
]


def test_a_damaged_page_is_read_or_refused():
    taken = 0
    for body in mutations(PAGE, seed=1, count=400):
        with suppress(PageError):
            entries = extract(body).entries
            assert entries
            assert len({entry.key for entry in entries}) == len(entries)
            assert all(entry.name and entry.url for entry in entries)
            taken += 1
    assert taken


@pytest.mark.parametrize("seed", range(max(1, round(3 * FACTOR))))
def test_no_file_gets_anothers_digest(seed):
    rng, given = random.Random(seed), 0
    for _ in range(40):
        lists = []
        for section in range(rng.randint(1, 3)):
            around, row = rng.choice(LAYOUTS)
            rows = []
            for name in (f"t-{section}.{number}.zip" for number in range(rng.randint(1, 5))):
                shown = rng.choice([link(name), link(name, "Get"), link(name) + link(f"{name}.asc", "sig"), name])
                rows.append(row.format(link=shown, digest=rng.choice(["", sha256(name), f"SHA256: {sha256(name)}"])))
            lists.append(rng.choice(["", "<h2>More</h2>"]) + around.format("".join(rows)))
        digests = {key: it.sha256 for key, it in read(f"<p>{link('z.zip')}</p>" + "".join(lists)).items() if it.sha256}
        assert digests == {name: sha256(name) for name in digests}, "".join(lists)
        given += len(digests)
    assert given
