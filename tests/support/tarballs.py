"""Tar archives made block by block, so that they can be as odd as a hostile one."""

import gzip

from listwatch.extract.sites.npm.tarball import Integrity, Tarball

END = bytes(1024)


def member(path, body=b"", kind="0", *, size=None, target="", prefix="", checksum=None):
    header = bytearray(512)
    size = b"%011o" % len(body) if size is None else size
    fields = {0: path, 100: "0000644", 124: size, 148: " " * 8, 156: kind, 157: target, 257: "ustar\x0000", 345: prefix}
    for at, value in fields.items():
        value = value.encode() if isinstance(value, str) else value
        header[at : at + len(value)] = value
    header[148:156] = b"%06o\0 " % (sum(header) if checksum is None else checksum)
    return bytes(header) + body + bytes(-len(body) % 512)


def pax(kind="x", **fields):
    lines = b""
    for name, value in fields.items():
        record = f" {name}={value}\n".encode()
        length = len(record) + len(str(len(record) + len(str(len(record)))))
        lines += b"%d%s" % (length, record)
    return member("PaxHeader/x", lines, kind)


def packed(*members):
    return gzip.compress(b"".join(members) + END, 1, mtime=0)


def listed(data, piece=1 << 20, integrity=None, sha1=None, max_size=1 << 30, max_files=100_000):
    tarball = Tarball(Integrity(integrity, sha1), max_size, max_files)
    all(tarball.feed(data[at : at + piece]) for at in range(0, len(data), piece))
    tarball.finish()
    return tarball
