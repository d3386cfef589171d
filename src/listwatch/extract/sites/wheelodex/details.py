"""The "Wheel Details" of a page, which its HTML, text and JSON forms all give."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.errors import NotRecognised
from listwatch.model.entry import Entry
from listwatch.text.digests import parse_digest
from listwatch.text.urls import resolve


def release_from(details: Mapping[str, str]) -> Entry:
    """The release that the rows describe, by their labels in lower case."""
    if missing := [label for label in ("project", "filename", "size") if not details.get(label)]:
        raise NotRecognised(f"the wheel's details have no {missing[0].title()} row")
    purl = artefact_purl(details["filename"], details["project"]) or artefact_purl(details["filename"])
    if purl is None:
        raise NotRecognised(f"{details['filename'][:200]!r} is not the name of a wheel")
    md5, sha256, uploaded = (_given(details.get(label)) for label in ("md5", "sha256", "uploaded"))
    try:
        return release_entry(
            purl,
            size=parse_bytes(details["size"]),
            sha256=parse_digest(sha256, "sha256") if sha256 else None,
            modified=_moment(uploaded) if uploaded else None,
            url=resolve("", details.get("download", "")),
            attrs={"md5": parse_digest(md5, "md5")} if md5 else {},
        )
    except (ValueError, OverflowError) as error:
        raise NotRecognised(f"the wheel's details cannot be read: {error}") from None


def parse_bytes(text: str) -> int | None:
    """A size cell's value; None for the dash that stands for none."""
    if text == "—":
        return None
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise NotRecognised(f"{text[:80]!r} stands where a size in bytes should")
    return int(text)


def _given(text: str | None) -> str | None:
    return None if text in ("", "—", "None") else text


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(re.sub(r" (?=[+-])", "", text)).replace(microsecond=0)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
