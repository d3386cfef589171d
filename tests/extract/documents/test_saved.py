import base64
import gzip
import quopri

import pytest

from listwatch.errors import PageError
from listwatch.extract.documents.saved import load_saved

HTML = '<!DOCTYPE html>\n<html><head><meta charset="utf-8"></head>\n<body><a href="x">café</a></body></html>\n'
DOCUMENTS = {"text/html": HTML, "application/json": '{"name":\n"café"}\n', "text/plain": "[DIR] café\nb.txt 1 KB\n"}
SAVED_AS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "saved").write_bytes(data)
        return load_saved(tmp_path / "saved", **options)

    return load


def mhtml(body, encoding="binary", media_type="text/html"):
    return (
        (
            "From: <Saved by a browser>\r\nMIME-Version: 1.0\r\n"
            'Content-Type: multipart/related;\r\n\ttype="text/html";\r\n\tboundary="cut"\r\n\r\n'
            f"--cut\r\nContent-Type: {media_type}\r\nContent-Transfer-Encoding: {encoding}\r\n"
            "Content-Location: https://example.org/\r\n pub/\r\n\r\n"
        ).encode()
        + body
        + b"\r\n--cut\r\nContent-Type: text/css\r\n\r\na {}\r\n--cut--\r\n"
    )


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("media_type", DOCUMENTS)
def test_every_way_of_saving_gives_the_same_page(load, media_type, form):
    page = load(SAVED_AS[form](DOCUMENTS[media_type]))
    assert (page.body.decode(), page.content_type) == (DOCUMENTS[media_type], f"{media_type}; charset=utf-8")
    assert (page.url, page.link.url) == ("", "")


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("binary", bytes), ("base64", base64.encodebytes), ("Quoted-Printable", quopri.encodestring)],
)
def test_mhtml_gives_its_page_and_location(load, encoding, encode):
    page = load(mhtml(encode(HTML.encode()), encoding))
    assert (page.body.decode(), page.url) == (HTML, "https://example.org/pub/")


def test_a_declared_charset_is_used_unless_the_bytes_are_utf8(load):
    html = '<meta charset="koi8-r"><p>файл'
    assert load(html.encode("koi8-r")).body == load(html.encode()).body == html.encode()
    assert "файл" in load(mhtml("<p>файл".encode("cp1251"), "8bit", "text/html; charset=cp1251")).body.decode()


@pytest.mark.parametrize(
    ("mark", "url"),
    [
        ("<!-- saved from url=(0024)https://example.org/pub/ -->", "https://example.org/pub/"),
        ("<!--\n Page saved with SingleFile \n url: https://example.org/pub/ \n-->", "https://example.org/pub/"),
        ("<link href='https://example.org/pub/' rel=Canonical>", "https://example.org/pub/"),
        ("<!-- saved from url=(0014)about:internet -->", ""),
        ("<link rel=canonical href=/pub/>", ""),
    ],
)
def test_the_recorded_address_is_found(load, mark, url):
    assert load(f"<!DOCTYPE html>\n{mark}<p>x".encode()).url == url


def test_html_below_a_downloaders_comment_is_html(load):
    assert load(f"// downloaded\n\n{HTML}".encode()).content_type.startswith("text/html")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\x7fELF\x02\x01\x01" + bytes(64), "binary"),
        (b"%PDF-1.7", "PDF"),
        (gzip.compress(HTML.encode())[:-9], "gzip data is damaged"),
        (gzip.compress(b"a" * 5000), "holds over 4.0 KB"),
        (mhtml(HTML.encode())[:-80], "cut short"),
        (b'{"files": [', "JSON is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_the_cause(load, data, cause):
    with pytest.raises(PageError, match=cause):
        load(data, limit=4096)


def test_a_missing_file_or_a_directory_is_refused(tmp_path):
    with pytest.raises(PageError, match="No such file"):
        load_saved(tmp_path / "gone")
    with pytest.raises(PageError, match="is a directory"):
        load_saved(tmp_path)
