"""The SQLite sink shared by every contestant, so that they differ only in fetching and parsing."""

import base64
import hashlib
import sqlite3

SCHEMA = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-65536;
CREATE TABLE IF NOT EXISTS listing(id INTEGER PRIMARY KEY, url TEXT UNIQUE, etag TEXT);
CREATE TABLE IF NOT EXISTS entry(listing INTEGER, path TEXT, sha256 BLOB, size INTEGER);
CREATE INDEX IF NOT EXISTS entry_sha256 ON entry(sha256);
"""


def row(path, digest, size):
    return path, base64.urlsafe_b64decode(digest[7:] + "="), int(size)


def checksum(rows):
    """Order-independent [count, checksum] of (path, digest, size) rows."""
    hashes = [int.from_bytes(hashlib.sha256(repr(tuple(r)).encode()).digest()[:8], "big") for r in rows]
    return [len(hashes), sum(hashes) % 2**64]


class Sink:
    def __init__(self, path, batch=10_000):
        self.db = sqlite3.connect(path, check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.batch, self.ids, self.listings, self.rows = batch, {}, [], []

    def add(self, url, rows, etag=None):
        if (listing := self.ids.get(url)) is None:
            listing = self.ids[url] = len(self.ids) + 1
            self.listings.append((listing, url, etag))
        self.rows += [(listing, *r) for r in rows]
        if len(self.rows) >= self.batch:
            self.flush()

    def flush(self):
        """Multi-row INSERTs: executemany would drop and retake the GIL once per row."""
        with self.db:
            for table, rows in (("listing", self.listings), ("entry", self.rows)):
                for i in range(0, len(rows), 2000):
                    part = rows[i : i + 2000]
                    marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
                    self.db.execute(f"INSERT INTO {table} VALUES {marks}", [v for r in part for v in r])
        self.listings, self.rows = [], []

    def close(self):
        self.flush()
        self.db.close()
