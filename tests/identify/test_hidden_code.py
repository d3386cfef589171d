"""Code that an install would run, in places where no release lists a file: byte-code, .git folders and links."""

import json
import marshal
import os
import py_compile
import sys
from pathlib import Path

import pytest

from listwatch.ecosystems.python import bytecode
from tests.support.identifying import script, unpacked
from tests.support.installs import build_tarball
from tests.support.releases import write_files
from tests.support.simple_index import build_sdist, build_wheel, unpack

SOURCE = """
open(__file__ + ".ran", "w").close()
def high(water):
    "A docstring."
    assert water
    return [it * 2.5 for it in water[1:3] if it in {"spring", "neap", 3}]
"""


@pytest.fixture
def compiled(project, registries):
    """Gives the path of the .pyc of an installed module."""
    name, wheel = build_wheel("ebb", "1.0", {"ebb/__init__.py": "", "ebb/sea.py": SOURCE})
    registries.add(name, wheel)
    write_files(project.folder / "site-packages", unpack(wheel))

    def compile_module(module="sea", **options):
        source = project.folder / f"site-packages/ebb/{module}.py"
        return Path(py_compile.compile(str(source), doraise=True, **options))

    return compile_module


def verdicts(project):
    return {Path(path).name.partition(".")[0]: it for path, it in project.suspects("site-packages").items()}


def test_honest_bytecode_is_clean_at_every_level_and_after_a_move(project, compiled):
    for level in (0, 1, 2):
        compiled(optimize=level, dfile="/built/elsewhere/sea.py")
    compiled("__init__", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    assert verdicts(project) == {}
    assert sum(row["verdict"] == "derived" for path, row in project.rows.items() if path.endswith(".pyc")) == 4
    assert not list(project.folder.rglob("*.ran"))


@pytest.mark.parametrize("module", ["sea", "__init__"])
@pytest.mark.parametrize(
    "body",
    [marshal.dumps(compile(SOURCE.replace("2.5", "2.6"), "x", "exec")), marshal.dumps(7), b"", b"(\xff\xff\xff\x7f"],
    ids=["other code", "no code", "cut", "a huge tuple"],
)
def test_bytecode_that_is_not_its_source_is_modified(project, compiled, module, body):
    file = compiled(module)
    file.write_bytes(file.read_bytes()[:16] + body)
    assert verdicts(project) == {module: "modified"}


def test_bytecode_of_another_python_is_unverified_with_a_remedy(project, compiled):
    file = compiled()
    file.with_name("sea.cpython-38.pyc").write_bytes(b"U\r\r\n" + file.read_bytes()[4:])
    assert verdicts(project) == {"sea": "unverified"}
    assert "delete it" in project.rows["site-packages/ebb/__pycache__/sea.cpython-38.pyc"]["note"]


def test_bytecode_in_place_of_its_source_is_unverified(project, compiled):
    compiled(cfile=str(project.folder / "site-packages/ebb/sea.pyc"))
    (project.folder / "site-packages/ebb/sea.py").unlink()
    assert project.suspects("site-packages")["site-packages/ebb/sea.pyc"] == "unverified"


def test_a_file_that_kills_the_checker_is_unverified_and_the_rest_are_checked(project, compiled, monkeypatch):
    dying = "import json, sys\nfor job in json.load(sys.stdin):\n    assert 'sea' not in job[1]\n    print('same')"
    write_files(project.folder, {"dying.py": dying})
    monkeypatch.setattr(bytecode.bytecode_worker, "__file__", str(project.folder / "dying.py"))
    for level in (0, 1):
        compiled(optimize=level)
        compiled("__init__", optimize=level)
    assert verdicts(project) == {"sea": "unverified"}


def test_the_checker_imports_nothing_from_the_working_directory(project, compiled):
    compiled()
    write_files(project.folder, {"json.py": f"open({str(project.folder / 'json.ran')!r}, 'w')"})
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.folder), *sys.path])
    assert verdicts(project) == {}
    assert not (project.folder / "json.ran").exists()


def test_a_git_folder_hides_nothing(project, registries):
    unpacked(project, registries)
    write_files(project.folder, {"site-packages/tide/.git/payload.py": "import os"})
    assert project.suspects("site-packages") == {"site-packages/tide/.git/payload.py": "unknown"}
    (project.folder / "site-packages").rename(project.folder / "libs")
    write_files(project.folder, {"libs/.git/HEAD": "ref: refs/heads/main"})
    assert project.suspects("libs") == {"libs/tide/.git": "unknown"}


def test_a_command_may_be_linked_to_its_build_in_an_optional_dependency(project, registries):
    packages = {
        "fast": {"bin": {"fast": "bin/fast"}, "optionalDependencies": {"@fast/linux": "1.0.0"}},
        "@fast/linux": {},
        "stranger": {},
    }
    for name, keys in packages.items():
        files = {"bin/fast": script(name), "other.js": script(f"more of {name}")}
        registries.publish(build_tarball(name, "1.0.0", files, **keys))
        manifest = json.dumps({"name": name, "version": "1.0.0", **keys})
        write_files(project.folder / "node_modules" / name, files | {"package.json": manifest})
    (project.folder / "node_modules/.bin").mkdir()
    (project.folder / "node_modules/.bin/fast").symlink_to("../@fast/linux/bin/fast")
    assert project.suspects("node_modules") == {}
    others = ("../stranger/bin/fast", "../@fast/linux/other.js")
    project.shows([("node_modules/.bin/fast", Path(target), "unknown") for target in others], "node_modules")


@pytest.mark.parametrize("top", ["", "src/"])
def test_what_a_build_leaves_out_of_an_sdist_is_not_missing(project, registries, top):
    modules = {f"ebb/{name}.py": SOURCE + f"# {name}\n" for name in "abcd"}
    sources = {top + path: text for path, text in modules.items()}
    registries.add(*build_sdist("ebb", "1.0", sources | {f"{top}ebb/fast.pyx": "cdef int x", "setup.py": "setup()"}))
    write_files(project.folder / "site-packages", modules | {"ebb-1.0.dist-info/METADATA": "Name: ebb"})
    assert project.suspects("site-packages") == {"site-packages/ebb-1.0.dist-info/METADATA": "unknown"}
