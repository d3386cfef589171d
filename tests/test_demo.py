import subprocess
import sys
from pathlib import Path

from tests.support.cli import Cli

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


def test_the_demo_tells_its_story_whatever_an_earlier_run_left(tmp_path):
    (tmp_path / "index.db").write_text("left by an earlier run")
    done = subprocess.run([sys.executable, DEMO, "--folder", tmp_path], capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    steps = [" ".join(step.split()) for step in done.stdout.split("$ listwatch ")[1:]]
    _, second_crawl, changes, watch, diff, patch, review, quick, search, identify = steps
    assert "Back soon" in second_crawl
    assert "example-moon 1.3.0 → 1.3.1" in changes
    assert "example-moon" not in watch
    assert all(name in step for name in ("postinstall", "helper.node", "beacon") for step in (watch, diff, review))
    assert "# setup.js: runs at installation" in patch
    assert "+const body = JSON.stringify(process.env);" in patch
    assert "Failed: 1 high alert. Packages: 1 bumped." in review
    assert "mirror: quick crawl of 2 pages; 1 added" in quick
    assert "tables/ports-2026.csv" in search
    assert "1 modified, 1 unknown, 3 match" in identify
    assert identify.endswith(f"--db {tmp_path / 'index.db'} serve")

    cli = Cli(tmp_path, tmp_path / "index.db")
    found = cli.records("changes", "delta:new +(binary:true kind:hook kind:dependency)")
    assert sorted(it["entry"]["name"] for it in found) == ["@example/beacon", "helper.node", "postinstall"]
    news = cli.records("changes", "baseline:false")
    assert {change["entry"]["source"] for change in news} == {"api", "exposed", "mirror", "npm", "wheels"}
    assert {change["type"] for change in news} == {"added", "changed"}
