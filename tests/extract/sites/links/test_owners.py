"""In these pages {a} is a link to a.zip, and {A} that file's SHA-256. {X} is the digest of no file on the page."""

import hashlib

import pytest

from tests.support.download_pages import link, read, sha256

PARTS = {name: link(f"{name}.zip") for name in "abc"} | {name.upper(): sha256(name) for name in "abcx"}
PARTS |= {"sig": link("a.zip.asc", "sig"), "md5": "0" * 31 + "f", "hex40": "1" * 39 + "f", "hex128": "ab" * 64}
PARTS |= {"groups": " ".join(sha256("a").upper()[n : n + 8] for n in range(0, 64, 8))}
PARTS |= {"broken": sha256("a")[:32] + "<wbr>" + sha256("a")[32:], "start": sha256("a")[:8]}
PARTS |= {"tgz": link("a.tar.gz", "US"), "spaced": link("a tool 1.0.dmg", "Mac")}

GIVEN = {
    "rows": ("<table><tr><td>{a}<td>{sig}<td>{A}<tr><td>{b}<td><td>{B}<tr><td>{c}<td><td></table>", "ab"),
    "digest first in rows": ("<table><tr><td>{A}<td>{a}<tr><td><td>{b}<tr><td>{C}<td>{c}</table>", "ac"),
    "a row below": ("<table><tr><td>{a}<tr><td>SHA256: {A}<tr><td>{b}<tr><td>SHA256: {B}</table>", "ab"),
    "two to a row": ("<table><tr><td>{a}<td>{A}<td>{b}<td>{B}<td>{c}</table>", "ab"),
    "a link to notes in the row": ("<table><tr><td>{a}<td><a href=n.html>Notes</a><td>{A}<tr><td>{b}</table>", "a"),
    "items": ("<ul><li>{a} {sig} <span class=sha256>{A}</span><li>{b}<br>sha256: {B}<li>{c}</ul>", "ab"),
    "nested items": ("<ul><li>{a}<ul><li>MD5: {md5}<li>SHA256: {A}</ul><li>{b}</ul>", "a"),
    "items in turn": ("<ul><li>{a}<li>SHA256: {A}<li>{b}<li>SHA256: {B}</ul>", "ab"),
    "lines": ("{a}<br>{A}<br>{b}<br>{B}<br>", "ab"),
    "lines with the digest first": ("{A}<br>{a}<br>{B}<br>{b}", "ab"),
    "lines, the last files without": ("{a}<br>{A}<br>{b}<br>{c}", "a"),
    "paragraphs and blocks": ("<p>{a}</p><pre>SIZE: 5\nSHA1: {hex40}\nSHA256: {A}</pre><p>{b}</p><pre>{B}</pre>", "ab"),
    "definitions": ("<dl><dt>{a}<dd>SHA-256: {A}<dt>{b}<dd>SHA-256: {B}<dt>{c}</dl>", "ab"),
    "cards": ("<div><h3>Linux</h3><p>{a}<p>SHA256<p>{A}</div><div><h3>Mac</h3><p>{b}</div>", "a"),
    "sections": ("<h2>2.0</h2>{a}<p>Checksum: {A}<h2>1.1</h2>{b}<h2>1.0</h2>{c}<p>Checksum: {C}", "ac"),
    "a section on checksums": ("<h2>Get</h2>{a}<h2>Verify</h2><p>The SHA-256 of the file is <code>{A}</code>.", "a"),
    "a block of checksums": ("{a} {b} {c}<h2>Sums</h2><pre>{B}  b.zip\n{X}  x.zip\n{A} *./out/a.zip</pre>", "ab"),
    "a tagged block": ("{a} {b}<pre>SHA256 (b.zip) = {B}\nMD5 (a.zip) = {md5}\nSHA2-256(a.zip)= {A}</pre>", "ab"),
    "a block of names above digests": ("{a} {b}<pre>a.zip\n  SHA256: {A}\nb.zip\n  SHA256: {B}</pre>", "ab"),
    "a block run into one line": ("{a} {b}<p>{A} a.zip\n{B} b.zip</p>", "ab"),
    "a table of checksums": ("{a} {b}<table><tr><th>File<th>SHA256<tr><td>b.zip<td>{B}</table>", "b"),
    "a table for each file": (
        "<table><tr><td>{a}<tr><th>SHA256<td>{A}<tr><th>BLAKE2b-256<td>{X}</table><table><tr><td>{b}</table>",
        "a",
    ),
    "a column of another algorithm": (
        "<table><tr><th>File<th>SHA3-256<th>SHA-256<tr><td>{a}<td>{X}<td>{A}</table>",
        "a",
    ),
    "columns under a tall cell": (
        "<table><tr><th>Version<th>File<th>SHA-256<th>BLAKE3<tr><td rowspan=2>1<td>{a}<td>{A}<td>{X}"
        "<tr><td>{b}<td>{B}<td>{X}</table>",
        "ab",
    ),
    "a label after the digest": ("<p>{a} {A} (SHA-256)<p>{b} {X} (SHA3-256)", "a"),
    "a fragment": ('<a href="a.zip#sha256={A}" data-core-metadata="sha256={X}">a</a> {b}', "a"),
    "attributes": ('<a href="a.zip" data-sha256="{A}">a</a> <a href="b.zip" title="SHA256: {B}">b</a> {c}', "ab"),
    "a button": ('<p>{a} <button data-clipboard-text="{A}">Copy</button><p>{b} <input value="{B}">', "ab"),
    "the text of a link": ('<p>{a} <a href="a.zip.sha256">{A}</a><p>{b}', "a"),
    "within the link": ('<a href="a.zip"><div>Linux</div><div>SHA256: {A}</div></a><a href="b.zip">b</a>', "a"),
    "a key beside it": ("<p>{a} (<a href=keys.html>PGP key</a>) SHA256: {A}", "a"),
    "a heading for each file": ("{a} {b}<h3>Hashes for a.zip</h3><p>{A}</p><h3>Hashes for b.zip</h3><p>{B}</p>", "ab"),
    "names in a section on checksums": ("{a} {b}<h2>Checksums</h2><p>a.zip<p>{A}<p>b.zip<p>{B}", "ab"),
    "a card that repeats its platform": ("<div><h3>Windows</h3><p>{a}<p>Windows SHA-256: {A} content_copy</div>", "a"),
    "a signature after the digest": ("<div><p>{a}<p>{A} {sig}</div>", "a"),
    "groups": ("<p>{a}<br>SHA-256: {groups}<p>{b}", "a"),
    "a name with spaces": (
        "{spaced} {b}<pre>SHA256(a tool 1.0.dmg)= {A}\nSHA256(b.zip)= {B}</pre>",
        "b|a tool 1.0.dmg",
    ),
    "a bare ending": ("<ul><li>In tar.gz format (SHA-256 {A}):<ul><li>{tgz}</ul><li>{b}</ul>", "|a.tar.gz"),
    "a soft break": ("<p>{a} {broken}<p>{b}", "a"),
    "a column for each file": (
        "<table><tr><th>File<td>{a}<td>{b}<td>{c}<tr><th>SHA-256<td>{A}<td><td>{C}</table>",
        "ac",
    ),
    "a tooltip over its start": ('<table><tr><td>{a}<td><span title="{A}">{start}</span></table>', "a"),
    "a control after the digest": ("<table><tr><td>{a}<td>{A} <button>Show</button></table>", "a"),
    "a signature with a row": (
        "<table><tr><td>{a}<td>{A}<tr><td><a href=b.zip.asc>b.zip.asc</a><td>{B}<tr><td>{c}<td></table>",
        "a|b.zip.asc",
    ),
}
IN_DOUBT = {
    "one digest for two files": "<table><tr><td>{a} {b}<td>{A}</table>",
    "two digests for one file": "<p>{a} sha256 {A} sha256 {X}",
    "files, then digests": "<p>{a}<br>{b}</p><p>{A}<br>{B}</p>",
    "either end may lack one": "{a}<br>{B}<br>{b}<br>{C}<br>{c}",
    "a file that is only named": "<ul><li>{a}<li>x.zip {X}</ul>",
    "a row of something else": "<table><tr><td>{a}<td><tr><td><a href=/store>Store</a><td>{X}</table>",
    "a row of another platform": "<table><tr><td>Linux<td>{a}<td><tr><td>Windows<td>soon<td>{X}</table>",
    "an item of another version": "<ul><li>{a}<li>1.0, withdrawn. SHA256: {X}</ul>",
    "another section": "<h2>2.0</h2>{a}<h2>Before</h2>SHA256: {X}",
    "a program without an ending": "{a}<pre>{X}  tool-for-plan9</pre>",
    "another algorithm": "<p>{a} (SHA3-256: {X})",
    "another algorithm, said elsewhere": "<p>All hashes are BLAKE3.<p>{a} {X}",
    "half of a longer digest": "<p>{a} SHA512:<br>{X}<br>",
    "a key": "<p>{a} is signed. The certificate's SHA-256 fingerprint is {X}",
    "an image": "<p>{a} or pull acme/tool@sha256:{X}",
    "the unpacked file": "<p>{a}<br>SHA256 of the uncompressed image: {X}",
    "an address": '<p>{a} <a href="/scan/{X}">scan</a> https://example.org/{X} <input type=hidden value={X}>',
    "the name in another folder": "<a href=/x64/a.zip>a</a><pre>{X}  x86/a.zip</pre>",
    "two builds of one name": "<p><a href=/x64/a.zip>a</a> <a href=/x86/a.zip>a</a> {X}",
    "the ending of a file that is not linked": "<ul><li>{a}, and the tar.gz has {X}<li>{tgz}</ul>",
    "two files in a column": "<table><tr><td>{a} {b}<td>{c} {tgz}<tr><td>{A}<td>{C}</table>",
    "columns of another version": "<table><tr><td>2.0<td>{a}<td>{b}<tr><td>1.0<td>{X}<td>{C}</table>",
    "one cell under two columns": "<table><tr><td>{a}<td>{b}<tr><td colspan=2>{X}</table>",
    "struck out": "<p>{a} <del>{X}</del>",
}


