"""Three days of watching a sample site, told with the real command line. Run it with `make demo`."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

from sample_site.content import monday, tuesday, wednesday
from sample_site.pages import package_lock, render
from sample_site.server import serving

EXAMPLES = Path(__file__).resolve().parent
#: The host in sources/*.toml that stands for the sample site, whose port is known only once it listens.
PLACEHOLDER = "https://sample.example.org"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=EXAMPLES.parent / "build" / "demo", help="where its files go")
    folder = parser.parse_args().folder
    config, index = folder / "config", folder / "index.db"
    os.environ.update(LISTWATCH_CONFIG=str(config), LISTWATCH_DB=str(index), no_proxy="127.0.0.1")
    pages: dict[str, str | bytes] = {}
    with serving(pages) as url:
        pages.update(render(monday(), url))
        start_afresh(config, index, url)
        say("Monday. Five sources (examples/sources/) watch a sample site. The first crawl takes the baseline.")
        listwatch("crawl")
        pages.update(render(tuesday(), url))
        say("Tuesday. One directory of the mirror shows a maintenance page: it fails, and its files are not removed.")
        listwatch("crawl", status=1)
        say("What changed?")
        listwatch("changes", "baseline:false")
        say("Two patch releases came out. Does either need a look?")
        listwatch("alerts")
        say("The Python one only rebuilt its native code. What exactly did the npm one do?")
        listwatch("diff", "pkg:npm/@example/tides@2.4.0", "pkg:npm/@example/tides@2.4.1")
        say("And what does that install script do? It is fetched, checked against the index, and shown.")
        listwatch("diff", "pkg:npm/@example/tides@2.4.0", "pkg:npm/@example/tides@2.4.1", "--patch", "setup.js")
        say("A pull request bumps that package in a lock file. A review in CI fails it, with exit status 1.")
        base, lock = folder / "base-lock.json", folder / "package-lock.json"
        base.write_text(package_lock(monday(), url))
        lock.write_text(package_lock(tuesday(), url))
        listwatch("review", short(base), short(lock), "--registry", f"{url}/registry/", status=1)
        pages.update(render(wednesday(), url))
        say(
            "Wednesday. The mirror has a new file. A quick crawl, which the daemon makes every five minutes, reads "
            "only the start page and the directory whose time has moved."
        )
        listwatch("crawl", "--quick", "mirror")
    say("Search covers every source, and still has the files of the directory that is down.")
    listwatch("search", "ports OR tide::height")
    say("A server of ours has turned up in the file search engine. Are its files what was published?")
    listwatch("identify", "--query", "host:203.0.113.7")
    say("To browse this index in the web pages, run this and open the address that it prints:")
    program = Path(sysconfig.get_path("scripts"), "listwatch")
    print(" ", shlex.join([short(program), "--config", short(config), "--db", short(index), "serve"]))


def start_afresh(config: Path, index: Path, url: str) -> None:
    for file in index.parent.glob(f"{index.name}*"):
        shutil.rmtree(file) if file.is_dir() else file.unlink()
    (config / "sources").mkdir(parents=True, exist_ok=True)
    for file in (EXAMPLES / "sources").glob("*.toml"):
        (config / "sources" / file.name).write_text(file.read_text().replace(PLACEHOLDER, url))


def say(text: str) -> None:
    width = min(shutil.get_terminal_size((120, 0)).columns, 120)
    print("\n" + styled(textwrap.fill(text, width, initial_indent="# ", subsequent_indent="# "), "36"))


def listwatch(*arguments: str, status: int = 0) -> None:
    print(styled(f"$ listwatch {shlex.join(arguments)}", "1"), flush=True)
    ended = subprocess.run([sys.executable, "-m", "listwatch", *arguments], stderr=subprocess.STDOUT).returncode
    if ended != status:
        sys.exit(f"The demo expected exit status {status} of that command, and got {ended}.")


def styled(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


if __name__ == "__main__":
    main()
