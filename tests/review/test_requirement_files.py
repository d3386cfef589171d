import pytest


@pytest.mark.parametrize(
    "text", ["--no-binary :all:\ntide==1.4.0", "tide==1.4.0\n--no-binary=reed,Tide", "tide==1.4.0 --global-option=-q"]
)
def test_building_from_source_is_a_hook(checkout, text):
    (checkout.folder / "old.txt").write_text("tide==1.4.0\n")
    (checkout.folder / "new.txt").write_text(text)
    assert checkout.high("old.txt", "new.txt") == {"tide@1.4.0": ["hook-added"]}
    assert checkout.high("new.txt", "new.txt", status=0) == {}
    assert checkout.high("new.txt", "old.txt", status=0) == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "FROM python:3.14\nWORKDIR /app/\nCOPY ./app /app\n"),
        ("Makefile", "all: build\n\tpip install .\ntide\n"),
        ("LICENSE.txt", "Licence\n\nYou may use it.\nYou may copy it.\nYou may sell it.\n"),
    ],
)
def test_a_file_that_lists_no_packages_is_refused(checkout, name, text):
    (checkout.folder / name).write_text(text)
    assert "is not a requirements file" in checkout.run("review", name, status=2).stderr
