import re
from datetime import UTC, datetime

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.extract.sites.directory.index import is_name
from listwatch.model.page import Link, Page
from tests.support.autoindex import render
from tests.support.fuzz import mutations
from tests.support.index_styles import STYLES

ROOT = "http://example.org/pub/"
HERE = Link(ROOT + "x/", section="x", path="x")
MODIFIED = datetime(2024, 5, 10, 17, 21, 11, tzinfo=UTC)
TREE = {"a.txt": 1, "b.txt": 2, "sub": {}}
INDEX = render("/pub/x/", TREE)

extractor = DirectoryExtractor(DirectoryExtractor.Options(url=ROOT))


def extract(body, link=HERE, url=None, content_type=""):
    body = body if isinstance(body, bytes) else body.encode()
    return extractor.extract(Page(link, url or link.url, body, content_type))


def paths(found):
    return [entry.path for entry in found.entries]


def page(title, body):
    return f"<html><head><title>{title}</title></head><body>{body}</body></html>"


def with_row(row, index=INDEX):
    return index.replace("</pre>", f"{row}\n</pre>")


@pytest.mark.parametrize("name", STYLES)
def test_each_style_gives_the_same_entries_at_its_own_precision(name):
    style = STYLES[name]
    found = extract(style.page)
    directory, file = sorted(found.entries, key=lambda entry: entry.kind)
    assert (directory.kind, directory.key, directory.size) == ("dir", "x/sub dir", None)
    assert (file.kind, file.key, file.host) == ("file", "x/a+b.tar.gz", "example.org")
    assert [(link.url, link.scope, link.path) for link in found.links] == [
        (ROOT + "x/sub%20dir/", ("", "x/sub dir"), "x/sub dir")
    ]
    assert (file.size, file.size_slack) == ((None, 0) if style.size_slack is None else (1536, style.size_slack))
    if style.modified_slack is None:
        assert file.modified is None
    else:
        assert file.modified_slack == style.modified_slack
        assert 0 <= (MODIFIED - file.modified).total_seconds() < max(style.modified_slack, 1)


@pytest.mark.parametrize("name", STYLES)
def test_each_style_is_recognised_when_empty(name):
    assert extract(STYLES[name].empty).entries == []


@pytest.mark.parametrize("name", STYLES)
def test_a_page_cut_anywhere_is_refused_or_read_in_full(name):
    body = STYLES[name].page
    whole = extract(body).entries
    for end in range(0, len(body), 3):
        try:
            entries = extract(body[:end]).entries
        except NotRecognised:
            continue
        assert entries == whole, body[:end]


@pytest.mark.parametrize("name", STYLES)
def test_damage_raises_only_not_recognised(name):
    for mutant in mutations(STYLES[name].page.encode(), seed=3, count=60):
        DirectoryExtractor.options_for_page(Page(Link(""), "", mutant))
        try:
            found = extract(mutant)
        except NotRecognised:
            continue
        # A lister may keep its directories under another prefix, and a page may list a whole tree.
        assert all(it.url.startswith("http://example.org/" if "lister" in it.data else HERE.url) for it in found.links)
        for entry in found.entries:
            first, *names = entry.path.split("/")
            assert (first, names[-1]) == ("x", entry.name)
            assert all(map(is_name, names))
            assert entry.key.encode()


