"""`review --base REF` without a file, and the commit hook that is built on it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.reviewing import Checkout, current_program

NPM, UV = "package-lock.json", "uv.lock"


def test_every_changed_lock_is_reviewed_from_any_folder(checkout, site):
    locks = [("web", NPM), ("api", UV), ("docs", "requirements.txt")]
    checkout.commit(*(checkout.lock(name, "tide@1.4.0", side=side) for side, name in locks))
    assert "no lock file has changed since HEAD" in checkout.run("review", "--base", "HEAD").stderr
    for side, name in locks[:2]:
        checkout.lock(name, "tide@1.4.1", side=side)
    shown = checkout.run("review", "--base", "HEAD").stdout
    assert re.findall(r"^\S+$", shown, re.MULTILINE) == [f"api/{UV}", f"web/{NPM}"]
    checkout.lock(UV, "tide@1.4.2", side="api")
    checkout.folder /= "web"
    assert f"HIGH  tide 1.4.2 (was 1.4.0) in ../api/{UV}" in checkout.run("review", "--base", "HEAD", status=1).stdout
    checkout.run("review", "--base", "HEAD", "--skip-lock", "api/*")
    assert "give a lock file, or --base" in checkout.run("review", status=2).stderr


@pytest.mark.parametrize("is_staged", [True, False])
@pytest.mark.parametrize(("side", "name"), [("app", NPM), ("web", "yarn.lock")])
def test_a_lock_that_moves_or_is_written_by_another_installer_keeps_its_base(checkout, side, name, is_staged):
    checkout.commit(old := checkout.lock(NPM, "tide@1.4.0", "rush@4.2.0", "reed@2.0.0", side="web"))
    (checkout.folder / old).unlink()
    lock = checkout.lock(name, "tide@1.4.1", "rush@4.2.0", "reed@2.0.0", side=side)
    if is_staged:
        checkout.git("add", old, lock)
    for files in ([], [lock]):
        assert "1 bumped, 2 unchanged" in checkout.run("review", *files, "--base", "HEAD").stdout


def test_a_file_that_an_unchanged_lock_includes_counts(checkout):
    checkout.commit(checkout.write("requirements.txt", "-r pins.cfg\n"), checkout.write("pins.cfg", "tide==1.4.0\n"))
    checkout.write("pins.cfg", "tide==1.4.2\n")
    assert checkout.high("--base", "HEAD") == {"tide@1.4.2": ["hook-added"]}


def test_a_lock_that_is_a_link_changes_with_its_target(checkout):
    target = (checkout.folder / checkout.lock(NPM, "tide@1.4.0")).rename(checkout.folder / "pins.json")
    (checkout.folder / NPM).symlink_to(target.name)
    checkout.commit(NPM, target)
    checkout.lock(NPM, "tide@1.4.2")
    assert checkout.high("--base", "HEAD") == {"tide@1.4.2": ["hook-added"]}


def test_a_failing_review_names_commands_that_show_why(checkout, site):
    checkout.commit(checkout.lock(NPM, "tide@1.4.0", "reed@2.0.0", side="web"))
    lock = checkout.lock(NPM, "tide@1.4.2", "reed@2.0.0", side="web")
    checkout.edit(lock, f"{site.url}/registry/reed", "https://other.example.org/reed")
    said = checkout.run("review", "--base", "HEAD", status=1).stderr
    git, review = (shlex.split(it) for it in re.findall(r"^To .*?: (.*)", said, re.MULTILINE))
    assert b"other.example.org" in subprocess.check_output(git, cwd=checkout.folder, env=checkout.env)
    assert "+++ b/setup.js" in checkout.run(*review[1:], status=1).stdout


def test_an_empty_revision_as_an_unset_variable_gives_is_refused(checkout):
    checkout.commit(checkout.lock(NPM, "tide@1.4.0"))
    assert "git has no revision ''" in checkout.run("review", "--base", "", status=2).stderr


def test_a_changed_lock_that_cannot_be_read_fails_and_an_unchanged_one_does_not(checkout):
    files = [checkout.write(name, "{ not a lock") for name in (f"fixtures/{NPM}", "Cargo.lock", "bun.lockb")]
    checkout.commit(*files)
    checkout.run("review", "--base", "HEAD")
    for name in files:
        checkout.write(name, "{ still none")
    failed = checkout.run("review", "--base", "HEAD", status=1)
    assert "2 not judged" in failed.stdout
    assert "Cargo.lock changed, and is not reviewed" in failed.stderr


def test_a_deny_list_holds_for_the_locks_that_did_not_change(checkout):
    checkout.commit(checkout.lock(NPM, "tide@1.4.0"))
    assert checkout.high("--base", "HEAD", "--deny", checkout.write("deny", "pkg:npm/tide")) == {
        "tide@1.4.0": ["denied"]
    }


def test_a_shallow_clone_that_hides_the_base_never_passes(checkout, site, tmp_path):
    for version in ("1.4.0", "1.4.2"):
        checkout.commit(checkout.lock(NPM, f"tide@{version}"))
    checkout.git("clone", "-q", "--depth=1", checkout.folder.as_uri(), "clone")
    assert "fetch all history" in Checkout(tmp_path / "clone", site).run("review", "--base", "auto", status=2).stderr


@pytest.mark.external
def test_the_manuals_pre_commit_recipe(tmp_path, site):
    manual = (Path(__file__).parents[2] / "docs" / "review.md").read_text()
    [recipe] = re.findall(r"```yaml\n(repos:.*?)```", manual, re.DOTALL)
    checkout = Checkout(tmp_path / "project", site, tmp_path / "index.db")
    checkout.env |= {"PATH": f"{Path(sys.executable).parent}:{checkout.env['PATH']}", "HOME": str(tmp_path)}

    def pre_commit(*arguments):
        command = [current_program("pre-commit"), *arguments]
        return subprocess.run(command, cwd=checkout.folder, env=checkout.env, capture_output=True, text=True)

    checkout.git("init", "-q", "--initial-branch=main")
    assert pre_commit("install").returncode == 0
    checkout.commit(checkout.write(".pre-commit-config.yaml", recipe), checkout.lock(UV, "reed@2.0.0"))
    checkout.git("switch", "-qc", "bump")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        checkout.commit(checkout.lock(UV, "tide@1.4.2", "reed@2.0.0"))
    assert b"hook-added" in refusal.value.stderr
    checkout.git("commit", "-qm", "Bump", "--no-verify")
    checkout.commit(checkout.write("README", "A later commit does not hide it."))
    for arguments in (["--all-files"], ["--from-ref", "main", "--to-ref", "HEAD"]):
        failed = pre_commit("run", *arguments)
        assert (failed.returncode, "hook-added" in failed.stdout) == (1, True)
    checkout.commit(checkout.lock(UV, "tide@1.4.1", "reed@2.0.0"))
    assert pre_commit("run", "--all-files").returncode == 0


@pytest.mark.parametrize(
    ("file", "text"),
    [("pins.cfg", "<html>"), ("pnpm-workspace.yaml", "a: &a {}\n<<: *a")],
)
def test_a_change_that_leaves_an_unchanged_lock_unreadable_fails(checkout, file, text):
    checkout.write("requirements.txt", "-r pins.cfg\n")
    checkout.write("pins.cfg", "tide==1.4.0\n")
    checkout.lock("pnpm-lock.yaml", "tide@1.4.0")
    checkout.commit("requirements.txt", "pins.cfg", "pnpm-lock.yaml")
    checkout.git("add", checkout.write(file, text))
    assert file in checkout.run("review", "--base", "HEAD", status=1).stdout


def test_requirements_are_found_a_folder_deeper_and_a_new_blank_file_passes(checkout):
    checkout.commit(checkout.write("requirements/py311/base.txt", "tide==1.4.0\n"))
    checkout.write("requirements.txt", "")
    checkout.run("review", "--base", "HEAD")
    checkout.write("requirements/py311/base.txt", "tide==1.4.2\n")
    assert checkout.high("--base", "HEAD") == {"tide@1.4.2": ["hook-added"]}


def test_a_lock_that_was_removed_is_named(checkout):
    checkout.commit(checkout.lock(NPM, "tide@1.4.0"))
    checkout.git("mv", NPM, "npm-shrinkwrap.json")
    assert "removed" not in checkout.run("review", "--base", "HEAD").stderr
    (checkout.folder / "npm-shrinkwrap.json").unlink()
    said = checkout.run("review", "--base", "HEAD").stderr
    assert said == f"Note: {NPM} was removed, so it no longer fixes what is installed.\n"
