"""A `command` target that downloads each new or changed file into a folder, and checks its digest.

Usage: download_new_files.py FOLDER, with a message of listwatch's on the standard input. It tries every file, and
exits with 1 if one could not be had or is not the one listed. listwatch then sends the message again.
"""

import hashlib
import json
import shutil
import sys
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen


def download(entry: dict, folder: Path) -> None:
    # The path and the address were crawled, so neither is trusted.
    target = (folder / entry["source"] / (entry["path"] or entry["name"])).resolve()
    if not target.is_relative_to(folder / entry["source"]):
        raise ValueError("its path leads out of the folder")
    if not entry["url"].startswith(("https://", "http://")):
        raise ValueError("its address is not http(s)")
    # A message may come again, and what is here already need not be fetched twice.
    if entry["sha256"] and target.is_file() and is_as_listed(target, entry):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.part")
    try:
        with urlopen(entry["url"], timeout=60) as response, partial.open("wb") as file:
            shutil.copyfileobj(response, file)
            # What is left of Content-Length. Many pages show no digest, and only a rounded size.
            if response.length:
                raise ValueError("its download was cut short")
        if not is_as_listed(partial, entry):
            raise ValueError("its digest or size is not the one listed")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def is_as_listed(path: Path, entry: dict) -> bool:
    """By the best that the site shows of the file: a digest, else an exact size."""
    for algorithm in ("sha256", "sha1"):
        if entry[algorithm]:
            with path.open("rb") as file:
                return hashlib.file_digest(file, algorithm).hexdigest() == entry[algorithm]
    return not entry["size_exact"] or entry["size"] in (None, path.stat().st_size)


def main() -> None:
    folder, failures = Path(sys.argv[1]).resolve(), []
    for change in json.load(sys.stdin).get("changes", []):
        entry = change["entry"]
        if change["type"] != "removed" and entry["kind"] == "file" and entry["url"]:
            try:
                download(entry, folder)
            except (OSError, HTTPException, ValueError) as error:
                failures.append(f"{entry['name']}: {error}")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
