"""A wheel that was replaced on its index, as the command, the Python API and the page tell of it."""

import pytest

from listwatch import open_index
from tests.support.releases import sha256, write_files
from tests.support.server import Server
from tests.support.simple_index import SimpleIndex, build_wheel, unpack
from tests.support.web import served

FIRST = {f"tide/{name}.py": f"print('the {name}, as it was first published')\n" for name in ("gauge", "moon", "guard")}
LATER = {
    "tide/gauge.py": FIRST["tide/gauge.py"],
    "tide/moon.py": "print('the moon, as somebody made it later')\n",
    "tide.pth": "import tide.moon  # at every start of Python\n",
}


@pytest.fixture
async def wheels(database, location, tmp_path):
    """The wheel's two forms, each of which a crawl has seen."""
    index, forms = SimpleIndex(), {}
    with Server(index) as site:
        keys = f'type = "pypi"\nurl = "{site.url}/simple/"\nprojects = ["tide"]\n'
        write_files(tmp_path / "config", {"sources/py.toml": keys})
        for form, files, target in (("first", FIRST, "gauge"), ("later", LATER, "moon")):
            name, forms[form] = build_wheel(
                "tide", "1.0", files, entry_points=f"[console_scripts]\nt = tide.{target}:f\n"
            )
            index.add(name, forms[form])
            write_files(tmp_path / form, unpack(forms[form]))
            write_files(tmp_path / form, {"bin/t": f"#!/bin/python\nfrom tide.{target} import f\nsys.exit(f())\n"})
            async with open_index(location, config=tmp_path / "config") as opened:
                await opened.crawl()
    return forms


async def test_only_the_earlier_form_is_clean(wheels, location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with open_index(location, config="config") as index:
        first, later = await index.identify("first"), await index.identify("later")
        loose = await index.identify(*map(sha256, (*wheels.values(), FIRST["tide/moon.py"], LATER["tide/moon.py"])))
    assert first.is_clean, first.findings
    assert "changed after publication" in first.notes[0]
    assert "earlier form" in next(it.note for it in first.findings if it.path == "first/tide/moon.py")
    assert not later.is_clean
    assert [(it.verdict, it.release_path) for it in later.findings[:4]] == [
        ("mutated", "tide-1.0.dist-info/entry_points.txt"),
        ("mutated", "tide.pth"),
        ("mutated", "tide/moon.py"),
        ("missing", "tide/guard.py"),
    ]
    assert {it.sha256: it.verdict for it in loose.findings} == {
        **dict.fromkeys(map(sha256, (wheels["first"], FIRST["tide/moon.py"])), "match"),
        **dict.fromkeys(map(sha256, (wheels["later"], LATER["tide/moon.py"])), "mutated"),
    }


async def test_the_page_shows_changed_files_above_any_number_of_unknown_ones(wheels, database):
    files = {f"a/{n}.txt": str(n) for n in range(1100)} | LATER | {"tide/gauge.py": "edited"}
    pasted = "$ sha256sum *\n" + "".join(f"{sha256(text)}  {path}\n" for path, text in files.items())
    async with served(database) as web:
        page = await web.post("/identify", data={"digests": pasted})
        notes = (await web.post("/api/v1/identify", data=pasted)).json["notes"]
    assert page.texts(".lines > li > .badge")[:4] == ["mutated", "mutated", "modified", "unknown"]
    assert page.texts(".notice") == notes
    assert "line 1" in notes[0]
    assert "changed after publication" in notes[1]
