"""Sites whose host respells Doxygen's addresses, and modules of C++20."""

import pytest

from tests.support.crawling import Watch
from tests.support.doxygen import extract, page, row
from tests.support.server import Reply, Server

SPELLINGS = {
    "as written": lambda stem: f"{stem}.html",
    "without an ending": lambda stem: stem,
    "in lower case": str.lower,
    "as directories": lambda stem: f"{stem}/",
    "with another ending": lambda stem: f"{stem}.aspx",
}
SYMBOLS = {"class Oven", "function Oven::heat(int)", "define LIMIT in src/Kiln.h"}


def site_with(spell):
    def links(*stems, attributes='class="el"'):
        return "".join(f'<a {attributes} href="/api/{spell(stem)}">x</a>' for stem in stems)

    pages = {
        "index": page("Kiln", text=links("annotated", "files", attributes="") + '<a href="licence">Licence</a>'),
        "annotated": page("Class List", text=links("classOven")),
        "files": page("File List", text=links("src_2Kiln_8h")),
        "classOven": page("Oven Class Reference", row("void", "heat", " (int cone)"), text=links("classOven-members")),
        "src_2Kiln_8h": page(
            "src/Kiln.h File Reference", row("#define", "LIMIT", "\xa0\xa0\xa03"), section="define-members"
        ),
    }
    by_path = {f"/api/{spell(stem)}": body for stem, body in pages.items()} | {"/api/": pages["index"]}
    return lambda request: Reply(by_path[request.path]) if request.path in by_path else Reply(status=404)


@pytest.mark.parametrize("spelling", SPELLINGS)
async def test_a_site_has_the_same_symbols_however_its_links_are_spelled(database, spelling):
    answer = [site_with(SPELLINGS[spelling])]
    with Server(lambda request: answer[0](request)) as site:
        watch = Watch(database, type="doxygen", url=f"{site.url}/api/")
        await watch.crawl()
        assert ({entry.key for entry in await watch.entries()}, watch.reasons) == (SYMBOLS, "")
        assert not [target for target in site.targets if "licence" in target or "members" in target]
        for other in SPELLINGS.values():
            answer[0] = site_with(other)
            assert (await watch.crawl(), watch.reasons) == ([], "")


def test_a_list_whose_links_cannot_be_followed_is_a_problem():
    body = page("Class List", text='<a class="el" href="view?page=classOven">Oven</a>')
    assert "view?page=classOven" in extract("annotated.html", body).problems[0]


@pytest.mark.parametrize(
    ("name", "function"),
    [("module__kiln.html", "function glaze(int)"), ("namespacekiln.html", "function kiln::glaze(int)")],
)
def test_a_module_is_a_scope_in_fortran_but_not_in_cxx(name, function):
    entries = extract(name, page("kiln Module Reference", row("int", "glaze", " (int coats)"))).entries
    assert {entry.key for entry in entries} == {"module kiln", function}
