"""An index in which to look up what people paste from other sites, for the command and for the pages."""

from listwatch.model.entry import Entry, file_entry
from tests.support.index import record
from tests.support.releases import release_entries, sha256
from tests.support.simple_index import record_digest

API, MODELS = ("def get(url): return request('get', url)\n", "class Response:\n    status_code = None  # so far\n")
TARBALL = sha256("tide")


def wheel(name, version, files, requires=(), stem=None):
    file_name = f"{stem or name.replace('-', '_')}-{version}-py3-none-any.whl"
    listing = f"pkg:pypi/{name}@{version}?file_name={file_name}"
    release, *rest = release_entries(listing, files)
    release.name = file_name
    return [release, *rest, *(Entry("dependency", it, it, listing=listing) for it in requires)]


def on_mirror(path, **facts):
    return file_entry(path, url=f"https://mirror.example.org:8443/pub/{path}", host="mirror.example.org", **facts)


def symbol(name, sort, parameters=""):
    return Entry("symbol", name + parameters, name, attrs={"type": sort})


async def fill(database):
    vendored = {"pip/_vendor/requests/api.py": API, "pip/_vendor/requests/models.py": MODELS}
    wheels = [
        *wheel("pip", "25.0", {"pip/__init__.py": "", **vendored}),
        *wheel("twine", "6.0", {"twine/__init__.py": ""}, ["requests", "requests-toolbelt", "typing-extensions"]),
        *wheel("requests", "2.32.3", {"requests/api.py": API, "requests/models.py": MODELS}),
        *wheel("requests", "2.32.4", {"requests/api.py": API + "#", "requests/models.py": MODELS + "#"}),
        *wheel("requests-toolbelt", "1.0.0", {"requests_toolbelt/__init__.py": ""}, ["requests"]),
        *wheel("typing-extensions", "4.12", {"typing_extensions.py": ""}),
        *wheel("mlbench-core", "3.0", {"mlbench_core/api.py": ""}, stem="MLBench.core"),
    ]
    await record(database, "wheels", wheels)
    await record(database, "mirror", [on_mirror("tide/1.0/tide.tgz", sha256=TARBALL), on_mirror("tides/README")])
    leaked = Entry("file", "192.0.2.10/files/app/main.c", "main.c", "files/app/main.c", host="192.0.2.10")
    await record(database, "exposed", [leaked])
    symbols = [
        symbol("tide", "namespace"),
        symbol("tide::Gauge", "class"),
        symbol("tide::Gauge::read", "function", "(int)"),
        symbol("tide::mean", "function", "(std::vector<double>)"),
        symbol("tide::Ring< std::size_t >", "class"),
        symbol("tide_table", "variable"),
    ]
    await record(database, "api", symbols)


#: What is pasted, and the names of the entries that it finds.
PASTED = {
    "mirror.example.org": ["README", "tide.tgz"],
    "Mirror.example.org:8443": ["README", "tide.tgz"],
    "mirror.example.org:8443/pub/tide/": ["tide.tgz"],
    "192.0.2.10": ["main.c"],
    "192.0.2.10/files/app/": ["main.c"],
    "/files/app/": ["main.c"],
    "/tide/": ["tide.tgz"],
    "/pub/": ["README", "tide.tgz"],
    "/pub/tide/1.0/": ["tide.tgz"],
    "/pub/tide/1.0/tide.tgz": ["tide.tgz"],
    f"{TARBALL}  renamed (1).tgz": ["tide.tgz"],
    f"{TARBALL} *renamed.tgz": ["tide.tgz"],
    f"{TARBALL} ./downloads/tide.tgz": ["tide.tgz"],
    f"{TARBALL}  -": ["tide.tgz"],
    f"SHA2-256(x.tgz)= {TARBALL}": ["tide.tgz"],
    f"SHA256: {TARBALL}": ["tide.tgz"],
    f"x/y.py,{record_digest(b'tide')},4": ["tide.tgz"],
    f"https://files.example.org/x.whl#sha256={TARBALL}": ["tide.tgz"],
    f"--hash=sha256:{TARBALL}": ["tide.tgz"],
    f"--hash=sha256:{'0' * 64} \\ --hash=sha256:{TARBALL} \\": ["tide.tgz"],
    f"tide==1.0 ; os_name == 'posix' \\\n  --hash=sha256:{TARBALL}\n  # via kelp": ["tide.tgz"],
}
