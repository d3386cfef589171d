"""Python's packages: wheels and sdists, requirements and lock files, start-up files and site-packages."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.python.artefacts import is_wheel, likeness
from listwatch.ecosystems.python.installing import PythonInstaller
from listwatch.ecosystems.python.locks import add_pin
from listwatch.ecosystems.python.manifests import is_manifest, read_format, read_manifest
from listwatch.ecosystems.python.versions import fits_pin, public_version, range_test, version_key

ECOSYSTEM = Ecosystem(
    version_key=version_key,
    public_version=public_version,
    fits_pin=fits_pin,
    range_test=range_test,
    is_source_archive=lambda purl: purl.file_name is not None and not is_wheel(purl.file_name),
    is_build=lambda purl: is_wheel(purl.file_name or ""),
    likeness=likeness,
    is_manifest=is_manifest,
    read_manifest=read_manifest,
    read_format=read_format,
    add_pin=add_pin,
    installer=PythonInstaller,
)
