import hashlib
import subprocess
from contextlib import suppress

import pytest

from listwatch.text.checksums import is_checksum_list, may_be_checksum_list, parse_checksums, side_file
from listwatch.text.digests import ALGORITHMS
from listwatch.text.strings import decode_file
from tests.support.fuzz import mutations

A, B = "ab" * 32, "cd" * 20
SIGNED = f"""-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

# a.iso: 12 bytes
SHA256 (a (1).iso) = {A}
-----BEGIN PGP SIGNATURE-----

{"0" * 64}
-----END PGP SIGNATURE-----
"""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("SHA256SUMS", f"{A}  a b\n\n{A.upper()} *./d/c\n", [("a b", "sha256", A), ("d/c", "sha256", A)]),
        ("SHA256SUMS", f"{A}\ta", [("a", "sha256", A)]),
        ("checksums.txt", f"{A}  a\n{B}  a\n{'0' * 56}  a", [("a", "sha256", A), ("a", "sha1", B)]),
        ("CHECKSUM", SIGNED, [("a (1).iso", "sha256", A)]),
        ("checksums.txt", f"SHA2-256(a)= {A}\nSHA3-256 (a) = {A}\nBLAKE2s (a) = {A}", [("a", "sha256", A)]),
        ("SHA256SUMS.asc", SIGNED[SIGNED.index("-----BEGIN PGP SIGNATURE") :], []),
        ("x.jar.sha1", B, [("", "sha1", B)]),
        ("x.jar.sha1", f"x.jar: {B[:20].upper()}\n       {B[20:].upper()}\n", [("", "sha1", B)]),
    ],
)
def test_each_form_is_read(name, text, expected):
    assert parse_checksums(text, name) == expected


@pytest.mark.parametrize("options", [[], ["--binary"], ["--tag"]])
def test_what_sha256sum_writes_is_read_with_its_names(tmp_path, options):
    names = ["plain", "a b", "back\\slash", "new\nline", "é (x) = y"]
    for name in names:
        (tmp_path / name).write_text(name)
    text = subprocess.check_output(["sha256sum", *options, *names], cwd=tmp_path, text=True)
    assert parse_checksums(text, "SHA256SUMS") == [
        (it, "sha256", hashlib.sha256(it.encode()).hexdigest()) for it in names
    ]


@pytest.mark.parametrize("text", ["", "<html>Not found</html>", f"{A[:20]}  a"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="no line with a digest"):
        parse_checksums(text, "SHA256SUMS")


def test_a_list_whose_digests_are_not_of_its_algorithm_is_refused():
    with pytest.raises(ValueError, match="none of its digests is a whole sha512"):
        parse_checksums(f"{A}  a", "SHA512SUMS")


def test_only_checksum_files_pass_for_them():
    lists = """SHA256SUMS SHA1SUMS MD5SUMS sha256sums.txt sha256sum.txt SHASUMS256.txt SHASUMS256.txt.asc SHA256
        t_1.0_SHA256SUMS t_1.0_checksums.txt checksums-linux.txt OS-41-1.4-x86_64-CHECKSUM CHECKSUM.SHA256-OS-14.1-amd64
        SHA256SUMS-1.2.3 checksum.txt"""
    others = """SHA256SUMS.sig SHA256SUMS.gpg checksums.txt.pem checksum-1.0.tar.gz checksums.py sha256.c sha256sum
        sha256sum.exe SHA256SUMS-1.2.tar.gz checksum README.txt"""
    assert [it for it in lists.split() if not is_checksum_list(it)] == []
    assert [it for it in others.split() if is_checksum_list(it) or side_file(it) or may_be_checksum_list(it)] == []


def test_a_damaged_file_gives_whole_digests_or_is_refused():
    found = []
    for mutant in mutations(f"{A}  a\n\\{B} *b\\n\n{SIGNED}".encode(), seed=17, count=500):
        with suppress(ValueError):
            found += parse_checksums(decode_file(mutant), "checksums.txt")
    assert found
    assert all(len(bytes.fromhex(it.digest)) * 2 == ALGORITHMS[it.algorithm] for it in found)
