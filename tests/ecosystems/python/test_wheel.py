import pytest

from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, dependency_entry, record_row, wheel_extraction


def entries(kind, **contents):
    found = wheel_extraction(release_entry(artefact_purl("demo-1.0-py3-none-any.whl")), WheelContents(**contents))
    return [entry for entry in found.entries if entry.kind == kind]


@pytest.mark.parametrize(
    ("name", "project", "expected"),
    [
        ("Zope.Interface-7.2-cp311-cp311-win32.whl", "zope-interface", "7.2"),
        ("demo-1.0-2build-py3-none-any.whl", "demo", "1.0"),
        ("demo-1.0.0RC1-py3-none-any.whl", "demo", "1.0.0rc1"),
        ("demo-2.1+cpu-py3-none-any.whl", "demo", "2.1+cpu"),
        ("demo-2.1_cpu-py3-none-any.whl", "demo", "2.1+cpu"),
        ("demo-1.0_1-py3-none-any.whl", "demo", "1.0.post1"),
        ("demo-2to3-1.0-1.tar.gz", "demo-2to3", "1.0.post1"),
        ("pytz-2004d.zip", "pytz", "2004d"),
        ("demo-1.0-py2.7.egg", "demo", "1.0"),
        ("other-1.0.tar.gz", "demo", None),
        ("demo-1.0.whl", "demo", None),
        ("demo-1.0-py3-none-any.whl.metadata", "demo", None),
        ("demo-1.0\x1b.tar.gz", "demo", None),
    ],
)
def test_a_file_name_gives_its_version(name, project, expected):
    purl = artefact_purl(name, project)
    assert (purl and purl.version) == expected


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        (
            'pysocks!=1.5.7,>=1.5.6; extra == "socks"',
            ['PySocks (!=1.5.7,>=1.5.6); extra == "socks"', "pysocks >= 1.5.6, != 1.5.7 ;extra=='Socks'"],
        ),
        ("a-b[x,y-z]", ["A.b[Y_z, x]", "a_b [x,y.z] ()"]),
        ('a; os_name == "nt" and extra == "b-c"', ["a ; os.name=='nt' and extra == 'B_c'"]),
        ('a @ https://example.org/a;1.zip ; extra == "x"', ["A@https://example.org/a;1.zip ; extra=='x'"]),
        ("a>=3.6.*", ["a (>=3.6.*)"]),
        ("a (1.0)", ["a (1.0)"]),
    ],
)
def test_every_spelling_of_a_requirement_has_one_key(key, spellings):
    assert {dependency_entry(text).key for text in [key, *spellings]} == {key}


def test_a_dependency_is_named_for_its_project():
    entry = dependency_entry("Zope.Interface[test] (>=5); python_version<'3.12'")
    assert entry.name == "zope-interface"
    assert entry.attrs == {"specifier": ">=5", "extras": ["test"], "marker": 'python_version < "3.12"'}


def test_metadata_becomes_attributes_without_the_description():
    fields = [("License", "A\n    B"), ("Classifier", "X"), ("Home-page", "UNKNOWN"), ("Description", "Long")]
    [release] = entries("release", fields=[*fields, ("Yanked", "no")], top_level=["demo", ""])
    assert release.attrs == {"license": "A B", "classifier": ["X"], "metadata_yanked": "no", "top_level": ["demo"]}


def test_entry_points_are_keyed_by_group_and_name():
    lines = ["# a = comment", "[console_scripts]", "Run=demo.cli : main[a, b]", "", "[ x.y ]", "a:b = demo"]
    assert [(it.key, it.attrs["value"]) for it in entries("entry_point", entry_points=lines)] == [
        ("console_scripts:Run", "demo.cli:main [a,b]"),
        ("x.y:a:b", "demo"),
    ]


def test_pth_files_that_reach_site_packages_are_hooks():
    paths = ["a.pth", "demo-1.0.data/purelib/b.pth", "demo-1.0-py3.11-nspkg.pth", "demo/weights.pth"]
    paths += ["demo-1.0.data/data/c.pth", "demo-1.0.data/platlib/a.pth"]
    hooks = entries("hook", files=[WheelFile(path) for path in paths])
    assert {hook.key for hook in hooks} == {"a.pth", "b.pth", "c.pth", "demo-nspkg.pth", "demo-1.0.data/platlib/a.pth"}


@pytest.mark.parametrize(
    ("path", "hook"),
    [
        (".data/purelib/a.pth", "a.pth"),
        ("d.data/data/Lib/sitecustomize.py", "sitecustomize.py"),
        ("d.data/data/lib/python3.12/sitecustomize.py", "lib/python3.12/sitecustomize.py"),
        ("d.data/data/lib/python3.12/encodings/aliases.py", "lib/python3.12/encodings/aliases.py"),
        ("d.data/data/lib/python312.zip", "lib/python312.zip"),
        ("d.data/scripts/python._pth", "python._pth"),
        ("d.data/data/pyvenv.cfg", "pyvenv.cfg"),
        ("d.data/data/lib/python3.12/site-packages/demo/a.py", None),
        ("d.data/data/share/demo/sitecustomize.py", None),
        ("d.data/data/lib/libdemo.so", None),
    ],
)
def test_what_lands_beside_site_packages_may_be_a_hook(path, hook):
    assert [it.key for it in entries("hook", files=[WheelFile(path)])] == ([hook] if hook else [])


def test_a_digest_of_another_kind_or_a_malformed_one_is_unknown():
    assert record_row("a\\b.py", ["sha512=abc", "sha256=b'x'"], 3) == WheelFile("a/b.py", None, 3)


@pytest.mark.parametrize(
    ("path", "hook"),
    [
        ("a.start", ("a.start", "start")),
        ("x/../a.pth", ("a.pth", "pth")),
        ("sitecustomize.py", ("sitecustomize.py", "sitecustomize")),
        ("usercustomize/__init__.py", ("usercustomize/__init__.py", "sitecustomize")),
        ("sitecustomize.cpython-311-x86_64-linux-gnu.so", ("sitecustomize.so", "sitecustomize")),
        ("demo-1.0.data/platlib/sitecustomize.pyc", ("sitecustomize.pyc", "sitecustomize")),
        ("demo-1.0.data/data/lib/python3.13t/site-packages/a.pth", ("a.pth", "pth")),
        ("demo-1.0.data/data/Lib/site-packages/a.start", ("a.start", "start")),
        ("demo-1.0.data/data/local/lib/python3.11/dist-packages/a.pth", ("a.pth", "pth")),
        ("demo/sitecustomize.py", None),
        ("demo/weights.pth", None),
        ("sitecustomize.pyi", None),
        ("demo-1.0.data/scripts/a.start", None),
        ("demo-1.0.data/data/share/a.pth", None),
        ("demo-1.0.data/data/lib/python3.11/site-packages/demo/a.pth", None),
    ],
)
def test_what_python_runs_at_start_is_a_hook(path, hook):
    hooks = [(it.key, it.attrs["type"], it.attrs["file"]) for it in entries("hook", files=[WheelFile(path)])]
    assert hooks == ([(*hook, path)] if hook else [])
