"""Which pages of a Doxygen site are fetched."""

from contextlib import suppress

import pytest

from listwatch.errors import NotRecognised
from tests.support.doxygen import ROOT, extract, page
from tests.support.fuzz import mutations

MENU = """/* licence */
var menudata={children:[{text:"Main [Page",url:"index.html"},{text:"Blog",url:"blog.html"},
{text:"Classes",url:"annotated.html",children:[{text:"a",url:"functions.html#index_a"}]}]}"""
TREE = 'var NAVTREE =\n[ [ "Kiln", "index.html", [ [ "Topics", "topics.html", "topics" ] ] ] ];\nfunction f() { }'


def targets(name, body, role=""):
    links = extract(name, body, role).links
    assert all(link.if_missing == "skip" and link.scope == ("", "") for link in links)
    return {link.url.removeprefix(ROOT) for link in links}


def linking(*hrefs, attributes='class="el"', **options):
    return page("Kiln", text="".join(f'<a {attributes} href="{href}">x</a>' for href in hrefs), **options)


def test_only_pages_that_can_hold_or_lead_to_symbols_are_followed():
    wanted = {"classA.html", "class_data_source.html", "functions_8h.html", "namespacea__source.html", "guide.html"}
    spared = ["a_8h_source.html#l1", "classA-members.html", "functions_func_b.html", "globals.html", "search/a.html"]
    spared += ["a.png", "../other/classB.html", "https://example.com/api/classC.html", "mailto:a@example.org"]
    assert targets("files.html", linking(*wanted, *spared)) == wanted | {"index.html"}


def test_a_link_that_an_author_typed_is_followed_only_to_a_page_with_a_generated_name():
    body = linking("licence.html", "structure.html", "annotated.html", "group__io.html", attributes="")
    assert targets("index.html", body) == {"annotated.html", "group__io.html"}


def test_a_front_page_that_doxygen_did_not_write_must_lead_to_its_lists():
    body = '<html><body><h1>Kiln</h1><a href="classes.html">Classes</a><a href="files.html">Files</a></body></html>'
    assert targets("index.html", body) >= {"classes.html", "files.html"}
    assert extract("index.html", body).entries == []
    for name, other in (("classA.html", body), ("index.html", body[:-20]), ("index.html", body.replace("files", "x"))):
        with pytest.raises(NotRecognised):
            extract(name, other)


def test_a_page_in_a_subdirectory_finds_the_top_of_its_site():
    body = linking("../../d0/d1f/classB.html", head='<script src="../../menudata.js"></script>')
    assert targets("d3/d4a/guide.html", body) == {"d0/d1f/classB.html", "index.html", "menudata.js"}


def test_the_crawler_page_and_old_frames_lead_on():
    assert targets("doxygen_crawl.html", linking("structclay.html", attributes="")) == {"structclay.html", "index.html"}
    frames = '<html><frameset><frame src="tree.html" name="treefrm"><frame src="main.html"></frameset></html>'
    assert targets("index.html", frames) == {"tree.html", "main.html"}


def test_the_lists_are_guessed_only_when_the_main_page_has_no_menu():
    assert {"annotated.html", "files.html", "namespaces.html"} < targets("", page("Kiln"))
    scripts = '<script src="navtreedata.js"></script><script src="navtree.js"></script>'
    assert targets("", page("Kiln", head=scripts)) == {"navtreedata.js"}


def test_the_menu_and_the_tree_lead_to_the_lists():
    assert targets("menudata.js", MENU, "script") == {"index.html", "annotated.html"}
    assert targets("navtree.js", TREE, "script") == {"index.html", "topics.html"}


@pytest.mark.parametrize("body", [MENU[:-1], MENU[:70], "", "<html><body>Back soon</body></html>"])
def test_a_menu_that_is_cut_or_replaced_is_refused(body):
    with pytest.raises(NotRecognised):
        extract("menudata.js", body, "script")


def test_damaged_menus_are_read_or_refused():
    read = 0
    for body in mutations(MENU.encode(), 2, 200):
        with suppress(NotRecognised):
            read += bool(extract("menudata.js", body, "script").links)
    assert read
