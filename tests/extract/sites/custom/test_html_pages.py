import random
from datetime import UTC, datetime

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import parse_markup
from listwatch.extract.sites.custom.html_view import first_in_each
from listwatch.extract.sites.custom.selectors import parse_selector
from tests.support.custom import URL, extract, html, table
from tests.support.fuzz import mutations

DIGEST = "ab" * 32
FILES = {"rows": "#t tr", "fields": {"path": "td:nth-child(1)", "size": "td:nth-child(2)"}}


def cell(markup, name, rule="td:nth-child(2)"):
    """The entry and problems of a row whose second cell is `markup`."""
    found = extract(html(table(("k", markup))), rows="tr", fields={"key": "td", name: rule})
    return found.entries[0], found.problems


def test_a_row_becomes_an_entry():
    page = html(table(('<a href="d/a%20b.zip">/d/a b.zip</a>', "1.5 KB", f"sha256={DIGEST}", "2026-02-03", "x")))
    names = ("Path", "size", "SHA256", "modified", "Note")
    fields = {name: f"td:nth-child({n})" for n, name in enumerate(names, 1)} | {"url": "a @href"}
    [entry] = extract(page, rows="#t tr", kind="File", fields=fields).entries
    assert (entry.kind, entry.key, entry.path, entry.name) == ("file", "d/a b.zip", "d/a b.zip", "a b.zip")
    assert (entry.size, entry.size_slack, entry.sha256) == (1536, 103, DIGEST)
    assert (entry.modified, entry.modified_slack) == (datetime(2026, 2, 3, tzinfo=UTC), 86400)
    assert (entry.url, entry.attrs) == ("https://example.org/d/a%20b.zip", {"Note": "x"})


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<b>two</b> <i>words</i>", "two words"),
        ("<mark>ac</mark>me<wbr>-tools", "acme-tools"),
        ("one<br>two", "one two"),
        ("<p>one</p><p>two</p>", "one two"),
        ("\n a&nbsp;\t b <!-- c --><script>d()</script>", "a b"),
        ("&lt;b&gt;", "<b>"),
    ],
)
def test_text_is_read_as_a_browser_shows_it(markup, text):
    assert cell(markup, "note")[0].attrs == {"note": text}


@pytest.mark.parametrize("markup", ["", " ", "-", "&nbsp;", "&mdash;"])
def test_a_blank_cell_is_unknown_but_empties_an_attr(markup):
    for name in ("size", "sha256", "modified", "url"):
        entry, problems = cell(markup, name)
        assert (getattr(entry, name), problems) == (None, [])
    assert cell(markup, "note")[0].attrs == {"note": ""}


@pytest.mark.parametrize(
    ("name", "markup", "said"),
    [("size", "12 parsecs", "not a size"), ("sha256", "abc…", "not a sha256"), ("modified", "01/02/2026", "`format`")],
)
def test_an_unreadable_value_is_unknown_and_reported(name, markup, said):
    entry, [problem] = cell(markup, name)
    assert getattr(entry, name) is None
    assert f"`{name}` cannot be read in 1 of 1 row" in problem
    assert said in problem


@pytest.mark.parametrize(
    ("markup", "form", "size"),
    [("1.5 MB", "decimal", (1_500_000, 100_000)), ("2 KiB", "decimal", (2048, 1024)), ("3", "KB", (3072, 1024))],
)
def test_the_format_of_a_size(markup, form, size):
    entry, _ = cell(markup, "size", {"selector": "td + td", "format": form})
    assert (entry.size, entry.size_slack) == size


def test_a_regex_keeps_its_group_and_a_miss_is_reported_unless_optional():
    rule = {"selector": "td + td", "regex": r"v(\d+)"}
    assert cell("is v12 now", "version", rule)[0].attrs == {"version": "12"}
    entry, [problem] = cell("gone", "version", rule)
    assert not entry.attrs
    assert "does not match the regex" in problem
    entry, problems = cell("gone", "version", rule | {"optional": True})
    assert (entry.attrs, problems) == ({"version": ""}, [])


