"""Releases as entries, and as files on disk."""

import hashlib

from listwatch.model.entry import Entry, file_entry
from listwatch.text.purl import Purl
from tests.support.simple_index import build_wheel, unpack


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def sha256(data):
    return hashlib.sha256(as_bytes(data)).hexdigest()


def release_entries(listing, files):
    """A release that holds `files`, which maps paths to text or bytes."""
    entries = [Entry("release", listing, listing, listing=listing)]
    for path, data in files.items():
        known = {} if path.endswith(".dist-info/RECORD") else {"size": len(as_bytes(data)), "sha256": sha256(data)}
        entries.append(file_entry(path, listing=listing, **known))
    return entries


def wheel_files(name, version, files, **details):
    """A wheel's listing, and its files with those of .dist-info."""
    file_name, archive = build_wheel(name, version, files, **details)
    return str(Purl("pypi", name, version, file_name)), unpack(archive)


def write_files(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(data))
    return folder
