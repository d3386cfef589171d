"""pyproject.toml: PEP 621's dependencies, PEP 735's groups, and the tables of Poetry and uv."""

import re
from typing import Any

from listwatch.ecosystems.python.artefacts import PROJECT_NAME, parse_version
from listwatch.extract.sites.pypi.manifests.manifest import TomlFile
from listwatch.text.purl import normalise_project

_POETRY_BOUND = re.compile(r"(\^|~=?|[<>]=?|!=|={1,3})? ?([^ ,<>=~^!][^ ,<>=~^]*)")
_ELSEWHERE = ("git", "url", "path", "file")


def read_pyproject(file: TomlFile) -> None:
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
        file.report(requirement, f"{name} does not come from an index (its source is `{origin}`)")
    elif name != own and not source.get("workspace"):
        file.want(requirement, requirement)


def _read_poetry(file: TomlFile, name: str, constraints: Any) -> None:
    for constraint in constraints if isinstance(constraints, list) else [constraints]:
        table = constraint if isinstance(constraint, dict) else {"version": constraint}
        if origin := next((key for key in _ELSEWHERE if key in table), None):
            file.report(name, f"{name} does not come from an index (its source is `{origin}`)")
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