def test_a_field_that_matches_in_no_row_is_reported_unless_optional():
    assert "'td' matches 2 elements, but 'td.sise' matches none" in cell("1", "size", "td.sise")[1][0]
    assert "the <a> has no attribute 'herf'" in cell("<a href=x>y</a>", "url", "a @herf")[1][0]
    assert cell("1", "size", {"selector": "td.size", "optional": True})[1] == []


def test_a_missing_cell_does_not_shift_the_rows_after_it():
    found = extract(html(table(("a",), ("b", "2"), ("c", "3", "4"))), **FILES)
    assert [(entry.key, entry.size) for entry in found.entries] == [("a", None), ("b", 2), ("c", 3)]
    assert not found.problems


def test_names_from_links_are_decoded_once_and_parent_links_are_skipped():
    page = html('<a href="../">up</a><a href="a%2520%23.zip#top">a%..&gt;</a><a href="/get?id=1">b</a>')
    found = extract(page, rows="a", kind="file", fields={"path": "@href", "url": "a @href"})
    assert [entry.path for entry in found.entries] == ["a%20#.zip", "get?id=1"]
    assert found.entries[0].url == "https://example.org/a%2520%23.zip"


def test_an_attribute_without_a_value_is_blank():
    entry, problems = cell("<a href>x</a>", "url", "a @href")
    assert (entry.url, problems) == (None, [])


def test_a_row_that_two_selectors_match_is_counted_once():
    with pytest.raises(NotRecognised, match="1 of 2 rows"):
        extract(html('<p class="x"><b>a</b><p class="x">'), rows="p, .x", fields={"name": "b"})


def test_a_row_is_not_mistaken_for_its_own_cell():
    page = html("<div class=r><div>a</div><div>1</div></div><div class=r><div>b</div></div>")
    found = extract(page, rows=".r", fields={"name": "div", "note": "div:nth-child(2)"})
    assert [(entry.key, entry.attrs) for entry in found.entries] == [("a", {"note": "1"}), ("b", {})]


def test_a_child_selector_passes_over_an_inner_table():
    page = html(table(("<table><tr><td>a<td>inner</table>", "outer")))
    [entry] = extract(page, rows="#t > tbody > tr", fields={"name": "> td:nth-child(2)"}).entries
    assert entry.key == "outer"


def test_different_rows_with_one_key_are_reported_and_neither_wins():
    found = extract(html(table(("a", "1"), ("a", "2"), ("b", "3"), ("b", "3"))), **FILES)
    assert [(entry.key, entry.size) for entry in found.entries] == [("a", None), ("b", 3)]
    assert found.problems == ["different rows have the key 'a': set a `key` that tells them apart"]


@pytest.mark.parametrize(
    ("body", "rows", "said"),
    [
        ("", "#t tr", "a blank page without rows: nothing matches '#t'"),
        ("<title>Back soon</title>", "#t tr", 'titled "Back soon" without rows'),
        (html(table()), "#t tr", "matches only headers"),
        (html(table(("a", "1"))), "#t tr.file td", "'#t tr' matches 2 elements, but '#t tr.file' matches none"),
        (html(table(("a", "1"))), "table > tr", "implied <tbody>.* write 'table > tbody > tr'"),
        (html(table(("a", "1"), ("", "2"))), "#t tr", "1 of 2 rows have no `path`, first row 2"),
        (html("<p>a"), "p", "field `path` .* matches in no row"),
        ('{"error": "down"}', "#t tr", "got JSON"),
    ],
)
def test_any_other_page_is_not_recognised_and_the_message_says_why(body, rows, said):
    with pytest.raises(NotRecognised, match=said):
        extract(body, **FILES | {"rows": rows})


def test_the_empty_marker_makes_an_empty_listing_even_inside_a_row():
    assert extract(html(table(("<i>No files</i>",))), empty="td i", **FILES).entries == []
    assert len(extract(html(table(("a", "1")) + "<p hidden>No files"), empty="p", **FILES).entries) == 1


def test_a_page_cut_anywhere_is_not_recognised():
    whole = html(table(("a", "1"), ("b", "22")) + '<a href="?p=2">next</a>')
    for cut in range(whole.index("</body>")):
        with pytest.raises(NotRecognised):
            extract(whole[:cut], **FILES)


