import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.detection import keys_for_page
from listwatch.model.page import Link, Page
from tests.support.download_pages import link, read, sha256


def names_in(markup):
    return set(read(link("known.zip") + markup)) - {"known.zip"}


@pytest.mark.parametrize(
    ("href", "name"),
    [
        ("tool-1.0.tar.gz", "tool-1.0.tar.gz"),
        ("  tool%201.0.ZIP#top ", "tool 1.0.ZIP"),
        ("//cdn.example.org/Tool.AppImage?utm_source=site", "Tool.AppImage"),
        ("ftp://ftp.example.org/pub/tool.tar.Z", "tool.tar.Z"),
        ("/dyn/closer.lua/tool/tool.tgz?action=download", "tool.tgz"),
        ("/dyn/closer.cgi?path=/tool/1.0/tool.tgz", "tool.tgz"),
        ("/get.php?lang=en&file=%2Fa%2Ftool.msi&r=1", "tool.msi"),
        ("/get.cgi?tool.msi", "tool.msi"),
        ("/projects/tool/files/1.0/tool.7z/download?use_mirror=a", "tool.7z"),
        ("/projects/tool/files/1.0/tool.mod/download", "tool.mod"),
        ("/get/tool-7.2.tar.bz2/from/a/mirror", "tool-7.2.tar.bz2"),
        ("/tool.jar;jsessionid=12AB", "tool.jar"),
        ("/tool.7z.001", "tool.7z.001"),
        ("/tool.pkg.tar.zst.sig", "tool.pkg.tar.zst.sig"),
        ("/tool-6.1.tar.sign", "tool-6.1.tar.sign"),
        ("/tool-6.1.asc", "tool-6.1.asc"),
        ("/tool.iso.torrent", "tool.iso.torrent"),
        ("/SHASUMS256.txt.asc", "SHASUMS256.txt.asc"),
        ("/hashes.txt", "hashes.txt"),
        ("/b2sums.txt", "b2sums.txt"),
        ("/tool-1.2-checksums", "tool-1.2-checksums"),
        ("/CHECKSUMS", "CHECKSUMS"),
        ("/projects/tool/downloads/7421/tool.exe/", "tool.exe"),
        ("/SHA256SUMS.gpg", "SHA256SUMS.gpg"),
        ("/tool-3.7.1.min.js", "tool-3.7.1.min.js"),
        ("/tool-2.1.mlappinstall", "tool-2.1.mlappinstall"),
        ("/Tool3-latest-Linux-x86_64.sh", "Tool3-latest-Linux-x86_64.sh"),
        ("/tool.min.js", "tool.min.js"),
        ("/tool-1.2.x86_64", "tool-1.2.x86_64"),
        ("/tool-1.2.iso.mirrorlist", "tool-1.2.iso"),
        ("/install.sh", "install.sh"),
        ("/v1/tool-linux-amd64", "tool-linux-amd64"),
        ("/v1/bin/linux/arm64/toolctl", "toolctl"),
        ("/acme/tool/releases/download/v1/tool", "tool"),
        ("/acme/tool/blob/main/tool.zip?raw=true", "tool.zip"),
    ],
)
def test_an_address_names_a_file(href, name):
    assert names_in(f'<a href="{href}">Get it</a>') == {name}


