"""TOML manifests: uv.lock, poetry.lock, pdm.lock, pylock.toml, and pyproject.toml with Poetry's and uv's tables."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from listwatch.ecosystems.manifest import LockedFile, Manifest, Pin, list_at, table_at, text_at, text_or_empty
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, parse_version
from listwatch.ecosystems.python.locations import name_at, take_as_own
from listwatch.ecosystems.python.locks import locked_file, want_pin
from listwatch.ecosystems.python.versions import parse_wanted
from listwatch.text.purl import normalise_project
from listwatch.text.toml import parse_toml

_POETRY_BOUND = re.compile(r"(\^|~=?|[<>]=?|!=|={1,3})? ?([^ ,<>=~^!][^ ,<>=~^]*)")
_ELSEWHERE = ("git", "url", "path", "file")
_LOCKED_ELSEWHERE = ("git", "vcs", "url", "path", "file", "directory", "editable", "archive")


@dataclass(slots=True)
class TomlFile:
    """A parsed file, and the manifest that collects what it names and what is wrong with it."""

    manifest: Manifest
    path: Path
    text: str
    tables: dict[str, Any]

    def table(self, *keys: str) -> dict[str, Any]:
        """The table at a path of keys; empty where there is none."""
        found: Any = self.tables
        for key in keys:
            found = found.get(key, {})
            if not isinstance(found, dict):
                self.report(key, f"`{key}` is not a table")
                return {}
        return dict(found)

    def items(self, key: str, value: Any) -> list[Any]:
        if isinstance(value, list):
            return value
        self.report(key, f"`{key}` is not a list")
        return []

    def want(self, requirement: str, written: str) -> None:
        try:
            self.manifest.wanted.append(parse_wanted(requirement))
        except ValueError as error:
            if not take_as_own(self.manifest, self.path, requirement, editable=False):
                self.report(written, str(error), name_at(requirement))

    def report_origin(self, written: str, name: str, origin: str, pin: Pin | None = None) -> None:
        self.report(written, f"{name} does not come from an index (its source is `{origin}`)", name, pin)

    def report(self, written: str, reason: str, package: str | None = None, pin: Pin | None = None) -> None:
        """Report the line on which `written` is a name, a key or a value: tomllib keeps no positions."""
        text = re.escape(written[:200])
        patterns = (rf"^name *= *[\"']{text}[\"']", rf"^[ \t]*[\"']?{text}[\"']? *=", rf"[\"']{text}", text)
        match = next(filter(None, (re.search(it, self.text, re.MULTILINE) for it in patterns)), None)
        self.manifest.report(
            self.path, self.text.count("\n", 0, match.start()) + 1 if match else None, reason, package, pin
        )


def read_toml(manifest: Manifest, path: Path, text: str) -> None:
    """Raises ValueError."""
    try:
        file = TomlFile(manifest, path, text, parse_toml(text))
    except ValueError as error:
        raise ValueError(f"the file is not valid TOML: {error}") from None
    is_lock = path.name.lower().endswith(".lock") or {"package", "packages", "lock-version"} & file.tables.keys()
    (_read_lock if is_lock else _read_pyproject)(file)


def own_packages(manifest: Manifest, folder: Path) -> dict[str, str]:
    """By name, the version of the project in a folder and of the members of its uv workspace."""
    root = _pyproject_in(manifest, folder)
    members = []
    for pattern in list_at(table_at(table_at(table_at(root, "tool"), "uv"), "workspace"), "members"):
        with suppress(OSError, ValueError, NotImplementedError):
            members += [_pyproject_in(manifest, member) for member in folder.glob(str(pattern))]
    projects = [table_at(it, "project") or table_at(table_at(it, "tool"), "poetry") for it in (root, *members)]
    return {normalise_project(text_at(project, "name")): text_at(project, "version") for project in projects}


def _built_from_source(manifest: Manifest, lock: Path) -> set[str]:
    """The packages, or ":all:", whose wheels uv or Poetry is set to leave by the files beside its lock."""
    names: list[Any] = []
    if lock.name == "uv.lock":
        own = _tables_of(manifest, lock.with_name("uv.toml"))
        for table in (own, table_at(table_at(_pyproject_in(manifest, lock.parent), "tool"), "uv")):
            names += [":all:"] if table.get("no-binary") is True else list_at(table, "no-binary-package")
    elif lock.name == "poetry.lock":
        installer = table_at(_tables_of(manifest, lock.with_name("poetry.toml")), "installer")
        is_all = installer.get("no-binary") is True
        names = [":all:"] if is_all else list_at(installer, "no-binary") or text_at(installer, "no-binary").split(",")
    return {normalise_project(str(name).strip()) for name in names}


def _pyproject_in(manifest: Manifest, folder: Path) -> dict[str, Any]:
    return _tables_of(manifest, folder / "pyproject.toml")


def _tables_of(manifest: Manifest, path: Path) -> dict[str, Any]:
    """Empty for a file that is absent, faulty, or not to be read."""
    try:
        return parse_toml(text_or_empty(path)) if manifest.admits(path) else {}
    except ValueError:
        return {}


def _read_lock(file: TomlFile) -> None:
    key = "packages" if "packages" in file.tables else "package"
    from_source = _built_from_source(file.manifest, file.path)
    for package in file.items(key, file.tables.get(key, [])):
        if not isinstance(package, dict) or not isinstance(name := package.get("name"), str):
            file.report(key, "a package has no name")
            continue
        source = package["source"] if isinstance(package.get("source"), dict) else {}
        if _is_member(file, name, source) or _is_own_directory(file, name, package.get("directory")):
            continue
        index = text_at(source, "registry") or text_at(source, "url") or text_at(package, "index") or None
        pin = Pin("pypi", normalise_project(name), text_at(package, "version"), _files(file, package), index)
        if from_source & {pin.name, ":all:"}:
            pin = replace(pin, built_by="the setting `no-binary`")
        if origin := _origin(package, source):
            file.report_origin(name, name, origin, replace(pin, index=None, origin=_address(package, source)))
        elif not pin.version:
            file.report(name, f"{name} has no version", name)
        else:
            try:
                want_pin(file.manifest, pin)
            except ValueError as error:
                file.report(name, str(error))


def _files(file: TomlFile, package: dict[str, Any]) -> tuple[LockedFile, ...]:
    # Poetry before 1.3 and PDM before 2.8 kept these in one table at the end.
    apart, name = table_at(table_at(file.tables, "metadata"), "files"), package["name"]
    items = [package.get("sdist"), package.get("archive"), *list_at(package, "wheels"), *list_at(package, "files")]
    items += [*list_at(apart, name), *list_at(apart, f"{name} {text_at(package, 'version')}")]
    return tuple(
        locked_file(
            [text_at(item, "hash"), *(f"{key}:{value}" for key, value in table_at(item, "hashes").items())],
            text_at(item, "url") or text_at(item, "path"),
            text_at(item, "file") or text_at(item, "name") or text_at(item, "filename"),
        )
        for item in items
        if isinstance(item, dict)
    )


def _address(package: dict[str, Any], source: dict[str, Any]) -> str:
    """All that a lock file says of where a package comes from: the repository or path, then the revision."""
    tables = [source, package, *(table_at(package, key) for key in _LOCKED_ELSEWHERE)]
    keys = (*_LOCKED_ELSEWHERE, "resolved_reference", "revision", "commit-id", "subdirectory")
    return " ".join(filter(None, (text_at(table, key) for key in keys for table in tables))) or "an unknown place"


def _is_member(file: TomlFile, name: str, source: dict[str, Any]) -> bool:
    """Whether a package of uv.lock is the project that was locked, or a member of its workspace."""
    if source.keys() == {"virtual"}:
        # Nothing of it is installed but its dependencies.
        return True
    folder = text_at(source, "editable") or text_at(source, "directory")
    is_listed = folder == "." or name in list_at(table_at(file.tables, "manifest"), "members")
    return len(source) == 1 and bool(folder) and is_listed and file.manifest.is_in_project(file.path, folder)


def _is_own_directory(file: TomlFile, name: str, directory: Any) -> bool:
    """pylock.toml's way to name the project that was locked."""
    if not isinstance(directory, dict) or not isinstance(path := directory.get("path"), str):
        return False
    return take_as_own(file.manifest, file.path, path or ".", editable=directory.get("editable") is True, name=name)