def test_a_page_without_optional_tags_is_cut_short_only_inside_a_container():
    whole = "<!doctype html><title>x</title><table id=t><tr><td>a<td>1<tr><td>b<td>22</table><p>Bye"
    assert len(extract(whole, **FILES).entries) == 2
    for cut in range(whole.index("<p>")):
        with pytest.raises(NotRecognised):
            extract(whole[:cut], **FILES)


def test_end_replaces_the_check_of_closing_tags():
    body = "<head></head><div>" + table(("a", "1"))
    assert extract(body + "<footer>", end="footer", **FILES).entries
    with pytest.raises(NotRecognised, match="`end`"):
        extract(body + "</html>", end="footer", **FILES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_file_resolves_its_links_against_the_sources_url(encoding):
    body = html('<a href="é.zip">é</a>\r\n').encode(encoding)
    [entry] = extract(body, at="", rows="a", fields={"name": "@", "url": "@href"}).entries
    assert (entry.name, entry.url) == ("é", URL.replace("list", "%C3%A9.zip"))


def random_tree(rng, depth=0):
    tags = rng.choices(["div", "span", "em"], k=rng.randint(0, 4) if depth < 4 else 0)
    between = ["", "text", "<!-- c -->"]
    return "".join(
        f'{rng.choice(between)}<{tag} class="{rng.choice("rxy")}">{random_tree(rng, depth + 1)}</{tag}>' for tag in tags
    )


@pytest.mark.parametrize(
    "css",
    [
        *("span", ".x", "em, .x", "div > span", "div em", "span + em", ".x ~ .y", "div:has(em)", ":not(.x)"),
        *(":nth-child(1)", "span:nth-child(2)", "div:nth-child(3) > :nth-child(2)", ":nth-child(2) em:nth-child(1)"),
        *(
            ":nth-child(n+2)",
            "em:nth-child(n + 1)",
            ":nth-child(2).x em",
            "em + :nth-child(3)",
            ":nth-child(2n+1)",
            ":not(:nth-child(2))",
        ),
    ],
)
def test_one_query_of_the_page_gives_what_a_query_of_each_row_gives(css):
    rng, query, compared = random.Random(css), parse_selector(css).query, 0
    for _ in range(40):
        tree = parse_markup(random_tree(rng))
        rows = tree.css(rng.choice([".r", "body > *", "div"]))
        expected = [next((n.mem_id for n in row.css(css) if n.mem_id != row.mem_id), None) for row in rows]
        if any(expected):
            compared += 1
            assert [node and node.mem_id for node in first_in_each(tree, query, [r.mem_id for r in rows])] == expected
    assert compared > 5


def test_damaged_pages_are_read_or_refused():
    row = ('<a href="a%20b.zip">a b.zip</a>', "1.5 KB", DIGEST, "3 Feb 2026 10:00 +01:00", "v1 03/02/2026")
    body = html(
        table(row, ("<a href=c>c</a>", *row[1:])) + '<a class="f" href="/x">x</a><a class="n" href="?p=2">n</a>'
    )
    fields = {"path": "a @href", "url": "a @href", "size": "td + td", "sha256": "td:nth-child(3)"}
    fields |= {
        "modified": "td:nth-child(4)",
        "day": {"selector": "td:last-child", "regex": r"\S+$", "format": "%d/%m/%Y"},
    }
    outcomes = set()
    for mutant in mutations(body.encode(), 1, 800):
        try:
            outcomes.add(bool(extract(mutant, rows="#t tr", follow=".f", next=".n", empty="i", fields=fields).problems))
        except NotRecognised:
            outcomes.add(None)
    assert outcomes == {True, False, None}


@pytest.mark.parametrize("space", [chr(code) for code in range(0x3001) if chr(code).isspace()], ids=ascii)
def test_every_kind_of_white_space_is_folded(space):
    entry, _ = cell(f"{space}one{space}{space}two", "note")
    assert entry.attrs == {"note": "one two"}
