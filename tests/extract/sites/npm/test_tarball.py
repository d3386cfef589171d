"""Tarballs are listed as npm unpacks them, which is checked against npm's own code."""

import base64
import gzip
import hashlib
import json
import random
import subprocess
import tracemalloc

import pytest

from tests.support.fuzz import mutations
from tests.support.programs import program
from tests.support.tarballs import END, listed, member, packed, pax

A, B = member("package/a.js", b"a"), member("package/b.js", b"b")
LONG = "d" * 120 + "/é" + "f" * 110
BOTH = {"a.js": b"a", "b.js": b"b"}

#: An archive, and the files that npm makes of it.
SHAPES = {
    "plain": (packed(member("package/", kind="5"), A, B), BOTH),
    "any top folder": (packed(member("node v1/a.js", b"a"), member("other/b.js", b"b")), BOTH),
    "a dot as top folder": (packed(member("./package/a.js", b"a")), {"package/a.js": b"a"}),
    "no top folder": (packed(member("loose.js", b"x"), A), {"a.js": b"a"}),
    "the later of two": (packed(A, member("x/./a.js", b"later")), {"a.js": b"later"}),
    "links and devices": (
        packed(A, *(member("package/a.js", kind=it, target="b.js") for it in "12"), member("package/p", kind="6"), B),
        BOTH,
    ),
    "paths that lead out": (packed(A, member("package/../x", b"x"), member("package/d/..\\x", b"x")), {"a.js": b"a"}),
    "absolute paths": (packed(member("/a.js", b"a"), member("package///b.js", b"b")), BOTH),
    "a drive": (packed(member("package/c:/a.js", b"a"), member("package/\\b.js", b"b")), BOTH),
    "other file types": (packed(member("package/a.js", b"a", "\0"), member("package/b.js", b"b", "7")), BOTH),
    "an unknown type": (packed(member("package/x", A, "Z"), B), {"b.js": b"b"}),
    "a prefix": (packed(member("a.js", b"a", prefix="package/lib")), {"lib/a.js": b"a"}),
    "a pax path": (packed(pax(path=f"package/{LONG}"), member("x", b"a", prefix="p"), B), {LONG: b"a", "b.js": b"b"}),
    "a GNU long name": (packed(member("@LongLink", f"package/{LONG}\0".encode(), "L"), A), {LONG: b"a"}),
    "the last name given": (packed(pax(path="p/x"), member("L", b"p/y\0", "L"), A), {"y": b"a"}),
    "a global path": (packed(pax("g", path="package/x"), A), {"a.js": b"a"}),
    "a pax size": (packed(pax(size=0), member("package/x", A), B), {"x": b"", **BOTH}),
    "a file within a pax header": (packed(pax(size=0), member("P", member("package/x"), "x"), END), {"x": b""}),
    "a pax line of the wrong length": (packed(member("P", b"99 path=package/x\n", "x"), A), {"a.js": b"a"}),
    "a size in base 256": (packed(member("package/a.js", b"a", size=b"\x80" + bytes(10) + b"\1"), B), BOTH),
    "a directory with a size": (packed(member("package/d", A, "5"), member("package/e/", B)), BOTH),
    "a bad checksum": (packed(A, member("package/x", B, checksum=1)), BOTH),
    "a file with a link's target": (packed(A, member("package/x", B, target="y")), BOTH),
    "one empty block": (packed(A, bytes(512), B), BOTH),
    "after the end": (packed(A, END, B), {"a.js": b"a"}),
    "no end": (gzip.compress(A + B), BOTH),
    "two gzip streams": (gzip.compress(A + B[:100]) + gzip.compress(B[100:] + END), BOTH),
    "padding": (packed(A, B) + bytes(700), BOTH),
    "not compressed": (A + B + END, BOTH),
}


def described(files):
    return {path: (len(body), hashlib.sha256(body).hexdigest()) for path, body in files.items()}


@pytest.mark.parametrize("shape", SHAPES)
def test_files_whatever_the_size_of_the_pieces(shape):
    archive, files = SHAPES[shape]
    for piece in (1, 7, 513, 1 << 20):
        tarball = listed(archive, piece)
        assert (tarball.files, tarball.fault) == (described(files), None)


def shuffled(rng):
    """Well-formed members of every sort, in an order that makes little sense."""
    names = ["package/a", "package/d/b", "x/a", "package//c", "package/./d/e", "top", "package/../f", "/g", "p/h/"]
    members = [A]
    for _ in range(rng.randint(1, 8)):
        name, body = rng.choice(names), rng.choice([b"", rng.randbytes(rng.randint(1, 600)), B])
        members += rng.choice(
            [
                [member(name, body, rng.choice("00007\x005346SZ"))],
                [member(name, body, rng.choice("012"), target=rng.choice(["", "a"]))],
                [member(name, body, checksum=7), bytes(512)][: rng.randint(1, 2)],
                [member("i", body, prefix=rng.choice(["package", "q/r"]))],
                [pax(rng.choice("xg"), path=name.rstrip("/"))],
                [pax(size=rng.choice([0, 3, 512]))],
                [member("L", name.rstrip("/").encode() + b"\0", rng.choice("LNK"))],
            ]
        )
    return packed(*members, B, B, END)