def _origin(package: dict[str, Any], source: dict[str, Any]) -> str | None:
    if "type" in source:
        # Poetry calls every index but the default one "legacy".
        return str(source["type"]) if source["type"] in _LOCKED_ELSEWHERE else None
    return next((key for key in _LOCKED_ELSEWHERE if key in source or key in package), None)


def _read_pyproject(file: TomlFile) -> None:
    project, poetry, uv = file.table("project"), file.table("tool", "poetry"), file.table("tool", "uv")
    own = normalise_project(str(project.get("name") or poetry.get("name") or ""))
    sources = {normalise_project(name): source for name, source in file.table("tool", "uv", "sources").items()}
    lists = [
        ("dependencies", project.get("dependencies", [])),
        *file.table("project", "optional-dependencies").items(),
        *file.table("dependency-groups").items(),
        ("dev-dependencies", uv.get("dev-dependencies", [])),
    ]
    for key, requirements in lists:
        for requirement in file.items(key, requirements):
            if isinstance(requirement, str):
                _read_requirement(file, requirement, own, sources)
            elif not (isinstance(requirement, dict) and "include-group" in requirement):
                file.report(key, f"{requirement!r} in `{key}` is not a requirement")

    groups = [("group", name, "dependencies") for name in file.table("tool", "poetry", "group")]
    for keys in (("dependencies",), ("dev-dependencies",), *groups):
        for name, constraints in file.table("tool", "poetry", *keys).items():
            if name.lower() != "python":
                _read_poetry(file, name, constraints)
    if "dependencies" in file.items("dynamic", project.get("dynamic", [])) and "dependencies" not in poetry:
        file.report("dynamic", "the dependencies are dynamic: point `from` at the file that lists them, or a lock file")