OTHER_PAGES = {
    "blank": " \n",
    "text": "Service Unavailable",
    "empty document": page("", ""),
    "empty pre": page("", "<pre></pre>"),
    "maintenance": page("Maintenance", '<h1>Back soon</h1><a href="status.html">Status</a>'),
    "maintenance, named links": page("Maintenance", '<a href="../">..</a><ul><li><a href="status">status</a></ul>'),
    "maintenance in the theme": page("Index of /pub/x/", "<h1>Index of /pub/x/</h1><p>Down for maintenance</p>"),
    "notice in the theme": page("Index of /pub/x/", '<p>See <a href="news.txt">news.txt</a></p>'),
    "notice over an empty list": page("Index of /pub/x/", "<h2>Wartungsarbeiten</h2><ul></ul>"),
    "notice in the list": with_row("Wartungsarbeiten", render("/pub/x/", {})),
    "error under an empty list": render("/pub/x/", {}).replace("<hr></body>", "Error: storage offline</body>"),
    "login": page("Sign in", '<form><input type="password"></form><a href="reset">reset</a>'),
    "challenge": page("Just a moment...", '<script src="/c.js"></script><noscript>Enable JavaScript</noscript>'),
    "ordinary": page("Docs", '<ul><li><a href="intro/">intro</a><li><a href="faq.html">faq.html</a></ul>'),
    "blog": page("Blog", '<ul><li><a href="hello/">Hello, world</a> 2024-01-02<li><a href="b/">b</a> 2024-01-03</ul>'),
    "manual": page("Manual", '<p><a href="//other.example.org/tool">tool</a> &lt;dir&gt;</p>'),
    "article": page("News", '<p><a href="a.zip">a.zip</a> (1 MB)</p>' + "<p>Some words.</p>" * 20),
    "glossary": page("Index of terms", '<ul><li><a href="a">a</a><li><a href="b">b</a></ul>'),
    "filled by a script": page("Index of /pub/x/", '<table><th>Name<th>Size</table><script src="l.js"></script>'),
    "no links": re.sub(r'<a href="[^.][^"]*">(.*?)</a>', r"\1", INDEX),
    "a plain row without a link": page("Index of /pub/x/", '<ul><li><a href="a">a</a><li>b</ul>'),
    "a sized row without a link": page(
        "Index of /pub/x/", '<table><tr><td><a href="a">a</a><td>1<tr><td>b<td>2</table>'
    ),
    "cut, then closed": INDEX.partition('<a href="b.txt">')[0] + "</body></html>",
    "an open comment": INDEX.replace('<a href="b.txt">', "<!--"),
    "fewer rows than counted": INDEX.replace("<hr>", '<div id="summary">1 directory 9 files</div>', 1),
    "continued elsewhere": INDEX.replace("</body>", '<a href="http://other.example.org/?page=2">Next</a></body>'),
    "the parent": render("/pub/", TREE),
    "a namesake": render("/pub/y/x/", TREE),
    "another's absolute links": STYLES["iis"].page.replace("/pub/x/", "/pub/y/"),
    "json error": '{"error": "busy"}',
    "json of something else": '[{"name": "a", "type": "user"}]',
    "json naming a parent": '[{"name": "..", "type": "directory"}]',
    "json null": "null",
}


@pytest.mark.parametrize("name", OTHER_PAGES)
def test_any_other_page_is_refused_and_never_an_empty_or_partial_listing(name):
    with pytest.raises(NotRecognised):
        extract(OTHER_PAGES[name])


@pytest.mark.parametrize(
    "link", ["b.txt", "<a href>b.txt</a>", '<a href="get.php?id=7">b.txt</a>', '<a href="javascript:get(7)">b.txt</a>']
)
def test_a_row_that_cannot_be_read_is_reported_beside_the_others(link):
    found = extract(INDEX.replace('<a href="b.txt">b.txt</a>', link))
    assert paths(found) == ["x/a.txt", "x/sub"]
    [problem] = found.problems
    assert 'a row links to no file of this directory: "b.txt' in problem


def test_the_refusal_says_what_came_instead():
    with pytest.raises(NotRecognised, match='got a page titled "Sign in"'):
        extract(OTHER_PAGES["login"])


def test_caddy_says_null_for_an_empty_directory():
    assert extract("null\n", content_type="application/json; charset=utf-8").entries == []


