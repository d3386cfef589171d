"""`module:` and `command:`, which find the releases that have one."""

import importlib.machinery
import random
from dataclasses import replace

import pytest

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.python.modules import module_names
from listwatch.model.entry import Change, Entry, file_entry
from listwatch.query import parse_query
from listwatch.store.search.entries import search, stream
from listwatch.store.search.log import read_changes
from listwatch.text.purl import parse_purl
from tests.support.index import record
from tests.support.releases import release_entries, write_files

WHEELS = {
    "flask": ["flask/__init__.py", "flask/json/tag.py", "flask/templates/a.html", "flask-1.dist-info/METADATA"],
    "six": ["six.py"],
    "pip": ["pip/__init__.py", "pip/_vendor/six.py", "pip/_vendor/flask/__init__.py", "pip/x.data/scripts/inner"],
    "cffi": ["cffi/__init__.py", "_cffi_backend.cpython-312-x86_64-linux-gnu.so", "axb.pyd"],
    "protobuf": ["google/protobuf/__init__.py", "google/_upb/_message.abi3.so"],
    "google-auth": ["google/auth/__init__.py", "google/auth/jwt.py"],
    "blas": ["numpy.libs/libopenblas.so", "six-stubs/__init__.pyi", "docs/index.rst"],
    "old": ["old-1.data/purelib/kelp/sea.py", "old-1.data/platlib/q.so", "old-1.data/scripts/reed.py"],
    "ruff": ["ruff-1.data/scripts/ruff.exe", "ruff-1.data/data/bin/lint", "ruff-1.data/scripts/lib/helper"],
    "pillow": ["PIL/__init__.py"],
}


def listing_of(name):
    return f"pkg:pypi/{name}@1?file_name={name.replace('-', '_')}-1-py3-none-any.whl"


def wheel_entries(name, paths):
    return release_entries(listing_of(name), dict.fromkeys(paths, ""))


def entry_point(listing, group, name):
    return Entry("entry_point", f"{group}:{name}", name, attrs={"group": group}, listing=listing)


@pytest.fixture
async def entries(database):
    entries = [entry for name, paths in WHEELS.items() for entry in wheel_entries(name, paths)]
    entries += release_entries("pkg:npm/tsx@1.0.0", {"flask/__init__.py": "", "a.data/scripts/ruff": ""})
    entries += release_entries("pkg:pypi/sdist@1?file_name=sdist-1.tar.gz", {"six.py": ""})
    entries += [
        file_entry("six.py"),
        entry_point(listing_of("flask"), "console_scripts", "flask"),
        entry_point(listing_of("pillow"), "gui_scripts", "Viewer"),
        entry_point(listing_of("six"), "pytest11", "flask"),
        entry_point("pkg:npm/tsx@1.0.0", "bin", "tsx"),
    ]
    await record(database, "index", entries)
    return entries


async def projects(database, text, **options):
    found = [entry async for entry in stream(database, parse_query(text), **options)]
    assert {entry.kind for entry in found} <= {"release"}
    return " ".join(sorted(parse_purl(entry.listing).name for entry in found))


EXPECTED = {
    "module:flask": "flask",
    "module:flask.json": "flask",
    "module:flask.json.tag": "flask",
    "module:flask.templates": "",
    "module:fla": "",
    "module:json": "",
    "module:six": "six",
    "module:_cffi_backend": "cffi",
    "module:axb": "cffi",
    "module:a_b": "",
    "module:google": "google-auth protobuf",
    "module:google.protobuf": "protobuf",
    "module:google._upb._message": "protobuf",
    "module:google.a*": "google-auth",
    "module:*.six": "pip",
    "module:numpy": "",
    "module:docs": "",
    "module:kelp.sea": "old",
    "module:q": "old",
    "module:reed": "",
    "module:=PIL": "pillow",
    "module:(six pil)": "pillow six",
    "module:google -module:google.auth": "protobuf",
    "module:six OR command:tsx": "six tsx",
    "module:flask command:flask": "flask",
    "module:six command:flask": "",
    "command:flask": "flask",
    "command:viewer": "pillow",
    "command:ruff": "ruff",
    "command:lint": "ruff",
    "command:reed.py": "old",
    "command:helper": "",
    "command:inner": "",
    "command:*": "flask old pillow ruff tsx",
}


@pytest.mark.usefixtures("entries")
async def test_each_form_of_module_and_command_is_found_and_no_look_alike(database):
    assert {text: await projects(database, text) for text in EXPECTED} == EXPECTED


async def test_the_search_finds_the_commands_that_a_package_is_said_to_have(database, entries):
    for listing in {entry.listing for entry in entries} - {""}:
        purl = parse_purl(listing)
        for name in ecosystem_of(purl.type).command_names(it for it in entries if it.listing == listing):
            assert await projects(database, f"command:{name}") == purl.name


async def test_the_past_and_the_log_are_searched_too(database, entries):
    before = (await search(database, parse_query(""))).snapshot.last_id
    await record(database, "index", [Change("removed", replace(file_entry("six.py"), listing=listing_of("six")))])
    assert await projects(database, "module:six") == ""
    assert await projects(database, "module:six", snapshot=before) == "six"
    [change] = await read_changes(database, parse_query("command:tsx", changes=True))
    assert change.entry.listing == "pkg:npm/tsx@1.0.0"


@pytest.mark.usefixtures("entries")
async def test_pages_neither_skip_nor_repeat(database):
    query, seen, cursor = parse_query("command:*"), [], None
    while cursor or not seen:
        found = await search(database, query, limit=2, cursor=cursor)
        seen, cursor = seen + found.items, found.next
    assert seen == (await search(database, query)).items
    assert len(seen) == 5


async def test_it_agrees_with_pythons_own_finder_on_random_trees(database, tmp_path):
    chance, words = random.Random(3), ("sea", "kelp", "seal")
    endings = (".py", ".pyc", *importlib.machinery.EXTENSION_SUFFIXES)
    trees = {
        f"tree{number}": [
            "/".join(chance.choices(words, k=chance.randint(1, 2))) + chance.choice((*endings, "/__init__.py"))
            for _ in range(2)
        ]
        for number in range(25)
    }
    await record(database, "index", [entry for name, paths in trees.items() for entry in wheel_entries(name, paths)])
    folders = {name: write_files(tmp_path / name, dict.fromkeys(paths, "")) for name, paths in trees.items()}
    for module in (*words, *(f"{outer}.{inner}" for outer in words for inner in words)):
        *package, last = module.split(".")
        find = importlib.machinery.PathFinder.find_spec
        expected = [name for name, folder in folders.items() if find(last, [str(folder.joinpath(*package))])]
        assert await projects(database, f"module:{module}") == " ".join(sorted(expected)), module


def test_a_package_is_said_to_have_its_outermost_modules():
    assert {name: " ".join(module_names(paths)) for name, paths in WHEELS.items()} == {
        "flask": "flask",
        "six": "six",
        "pip": "pip",
        "cffi": "_cffi_backend axb cffi",
        "protobuf": "google._upb._message google.protobuf",
        "google-auth": "google.auth",
        "blas": "",
        "old": "kelp.sea q",
        "ruff": "",
        "pillow": "PIL",
    }