@pytest.mark.external
def test_npm_unpacks_the_same_files(tmp_path):
    rng = random.Random(1)
    archives = [*(archive for archive, _ in SHAPES.values()), *(shuffled(rng) for _ in range(60))]
    for number, archive in enumerate(archives):
        (tmp_path / f"{number}.tgz").write_bytes(archive)
    script = """
        const pacote = require('module').createRequire(process.argv[1])('pacote');
        (async () => {
            for (let n = 0; n < process.argv[2]; n++)
                // Once it has unpacked them, it misses a package.json.
                await pacote.extract(`file:${n}.tgz`, `${n}`, {cache: 'cache'})
                    .catch(error => { if (!error.path?.endsWith('package.json')) throw error })
        })()"""
    subprocess.run([program("node"), "-e", script, program("npm"), str(len(archives))], cwd=tmp_path, check=True)
    for number, archive in enumerate(archives):
        folder = tmp_path / str(number)
        files = {str(it.relative_to(folder)): it.read_bytes() for it in folder.rglob("*") if it.is_file()}
        assert listed(archive).files == described(files), number


def test_what_npm_leaves_out_is_named():
    assert listed(SHAPES["links and devices"][0]).left_out == ["package/a.js", "package/a.js", "package/p"]
    assert listed(SHAPES["plain"][0]).left_out == []


def test_only_the_manifests_that_npm_reads_are_kept():
    kept = ["package.json", "node_modules/a/package.json", "node_modules/@s/a/node_modules/b/package.json"]
    others = ["lib/package.json", "node_modules/a/lib/package.json", "test/node_modules/a/package.json"]
    archive = packed(*(member(f"package/{path}", path.encode()) for path in kept + others))
    assert listed(archive).manifests == {path: path.encode() for path in kept}


def sri(algorithm, data):
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}"


def test_the_strongest_digest_decides():
    data = packed(A)
    sha1 = hashlib.sha1(data).hexdigest()
    for integrity, shasum, holds in [
        (sri("sha512", data), None, True),
        (sri("sha512", b"other"), sha1, False),
        (f"{sri('sha1', data)} {sri('sha512', b'other')}", None, False),
        (f"{sri('sha512', b'other')} {sri('sha512', data)}?option", None, True),
        ("sha512-é", sha1, False),
        ("md5-AAAA", sha1, True),
        (None, "0" * 40, False),
        (None, None, None),
    ]:
        assert listed(data, 5, integrity, shasum).integrity.holds is holds, integrity


@pytest.mark.parametrize(
    ("archive", "caps", "fault"),
    [
        (packed(A, B)[:-4], {}, "is cut short"),
        (gzip.compress(A + B[:600]), {}, "is cut short"),
        (packed(A, B)[:-8] + bytes(8), {}, "is damaged"),
        (packed(A, B), {"max_files": 1}, "more than max_files (1)"),
        (packed(A, b"\1" * 512 * 200), {"max_files": 1}, "more than max_files (1)"),
        (packed(A, END * 100), {"max_size": 10_000}, "more than max_unpacked_size"),
        (packed(A) + bytes(20_000), {"max_size": 10_000}, "more than max_unpacked_size"),
        (packed(member("package/package.json", size=b"7" * 11)), {}, "of package.json files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(archive, caps, fault):
    assert fault in listed(archive, **caps).fault


def test_a_large_file_is_never_held_in_memory():
    size = 128 * 1024**2
    archive = gzip.compress(member("package/big", size=b"%011o" % size)) + gzip.compress(bytes(size // 128)) * 128
    tracemalloc.start()
    try:
        assert listed(archive).files["big"][0] == size
        assert tracemalloc.get_traced_memory()[1] < 4 * 1024**2
    finally:
        tracemalloc.stop()


def test_damaged_archives_are_read_alike_in_any_pieces():
    manifest = member("package/package.json", json.dumps({"name": "kelp"}).encode())
    whole = manifest + pax(path=f"package/{LONG}", size=1) + A + member("L", b"p/y\0", "L") + B + END
    copies = [*mutations(whole, 1, 300), *mutations(gzip.compress(whole, mtime=0), 2, 200)]
    faults = set()
    for data in copies:
        at_once, in_pieces = listed(data), listed(data, 61)
        assert at_once.fault == in_pieces.fault
        assert at_once.fault or at_once.files == in_pieces.files
        assert all({"", ".", ".."}.isdisjoint(path.split("/")) for path in at_once.files)
        faults.add(at_once.fault)
    assert len(faults) >= 3