@pytest.mark.parametrize("name", ["maintenance", "Index of y - z?", "données", "a  b", "100%25", "x&amp;y"])
def test_a_directory_may_have_any_name(name):
    [link] = extract(render("/pub/x/", {name: {}})).links
    for content_type in ("text/html", "text/html; charset=iso-8859-1"):
        assert extract(render(f"/pub/x/{name}/", {}), link, content_type=content_type).entries == []


def test_names_come_from_the_link_and_are_decoded_once():
    names = ["a:b", "50%20", "#1?", "c++", "next", "up", " ", "é" * 60, "old 2020-01-02 03:04 9K"]
    found = extract(render("/pub/x/", dict.fromkeys(names, 7)))
    assert [(entry.name, entry.size) for entry in found.entries] == [(name, 7) for name in sorted(names)]
    assert found.links == []


def test_a_plain_list_is_read_whole_and_a_menu_beside_it_is_not():
    menu = '<ul><li><a href="about.html">About</a><li><a href="faq">faq</a><li><a href="help">Help</a></ul>'
    files = '<ul><li><a href="a">First</a><li><i>description</i><a href="b">b</a><li><a href="c">c</a></ul>'
    assert paths(extract(page("Index of /pub/x/", menu + files))) == ["x/a", "x/b", "x/c"]


def test_a_name_that_the_server_did_not_escape_is_read():
    found = extract(page("Index of /pub/x/", '<ul><li><a href="a:b">a:b</a><li><a href="/pub/x/c#d/">c#d/</a></ul>'))
    assert [entry.url for entry in found.entries] == [ROOT + "x/a%3Ab", ROOT + "x/c%23d/"]


def test_bytes_that_are_not_utf8_go_back_to_the_server_unchanged():
    found = extract(b'[{"name": "caf\xe9", "type": "directory"}, {"name": "caf\xe8", "type": "directory"}]')
    assert paths(found) == ["x/caf\\xe9", "x/caf\\xe8"]
    assert extract(b"<title>Index of /pub/x/caf\xe9/</title><ul></ul></html>", found.links[0]).entries == []
    assert found.links[0].url == ROOT + "x/caf%E9/"


@pytest.mark.parametrize("href", ["/etc/", "../y/", "http://other.example.org/y/"])
def test_a_row_that_leads_out_of_the_directory_is_left_out(href):
    label = href.rstrip("/").rpartition("/")[2]
    assert extract(with_row(f'<a href="{href}">{label}</a>  01-Jan-2024 00:00  -')) == extract(INDEX)


@pytest.mark.parametrize("url", ["http://other.example.org/z.txt", "http://example.org/get?f=z.txt"])
def test_a_file_may_be_served_from_elsewhere(url):
    entry = extract(with_row(f'<a href="{url}">z.txt</a>  01-Jan-2024 00:00  7')).entries[-1]
    assert (entry.key, entry.size, entry.url, entry.host) == ("x/z.txt", 7, url, url.split("/")[2])


def test_a_missing_column_is_unknown_and_not_taken_from_a_neighbour():
    found = extract(with_row('<a href="c">c</a>\n<a href="d">d</a>  01-Jan-2024 00:00\n<a href="e">e</a>    0'))
    assert [(entry.size, bool(entry.modified)) for entry in found.entries[3:]] == [
        (None, False),
        (None, True),
        (0, False),
    ]


def test_a_date_in_an_unknown_order_is_kept_as_text():
    file = extract(STYLES["iis"].page).entries[1]
    assert (file.modified, file.attrs) == (None, {"modified_text": "5/10/2024 5:21 PM"})


def test_base_is_taken_from_the_document_and_not_from_a_comment():
    assert extract('<!-- <base href="/y/"> -->' + INDEX) == extract(INDEX)
    moved = INDEX.replace('href="', 'href="x/').replace("</body>", '<base href="/pub/"></body>')
    assert extract(moved) == extract(INDEX)


