"""The types of values in configuration files, as people type them."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from listwatch.model.urls import clean_url


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    directory: Path = (info.context or {}).get("directory") or Path.cwd()
    return directory / path.expanduser()


#: An http(s) URL, percent-encoded, without credentials or a fragment.
Url = Annotated[str, AfterValidator(clean_url)]
#: A path; a relative one starts at the directory of the file that names it.
LocalPath = Annotated[Path, AfterValidator(_beside_file)]
