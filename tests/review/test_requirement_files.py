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


@pytest.mark.parametrize("text", ["tide==1.4.0 --no-binary :all:", "--pre --no-binary tide\ntide==1.4.0"])
def test_no_binary_counts_wherever_it_stands(checkout, text):
    base, lock = checkout.write("old/requirements.txt", "tide==1.4.0"), checkout.write("new/requirements.txt", text)
    assert checkout.high(base, lock) == {"tide@1.4.0": ["hook-added"]}


@pytest.mark.parametrize("option", ["--extra-index-url https://other.example.org/", "-f wheels", "-r more.txt"])
def test_an_option_does_not_hide_behind_another(checkout, option):
    checkout.write("new/more.txt", "tide==1.4.2")
    base = checkout.write("old/requirements.txt", "reed==2.0.0")
    checkout.run("review", base, checkout.write("new/requirements.txt", f"--pre {option}\nreed==2.0.0"), status=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "-e ./vendor/tide"),
        ("requirements.txt", "-e file:vendor/other#egg=Tide"),
        ("requirements.txt", "tide @ file:///"),
        ("pylock.toml", '[[packages]]\nname = "tide"\ndirectory = { path = "vendor/other", editable = true }'),
        ("pylock.toml", '[[packages]]\nname = "tide"\ndirectory = { path = ".." }'),
        ("Pipfile.lock", {"_meta": {}, "default": {"tide": {"path": "vendor/other", "editable": True}}}),
    ],
)
def test_a_folder_cannot_take_a_packages_place_unnoticed(checkout, name, text):
    checkout.commit(checkout.lock(name, "tide@1.4.0"))
    checkout.write(name, text)
    assert list(checkout.high("--base", "HEAD").values()) == [["lock-mismatch"]]


def test_the_projects_own_folders_may_come(checkout):
    checkout.commit(checkout.write("requirements/dev.txt", "tide==1.4.0\n"))
    checkout.write("requirements/dev.txt", "tide==1.4.1\n-e ..\n-e ./packages/member\n")
    checkout.run("review", "--base", "HEAD")


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("uv.lock", "pyproject.toml", "[tool.uv]\nno-binary = true"),
        ("uv.lock", "uv.toml", 'no-binary-package = ["Tide"]'),
        ("poetry.lock", "poetry.toml", '[installer]\nno-binary = [":all:"]'),
    ],
)
def test_a_setting_that_builds_from_source_is_a_hook_too(checkout, name, file, text):
    checkout.commit(checkout.lock(name, "tide@1.4.0"))
    checkout.git("add", checkout.write(file, text))
    assert checkout.high("--base", "HEAD") == {"tide@1.4.0": ["hook-added"]}
    checkout.commit(file)
    checkout.run("review", name, "--base", "HEAD")