@pytest.mark.parametrize("reached", [ROOT, ROOT[:-1], ROOT + "index.html", ROOT + "?C=M", "https://example.org/new/"])
def test_the_start_may_lack_its_slash_or_redirect(reached):
    found = extract(render("/pub/", TREE), Link(ROOT[:-1]), reached)
    assert paths(found) == ["a.txt", "b.txt", "sub"]
    assert found.links[0].url == (reached if "new" in reached else ROOT) + "sub/"


def test_a_subdirectory_may_redirect_only_to_itself():
    assert paths(extract("[]", url="https://www.example.org/pub/x/")) == []
    for elsewhere in (ROOT, ROOT + "y/", ROOT + "y/x/"):
        with pytest.raises(NotRecognised, match="redirects"):
            extract("[]", url=elsewhere)


@pytest.mark.parametrize("prefix", ["/", "/srv/files/"])
def test_a_proxy_may_change_the_start_of_the_path(prefix):
    [link] = extract(render(prefix, {"x": {}}), Link(ROOT)).links
    found = extract(STYLES["iis"].page.replace("/pub/", prefix), link)
    assert [entry.url for entry in found.entries] == [ROOT + "x/sub%20dir/", ROOT + "x/a+b.tar.gz"]
    with pytest.raises(NotRecognised, match="another directory"):
        extract(render(prefix, {"x": {}}), link)


@pytest.mark.parametrize("href", ["?page=2", "page2.html", "page/2/"])
def test_a_next_page_continues_the_scope(href):
    first = extract(INDEX.replace("</body>", f'<a href="{href}">Next »</a></body>'))
    following = first.links[-1]
    assert (following.url, following.scope) == (HERE.url + href, HERE.scope)
    second = render("/pub/x/", {"c.txt": 3}).replace('"c.txt"', '"/pub/x/c.txt"')
    assert paths(first) + paths(extract(second, following)) == ["x/a.txt", "x/b.txt", "x/sub", "x/c.txt"]


def test_the_signature_repeats_in_a_loop_but_not_in_a_chain():
    [link] = extract(INDEX).links
    assert extract(render("/pub/x/sub/", TREE), link).signature == extract(INDEX).signature != ""
    assert extract(render("/pub/x/", TREE | {"a.txt": 9})).signature != extract(INDEX).signature
    assert extract(render("/pub/x/", {"x": {}})).signature == ""


def test_deep_nesting_does_not_exhaust_the_stack():
    assert extract(INDEX.replace("<pre>", "<div>" * 3000 + "<pre>")) == extract(INDEX)


def test_the_type_is_detected_from_an_index_alone():
    def options(body):
        return DirectoryExtractor.options_for_page(Page(Link(HERE.url), HERE.url, body.encode()))

    assert options(INDEX) == {"url": HERE.url}
    assert options(OTHER_PAGES["ordinary"]) is options("[]") is None


@pytest.mark.parametrize(("url", "listing"), [("", "/pub/x/"), (HERE.url, "example.org/pub/x/")])
@pytest.mark.parametrize("style", ["iis", "thttpd", "darkhttpd"])
def test_a_saved_page_is_a_listing_of_its_own(style, url, listing):
    found = DirectoryExtractor.read_saved(Page(Link(""), url, STYLES[style].page.encode("utf-16")))
    assert [entry.identity for entry in found.entries] == [(listing, "dir", "sub dir"), (listing, "file", "a+b.tar.gz")]
    assert found.links == []


@pytest.mark.parametrize(
    ("shown", "stamp", "seconds"),
    [("10-May-2024 17:21", "1715361660", 1715361660), ("5/10/2024 5:21 PM", "5/10/2024 5:21 PM", None), ("", "", None)],
)
def test_a_subdirectorys_link_is_stamped_with_the_time_in_its_row(shown, stamp, seconds):
    found = extract(with_row(f'<a href="new/">new/</a>  {shown}  -'))
    assert [(link.stamp, link.stamp_time) for link in found.links if link.path == "x/new"] == [(stamp, seconds)]
