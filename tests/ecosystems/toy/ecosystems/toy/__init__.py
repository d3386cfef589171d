"""A made-up ecosystem, whose lock file has a line "NAME VERSION" for each package."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.formats import read_file
from listwatch.ecosystems.manifest import Pin, Wanted


def read_format(manifest, path, text, form, registry):
    for number, line in enumerate(text.splitlines(), 1):
        match line.split():
            case [name, version]:
                manifest.wanted.append(Wanted(name, version))
                manifest.pins.append(Pin("toy", name, version))
            case [_, *_]:
                manifest.report(path, number, 'expected "NAME VERSION"')


ECOSYSTEM = Ecosystem(
    is_judged=True,
    lock_names=("toy.lock",),
    read_format=read_format,
    is_manifest=lambda path: path.name == "toy.lock",
    read_manifest=lambda path, registry: read_file(path, "toy", registry),
)
