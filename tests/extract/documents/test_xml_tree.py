import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.documents.xml_tree import parse_xml


def test_deep_nesting_is_refused_before_the_rest_is_read():
    with pytest.raises(NotRecognised, match="nested more than 256 deep"):
        parse_xml(b"<list>" + b"<a>" * 1_000_000 + b"<not xml")


def test_a_page_of_too_many_elements_is_refused():
    with pytest.raises(NotRecognised, match="has over 8,000,000 tags"):
        parse_xml(b"<list>" + b"<a/>" * 8_000_000 + b"</list>")


@pytest.mark.parametrize("form", [str, str.encode])
def test_a_long_flat_page_is_read_whole(form):
    root = parse_xml(form("<list>" + "<a><b>é</b></a>" * 30_000 + "</list>"))
    assert (root.tag, [row.findtext("b") for row in root]) == ("list", ["é"] * 30_000)
