from pathlib import Path

import pytest

from listwatch.ecosystems.python.manifests import read_manifest
from listwatch.extract.sites.pypi.extractor import PypiExtractor
from tests.support.fuzz import mutations

INDEX = "https://index.example.org/simple/"
REQUIREMENTS = """\
# Compiled
--index-url https://index.example.org/simple
--require-hashes
Requests[socks] == 2.32.3 \\
    --hash=sha256:00 \\
    --hash=sha256:11
    # via app
colorama>=0.4 ; sys_platform == "win32"  # on Windows
zope.interface
"""
PYPROJECT = """\
[project]
name = "app"
dependencies = ["a>=1", "local", "b c"]
optional-dependencies = { x = ["App[y]", "d==2"] }
[dependency-groups]
dev = ["e", { include-group = "x" }]
[tool.uv.sources]
local = { path = "../local" }
[tool.poetry.dependencies]
python = "^3.11"
f = { git = "https://example.org/f.git" }
[tool.poetry.group.test.dependencies]
g = [{ version = "1.0", python = "<3.12" }, { version = "^2" }]
"""
UV_LOCK = """\
version = 1
[[package]]
name = "app"
source = { editable = "." }
dependencies = [{ name = "b" }]
[[package]]
name = "a"
version = "1.0"
source = { registry = "https://index.example.org/simple" }
[[package]]
name = "b"
version = "2.0"
source = { git = "https://example.org/b.git" }
"""
POETRY_LOCK = """\
[[package]]
name = "A"
version = "1.0"
source = { type = "legacy", url = "https://index.example.org/simple" }
[[package]]
name = "b"
version = "2.0"
source = { type = "directory", url = "../b" }
"""
PYLOCK = """\
lock-version = "1.0"
[[packages]]
name = "a"
version = "1.0"
wheels = [{ url = "https://example.org/a-1.0-py3-none-any.whl" }]
[[packages]]
name = "b"
vcs = { type = "git", url = "https://example.org/b.git" }
"""
PDM_LOCK = '[[package]]\nname = "a"\nversion = "1.0"\n[[package]]\nname = "b"\nversion = "2"\npath = "../b"\n'


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        manifest = read_manifest(tmp_path / name, INDEX)
        return ["".join(it) for it in manifest.wanted], [it.removeprefix(f"{tmp_path}/") for it in manifest.problems]

    return read


def places(problems):
    return [problem.partition(":")[0] for problem in problems]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_requirements_are_read_however_they_were_saved(read, encoding, newline):
    data = REQUIREMENTS.replace("\n", newline).encode(encoding)
    assert read("requirements.txt", data) == (["requests==2.32.3", "colorama>=0.4", "zope-interface"], [])


def test_includes_are_followed_once_and_constraints_only_constrain(read, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/base.txt").write_text("b\n-r ../requirements.txt\n--constraint=pins.txt\nc d\n")
    (tmp_path / "more/pins.txt").write_text("a==1\nunused==2\n")
    wanted, problems = read("requirements.txt", "a\n-rmore/base.txt\n")
    assert (wanted, places(problems)) == (["a", "b", "a==1"], ["more/base.txt, line 4"])


@pytest.mark.parametrize(
    "line",
    [
        "-e ../elsewhere",
        "./lib",
        "a-1-py3-none-any.whl",
        "a=1",
        "-r gone.txt",
        "-r https://example.org/r.txt",
        "--nonsense",
        "git+https://me:secret@example.org/a",
        "b @ https://secret@example.org/b.zip",
        "-i https://example.org/?k=secret",
    ],
)
def test_an_unusable_line_is_reported_without_its_secrets(read, line):
    wanted, problems = read("requirements.txt", f"a \\\n ==1\n{line}\n")
    assert (wanted, places(problems)) == (["a==1"], ["requirements.txt, line 3"])
    assert "secret" not in problems[0]


@pytest.mark.parametrize(
    "line", ["-e .", "-e.", "--editable=./", ".", ".[dev]", "-e .[a,b]", "-e file:.", "-e ..", "-e ./packages/member"]
)
def test_the_project_itself_is_no_problem(read, line):
    assert read("requirements.txt", f"{line}\na==1\n") == (["a==1"], [])


def test_the_project_itself_is_no_problem_in_pylock(read):
    own = '[[packages]]\nname = "app"\ndirectory = { path = "." }\n'
    assert read("pylock.toml", PYLOCK + own) == read("pylock.toml", PYLOCK)
    assert len(read("pylock.toml", PYLOCK + own.replace('"."', '"../lib"'))[1]) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "a\nB[x] @ git+https://example.org/other.git@v1"),
        ("requirements.txt", "a\n-e git+https://example.org/other.git#egg=b"),
        ("requirements.txt", "a\ngit+ssh://git@example.org/acme/b.git@fix/it"),
        ("requirements.txt", "a\n./wheels/b-1.0-py3-none-any.whl"),
        ("requirements.txt", "a\n-e ../b"),
        ("pyproject.toml", '[project]\ndependencies = ["a", "b @ https://example.org/x.zip"]'),
        ("uv.lock", UV_LOCK),
        ("poetry.lock", POETRY_LOCK),
        ("pylock.toml", PYLOCK),
    ],
    ids=range(9),
)
def test_what_cannot_be_watched_names_the_line_that_accepts_it(tmp_path, name, text):
    (tmp_path / name).write_text(text)

    def start(**keys):
        return PypiExtractor(
            PypiExtractor.Options.model_validate({"url": INDEX, "from": tmp_path / name} | keys)
        ).start()

    [problem] = start().problems
    assert 'skip = ["b"]' in problem
    assert (start(skip=["b"]).problems, len(start(skip=["b"]).links)) == ([], 1)