def _read_requirement(file: TomlFile, requirement: str, own: str, sources: dict[str, Any]) -> None:
    start = PROJECT_NAME.match(requirement.strip())
    name = normalise_project(start[0]) if start else None
    source = sources.get(name or "")
    source = source if isinstance(source, dict) else {}
    if origin := next((key for key in _ELSEWHERE if key in source), None):
        file.report_origin(requirement, name or requirement, origin)
    elif name != own and not source.get("workspace"):
        file.want(requirement, requirement)


def _read_poetry(file: TomlFile, name: str, constraints: Any) -> None:
    for constraint in constraints if isinstance(constraints, list) else [constraints]:
        table = constraint if isinstance(constraint, dict) else {"version": constraint}
        if origin := next((key for key in _ELSEWHERE if key in table), None):
            file.report_origin(name, name, origin)
        elif not isinstance(version := table.get("version", "*"), str):
            file.report(name, f"the version of {name} is not in quotes")
        else:
            for alternative in re.split(r"\|\|?", " ".join(version.split())):
                _read_poetry_range(file, name, alternative)


def _read_poetry_range(file: TomlFile, name: str, text: str) -> None:
    if _POETRY_BOUND.sub("", text).strip(" ,"):
        file.report(name, f"{text!r} is not a range of versions of {name}")
    else:
        file.want(name + ",".join(_bound(*it) for it in _POETRY_BOUND.findall(text) if it[1] != "*"), name)


def _bound(operator: str, text: str) -> str:
    """One of Poetry's bounds as PEP 440 writes it."""
    if operator in ("", "="):
        return f"=={text}"
    version = parse_version(text)
    if operator not in ("^", "~") or version is None:
        return operator + text
    numbers = version.release
    if operator == "^":
        kept = next((position for position, number in enumerate(numbers) if number), len(numbers) - 1)
    else:
        kept = min(1, len(numbers) - 1)
    return f">={text},<{'.'.join(map(str, (*numbers[:kept], numbers[kept] + 1)))}"
