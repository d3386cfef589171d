import pytest

from listwatch.extract.documents.parsing import describe, parse_html
from listwatch.model.page import Link, Page


def page(body, content_type=""):
    return Page(Link(""), "", body, content_type)


@pytest.mark.parametrize(
    ("body", "content_type", "end"),
    [
        ("é".encode("utf-8-sig"), "text/html; charset=latin-1", "é"),
        ("é".encode("utf-16"), "", "é"),
        (b'<meta charset="utf-8">\x80', "text/html; charset=ISO-8859-1", "€"),
        ('<meta charset="koi8-r">я'.encode("koi8-r"), "text/html; charset=nonsense", "я"),
        ('<meta charset="Shift_JIS">あ'.encode("shift_jis"), "", "あ"),
        ('<!-- <meta charset="koi8-r"> -->é'.encode(), "", "é"),
        ('<meta charset="utf-16">é'.encode(), "", "é"),
        (b"\xff", "", "\ufffd"),
        (b"caf\xc3\xa9 \xe9", "text/html; charset=utf-8", "é \ufffd"),
        (b"<p><META", "", "META "),
        *((b"+ADw-\\x3c", f"text/html; charset={name}", "+ADw-\\x3c") for name in ("utf-7", "unicode_escape", "hex")),
    ],
)
def test_the_encoding_is_the_mark_then_the_header_then_the_meta_tag_then_utf_8(body, content_type, end):
    assert page(body, content_type).text.endswith(end)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("new_row", [b"caf\xe9", b"cut off \xc3", "Загрузить последнюю версию".encode("cp1251") * 9])
def test_a_new_row_does_not_respell_the_others_of_an_undeclared_page(encoding, new_row):
    rows = "<li>café.zip<li>größe.zip<li>".encode(encoding)
    assert page(rows + new_row).text.startswith(page(rows).text)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"<title> Back\nsoon</title>", 'a page titled "Back soon"'),
        (b"No", 'a page that starts "No"'),
        (b"", "a blank page"),
    ],
)
def test_a_page_is_described_by_its_title_or_its_start(body, words):
    assert describe(parse_html(page(body))) == words
