import pytest

from listwatch.errors import FetchError
from listwatch.model.page import FileHeaders
from tests.support.fetching import HTML, fetch
from tests.support.server import Reply, Server, pages

DISPOSITION = "attachment; filename*=UTF-8''caf%C3%A9.zip"
FILE = Reply(b"x" * 500, content_type="application/zip", headers={"ETag": '"a"', "Content-Disposition": DISPOSITION})
HEADERS = FileHeaders(500, '"a"', "café.zip")


def asked(site):
    return [f"{request.method} {request.target}" for request in site.requests]


@pytest.mark.parametrize("method", ["HEAD", "auto"])
async def test_a_file_is_read_by_head_through_redirects(method):
    with Server(pages({"/latest": Reply(status=302, headers={"Location": "/a.zip"}), "/a.zip": FILE})) as site:
        page = await fetch(site, "/latest", {"method": method}, max_page_size=100)
    assert (page.url, page.head, page.etag) == (site.url + "/a.zip", HEADERS, None)
    assert asked(site) == ["HEAD /latest", "HEAD /a.zip"]


@pytest.mark.parametrize("method", ["HEAD", "auto"])
@pytest.mark.parametrize("status", [403, 405, 501])
async def test_where_head_is_refused_a_get_ends_after_the_headers(method, status):
    with Server(lambda request: Reply(status=status) if request.method == "HEAD" else FILE) as site:
        page = await fetch(site, "/a.zip", {"method": method}, max_page_size=100)
    assert page.head == HEADERS
    assert asked(site) == ["HEAD /a.zip", "GET /a.zip"]


@pytest.mark.parametrize(("path", "methods"), [("/get/", ["GET"]), ("/get.html", ["GET"]), ("/get", ["HEAD", "GET"])])
async def test_auto_downloads_a_web_page(path, methods):
    with Server(lambda request: Reply(HTML)) as site:
        page = await fetch(site, path, {"method": "auto"})
    assert (page.body, page.head) == (HTML, None)
    assert [request.method for request in site.requests] == methods


async def test_auto_does_not_download_a_file_at_a_pages_address():
    with Server(lambda request: FILE) as site:
        assert (await fetch(site, "/latest/", {"method": "auto"}, max_page_size=100)).head == HEADERS


async def test_head_of_what_is_absent_fails_at_once():
    with Server(pages({})) as site, pytest.raises(FetchError, match="404"):
        await fetch(site, "/a.zip", {"method": "HEAD"})
    assert asked(site) == ["HEAD /a.zip"]
