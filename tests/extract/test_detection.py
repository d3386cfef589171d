import pytest

from listwatch.errors import NotRecognised, UsageError
from listwatch.extract.detection import keys_for_manifest, keys_for_page, keys_for_url, read_saved
from listwatch.model.page import Link, Page
from tests.support.plugins import PLUG_IN, plug_ins

URL = "https://example.org/pub/"
INDEX = """<html><head><title>Index of /pub/</title></head><body><h1>Index of /pub/</h1><hr><pre><a href="../">../</a>
<a href="a.zip">a.zip</a>      03-Feb-2026 10:00     12
</pre><hr></body></html>"""


def page(body):
    return Page(Link(URL), URL, body.encode())


def answering(method, statement):
    return f"{PLUG_IN}    @classmethod\n    def {method}(cls, subject):\n        {statement}\n"


def test_a_purl_tells_its_type_and_a_plain_url_does_not():
    assert keys_for_url(" pkg:npm/lit ")["type"] == "npm"
    assert keys_for_url("pkg:github/lit/lit")["type"] == "jsdelivr"
    assert keys_for_url(URL) is None


def test_a_page_tells_its_type():
    assert keys_for_page(page(INDEX)) == {"type": "directory", "url": URL}
    name, extraction = read_saved(page(INDEX))
    assert (name, [entry.name for entry in extraction.entries]) == ("directory", ["a.zip"])


@pytest.mark.parametrize(
    ("body", "came"), [("<title>Shop</title>", 'titled "Shop"'), ('{"a": 1}', "a JSON document"), ("\0\0\1", "binary")]
)
def test_an_unknown_page_is_described(body, came):
    with pytest.raises(NotRecognised, match=f'{came}.*"custom"'):
        keys_for_page(page(body))
    with pytest.raises(NotRecognised, match=came):
        read_saved(page(body))


def test_plug_ins_are_asked_before_directory_and_broken_ones_are_skipped(tmp_path, caplog):
    broken = {"a": "raise SystemExit", "b": answering("options_for_page", "raise KeyError")}
    with plug_ins(tmp_path, **broken, z=answering("options_for_page", "return {'url': subject.url}")):
        assert keys_for_page(page(INDEX)) == {"type": "z", "url": URL}
    assert ["'a'" in caplog.text, "'b'" in caplog.text] == [True, True]


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("requirements.txt", "requests==2.32.4\n", "pypi"),
        ("package.json", '{"dependencies": {"lit": "3"}}', "npm"),
    ],
)
def test_a_manifest_tells_its_type(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    assert keys_for_manifest(tmp_path / name) == {"type": kind, "from": str(tmp_path / name)}


def test_any_other_file_is_no_manifest(tmp_path):
    with pytest.raises(UsageError, match="is not a file"):
        keys_for_manifest(tmp_path / "photo.png")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    with pytest.raises(UsageError, match="not a manifest"):
        keys_for_manifest(tmp_path / "photo.png")
