"""The types of values in configuration files, as people type them."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, WithJsonSchema

from listwatch.text.sizes import parse_size
from listwatch.text.times import parse_duration
from listwatch.text.urls import clean_url

_CENTURY = 100 * 365 * 86400
_NAMED_DURATIONS = {"0": "0s", "hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "30d"}


def local_path(path: Path, directory: Path) -> Path:
    try:
        return directory / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is no known user's home directory") from None


def duration(value: object) -> float:
    """A duration in seconds. A bare number is refused, since 6 may mean hours as well as seconds."""
    text = str(value)
    seconds = parse_duration(_NAMED_DURATIONS.get(text.strip().lower(), text))
    if seconds > _CENTURY:
        raise ValueError("must be at most 100 years")
    return seconds


def _time_limit(value: object) -> float:
    text = str(value).strip()
    seconds = duration(f"{text}s" if re.fullmatch(r"[0-9.]+", text) else text)
    if seconds <= 0:
        raise ValueError("must be longer than 0 seconds")
    return seconds


def _url(text: str) -> str:
    if "${" in text:
        raise ValueError("${…} is not expanded here, since URLs are stored; put secrets in `headers` or `password`")
    return clean_url(text)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return local_path(path, (info.context or {}).get("directory") or Path.cwd())


#: An http(s) URL, percent-encoded, without credentials or a fragment.
Url = Annotated[str, AfterValidator(_url)]
#: A path; a relative one starts at the directory of the file that names it.
LocalPath = Annotated[Path, AfterValidator(_beside_file)]
#: Seconds, written "6h" or "6 hours".
Duration = Annotated[float, BeforeValidator(duration), WithJsonSchema({"type": "string"})]
#: Seconds, above 0, written as a duration or a bare number.
TimeLimit = Annotated[float, BeforeValidator(_time_limit), WithJsonSchema({"type": ["string", "number"]})]
#: Bytes, written 1024 or "64MB".
Size = Annotated[
    int, BeforeValidator(lambda value: parse_size(str(value))[0]), WithJsonSchema({"type": ["string", "integer"]})
]
