"""Requirements that name a folder, a file or a repository in place of a project on an index."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from listwatch.ecosystems.python.artefacts import PROJECT_NAME, artefact_purl
from listwatch.text.purl import normalise_project

_NAMED = re.compile(rf"({PROJECT_NAME.pattern}) ?(?:\[[^\]]*\])? ?@ ?(?=[a-z+]+:|[./])")
_EGG = re.compile(rf"[#&]egg=({PROJECT_NAME.pattern})")
#: Extras, a marker, a query or a fragment.
_TAIL = re.compile(r"[\[;?#].*")
_FILE_URL = re.compile(r"^file:(?://)?(?:/\$\{PROJECT_ROOT\}/?)?")


def is_own_project(location: str, folder: Path, *, editable: bool) -> bool:
    """Whether a location in a file in `folder` is the file's own project, or a member of its workspace."""
    named = _NAMED.match(location)
    path = _TAIL.sub("", location[named.end() if named else 0 :]).strip().replace("\\", "/")
    if not path or (":" in path and not path.startswith("file:")):
        return False
    here = folder.absolute()
    target = Path(os.path.normpath(here / unquote(_FILE_URL.sub("", path))))
    return here.is_relative_to(target) or (editable and target.is_relative_to(here))


def name_at(location: str) -> str | None:
    """The name by which `skip` knows such a requirement: the one that it gives, else the last part of its path."""
    if match := _NAMED.match(location) or _EGG.search(location):
        return normalise_project(match[1])
    path = _TAIL.sub("", location).strip().replace("\\", "/").rstrip("/")
    # The host is left out, with any password in it, and so is a revision.
    last = re.sub(r"^[^/]*//[^/]*", "", path).partition("@")[0].rpartition("/")[2].removesuffix(".git")
    if purl := artefact_purl(last):
        return purl.name
    return normalise_project(last) if PROJECT_NAME.fullmatch(last) else None