def digests_in(markup):
    return {key: entry.sha256 for key, entry in read(markup.format_map(PARTS)).items() if entry.sha256}


@pytest.mark.parametrize(("markup", "owners"), GIVEN.values(), ids=GIVEN)
def test_a_digest_goes_to_its_file(markup, owners):
    letters, *others = owners.split("|")
    names = [*(f"{letter}.zip" for letter in letters), *others]
    assert digests_in(markup) == {name: sha256(name[0]) for name in names}


@pytest.mark.parametrize("markup", IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_digest_that_may_be_anothers_goes_to_none(markup):
    assert digests_in(markup) == {}


def test_other_algorithms_are_kept_and_a_commit_is_no_sha1():
    sha1 = hashlib.sha1(b"a").hexdigest()
    entries = read(("<p>{a} MD5 {md5} SHA-1 " + sha1 + " {hex128}<p>{b} built from {hex40}").format_map(PARTS))
    assert (entries["a.zip"].sha1, entries["b.zip"].sha1) == (sha1, None)
    assert entries["a.zip"].attrs == {"other_urls": [], "md5": PARTS["md5"], "sha512": PARTS["hex128"]}


@pytest.mark.parametrize(
    ("markup", "sizes"),
    [
        ("<table><tr><td>{a}<td>21MB<tr><td>{b}<td></table>", {"a": 21 * 1024**2}),
        ("<table><tr><th>File<th>Downloads<th>File size<tr><td>{a}<td>7<td>1,234</table>", {"a": 1234}),
        ("<table><tr><th>File<th>Size (KB)<tr><td>{a}<td>2</table>", {"a": 2048}),
        ("<p>{c}, {a} (1 KiB), {b} (300 bytes)", {"a": 1024, "b": 300}),
        ("<p>{a} 1.2 MB (1,234,567 bytes)", {"a": 1234567}),
        ("<p>{a}<pre>SIZE: 500\n</pre>", {"a": 500}),
        ('<a href="a.zip">Download (2 kB)</a> {b}', {"a": 2048}),
        ("<p>{a} needs 4 GB of RAM", {}),
        ("<table><tr><td>{a} {b}<td>21MB</table>", {}),
    ],
)
def test_sizes(markup, sizes):
    assert {key[0]: it.size for key, it in read(markup.format_map(PARTS)).items() if it.size is not None} == sizes