def test_pyproject_gives_every_group_but_not_the_project_itself(read):
    wanted, problems = read("pyproject.toml", PYPROJECT)
    assert wanted == ["a>=1", "d==2", "e", "g==1.0", "g<3,>=2"]
    assert places(problems) == [f"pyproject.toml, line {number}" for number in (8, 3, 11)]


@pytest.mark.parametrize(
    ("constraint", "wanted"),
    [
        ("^1.2.3", ["a<2,>=1.2.3"]),
        ("^0.2.3", ["a<0.3,>=0.2.3"]),
        ("^0.0", ["a<0.1,>=0.0"]),
        ("~1.2.3", ["a<1.3,>=1.2.3"]),
        ("~1", ["a<2,>=1"]),
        ("~=1.2", ["a~=1.2"]),
        ("*", ["a"]),
        ("1.2.*", ["a==1.2.*"]),
        (">= 1.2 < 1.5, != 1.3", ["a!=1.3,<1.5,>=1.2"]),
        ("1.0 || ^3", ["a==1.0", "a<4,>=3"]),
    ],
)
def test_poetry_constraints_become_ranges(read, constraint, wanted):
    assert read("pyproject.toml", f'[tool.poetry.dependencies]\na = "{constraint}"') == (wanted, [])


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [("uv.lock", UV_LOCK, 11), ("poetry.lock", POETRY_LOCK, 6), ("pylock.toml", PYLOCK, 7), ("pdm.lock", PDM_LOCK, 5)],
)
def test_a_lock_file_pins_what_comes_from_an_index(read, name, text, line):
    wanted, problems = read(name, text)
    assert (wanted, places(problems)) == (["a==1.0"], [f"{name}, line {line}"])


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("requirements.txt", "", "names no project"),
        ("package.json", "{\n}", "not a requirements file"),
        ("uv.lock", "[[package]\n", "not valid TOML"),
        ("pyproject.toml", "[project]\ndynamic = ['dependencies']", "dynamic"),
        ("pyproject.toml", "[project]\ndependencies = 'a'", "not a list"),
        ("pyproject.toml", "[tool.poetry.dependencies]\na = '=>1'", "not a range"),
    ],
)
def test_a_file_that_gives_nothing_says_why(read, name, text, reason):
    wanted, [problem] = read(name, text)
    assert (wanted, reason in problem) == ([], True)


def test_the_file_is_read_again_at_every_start(tmp_path):
    extractor = PypiExtractor(PypiExtractor.Options.model_validate({"url": INDEX, "from": tmp_path / "r.txt"}))
    assert "cannot be read" in extractor.start().problems[0]
    (tmp_path / "r.txt").write_text("A_b\n")
    assert [link.url for link in extractor.start().links] == [f"{INDEX}a-b/"]


def test_manifests_are_known_by_name():
    ours = ["requirements.txt", "dev-Requirements.in", "requirements/base.txt", "pyproject.toml", "uv.lock"]
    others = ["package.json", "Cargo.lock", "notes.txt"]
    assert [name for name in ours + others if PypiExtractor.reads_manifest(Path(name))] == ours


@pytest.mark.parametrize(
    ("name", "text"), [("r.txt", REQUIREMENTS), ("pyproject.toml", PYPROJECT), ("uv.lock", UV_LOCK)], ids=range(3)
)
def test_a_damaged_file_gives_projects_or_problems(read, name, text):
    assert all(any(read(name, mutant)) for mutant in mutations(text.encode(), seed=5, count=150))
