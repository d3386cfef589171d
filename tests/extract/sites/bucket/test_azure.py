"""Azure answers a request that names no version as it did in 2009."""

import pytest

from tests.support.crawling import Watch
from tests.support.downloads.imitations import xml
from tests.support.server import Server


def hierarchical(request):
    """A container whose folder is a blob, which only later versions mark."""
    if request.query.get("comp") != "list":
        return xml("<Error><Code>InvalidQueryParameterValue</Code></Error>", 400)
    marks = request.headers.get("x-ms-version", "2009-09-19") >= "2020-10-02"
    rows = ""
    for name, kind in (("data", "directory"), ("data/a.json", "file"), ("empty", "directory")):
        mark = f"<ResourceType>{kind}</ResourceType>" if marks else ""
        rows += f"<Blob><Name>{name}</Name><Properties>{mark}<Content-Length>0</Content-Length></Properties></Blob>"
    return xml(f"<EnumerationResults><Blobs>{rows}</Blobs><NextMarker/></EnumerationResults>")


@pytest.mark.parametrize("keys", [{}, {"service": "azure"}, {"sas_token": "sv=1&sig=x"}])
async def test_a_folder_is_no_file(database, keys):
    with Server(hierarchical) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}/pub/", **keys)
        await watch.crawl()
    found = {(entry.kind, entry.key) for entry in await watch.entries()}
    assert found == {("dir", "data"), ("dir", "empty"), ("file", "data/a.json")}
