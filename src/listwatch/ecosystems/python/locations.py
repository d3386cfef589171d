"""Requirements that name a folder, a file or a repository in place of a project on an index."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, artefact_purl
from listwatch.text.purl import normalise_project

_NAMED = re.compile(rf"({PROJECT_NAME.pattern}) ?(?:\[[^\]]*\])? ?@ ?(?=[a-z+]+:|[./])")
_EGG = re.compile(rf"[#&]egg=({PROJECT_NAME.pattern})")
#: Extras, a marker, a query or a fragment.
_TAIL = re.compile(r"[\[;?#].*")
_FILE_URL = re.compile(r"^file:(?://)?(?:/\$\{PROJECT_ROOT\}/?)?")


def take_as_own(manifest: Manifest, file: Path, location: str, *, editable: bool, name: str | None = None) -> bool:
    """Whether a location is the project that the file lies in, or an editable folder below the file.

    Such a folder is added to the manifest's `presumed_members`, under `name` if the file gives one.
    """
    named = _NAMED.match(location)
    path = _TAIL.sub("", location[named.end() if named else 0 :]).strip().replace("\\", "/")
    if not path or (":" in path and not path.startswith("file:")):
        return False
    here = file.absolute().parent
    target = Path(os.path.normpath(here / unquote(_FILE_URL.sub("", path))))
    if here.is_relative_to(target):
        return manifest.is_in_project(file, str(target))
    if not (editable and target.is_relative_to(here)):
        return False
    if name := name or name_at(location):
        manifest.presumed_members.append(Pin("pypi", normalise_project(name), "", origin=location))
    return True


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