@pytest.mark.parametrize(
    "href",
    [
        *("https://example.zip", "https://example.sh/", "mailto:a@example.zip", "magnet:?dn=tool.iso", "#tool.zip"),
        *("/docs/1.2.x", "/releases/tool-1.2.Final", "/tool-1.2.rc1", "/tool-1.2", "/tool-1.2.html", "/tool-1.2.pdf"),
        *("/acme/chart.js", "/acme/tool/blob/main/tool.zip", "/acme/tool/releases/tag/v1.0.bin", "/wiki/Tar.gz"),
        *("https://github.com/acme/tool.wasm", "/wheels/tool-1.0.whl/", "/?utm_source=acme.run"),
        *("/hash-1.2", "/release-checksums#v1.2", "/security/checksums"),
        *("/search?q=tool.jar", "/keys/alice.asc", "/licenses/LICENSE-2.0", "/docs/setup-linux-x64", "/logo.png"),
        *("/projects/tool/files/latest/download", "/tool-{{version}}.zip", "/files/1.9.0/", "/abs/paper-10.1000.org"),
    ],
)
def test_an_address_names_no_file(href):
    assert names_in(f'<a href="{href}">Look</a>') == set()


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ('<a href="/get.php?id=7">tool.zip</a>', {"tool.zip"}),
        ('<a href="/download/5.0/tarball/">Tool-5.0.tar.gz</a>', {"Tool-5.0.tar.gz"}),
        ('<a href="/notes.html">tool.zip</a>', set()),
        ('<a href="/blob/7" download="tool.zip">Get</a>', {"tool.zip"}),
        ('<a href="/rules.yaml" download>Get</a>', {"rules.yaml"}),
        ('<a href="/tool">Get</a> <a href="/tool.sig">sig</a>', {"tool", "tool.sig"}),
        ('<select><option value="/a/tool.deb">Debian<option value="en">English</select>', {"tool.deb"}),
        ("<button onclick=\"location.href='/tool.dmg'\">Get</button>", {"tool.dmg"}),
        ('<a href="#" data-url="/tool.dmg">Get</a>', {"tool.dmg"}),
        ('<map><area href="/tool.exe"></map>', {"tool.exe"}),
        ('<!-- <a href="old.zip">old</a> --><script>"<a href=b.zip>"</script><img src="c.zip"> d.zip', set()),
    ],
)
def test_what_else_offers_a_file(markup, names):
    assert names_in(markup) == names


def test_a_page_without_downloads_is_refused():
    with pytest.raises(NotRecognised, match='titled "Downloads", which links to no download'):
        read('<a href="/status.html">Back soon</a>')


@pytest.mark.parametrize(("name", "source_type"), [("download.html", "links"), ("index.html", "doxygen")])
def test_the_download_page_of_a_site_that_doxygen_wrote_is_detected(name, source_type):
    url = f"https://example.org/{name}"
    body = f'<html><meta name="generator" content="Doxygen 1.9.1"><body>{link("tool.zip")}</body></html>'
    assert keys_for_page(Page(Link(url), url, body.encode(), "text/html"))["type"] == source_type


def test_a_name_at_several_addresses_is_one_entry_whatever_their_order():
    urls = ["ftp://a.example.org/t.zip", "https://c.example.org/t.zip", "https://b.example.org/t.zip?token=1"]
    for order in (urls, urls[::-1]):
        [entry] = read("".join(f'<a href="{url}">mirror</a>' for url in order) + f" sha256 {sha256('t')}").values()
        assert (entry.url, entry.attrs["other_urls"], entry.sha256) == (urls[2], [urls[1], urls[0]], sha256("t"))


def test_files_of_one_name_with_different_digests_are_told_apart_by_their_folders():
    rows = [f"<li>{link('linux/x64/t.zip')} {sha256('a')}", f"<li>{link('mac/x64/t.zip')} {sha256('b')}"]
    entries = read(f"<ul>{''.join(rows)}<li>{link('old/t.zip')}</ul>")
    assert {key: (it.name, it.sha256) for key, it in entries.items()} == {
        "linux/x64/t.zip": ("t.zip", sha256("a")),
        "mac/x64/t.zip": ("t.zip", sha256("b")),
        "old/t.zip": ("t.zip", None),
    }


def test_a_block_of_checksums_may_name_the_folders():
    entries = read(f"{link('x86/t.exe')} {link('x64/t.exe')}<pre>{sha256('a')}  x64/t.exe\n{sha256('b')}  x86/t.exe")
    assert {key: it.sha256 for key, it in entries.items()} == {"x64/t.exe": sha256("a"), "x86/t.exe": sha256("b")}


def test_a_digest_that_only_one_of_two_builds_shows_comes_with_that_builds_address():
    [entry] = read(f"<p>{link('latest/t.zip')}<p>{link('mac/t.zip')} {sha256('a')}").values()
    assert (entry.key, entry.url, entry.sha256) == ("t.zip", "https://example.org/files/mac/t.zip", sha256("a"))
