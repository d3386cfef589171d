"""Python's packages: wheels and sdists, requirements and lock files, start-up files and site-packages."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.python.artefacts import is_wheel, likeness
from listwatch.ecosystems.python.contents import (
    command_entries,
    command_names,
    describe_hook,
    hook_files,
    is_build_record,
    read_dependency,
)
from listwatch.ecosystems.python.installing import PythonInstaller
from listwatch.ecosystems.python.locks import add_pin
from listwatch.ecosystems.python.manifests import is_manifest, read_format, read_manifest
from listwatch.ecosystems.python.modules import module_entries, module_names
from listwatch.ecosystems.python.precedence import displaces
from listwatch.ecosystems.python.registries import PythonRegistries
from listwatch.ecosystems.python.toml_manifests import own_packages
from listwatch.ecosystems.python.versions import fits_pin, public_version, range_test, version_key
from listwatch.ecosystems.python.wheel import no_wheel_hook

ECOSYSTEM = Ecosystem(
    version_key=version_key,
    public_version=public_version,
    fits_pin=fits_pin,
    range_test=range_test,
    is_source_archive=lambda purl: purl.file_name is not None and not is_wheel(purl.file_name),
    is_build=lambda purl: is_wheel(purl.file_name or ""),
    runs_anywhere=lambda purl: (purl.file_name or "").endswith("-any.whl"),
    likeness=likeness,
    is_manifest=is_manifest,
    read_manifest=read_manifest,
    read_format=read_format,
    add_pin=add_pin,
    own_packages=own_packages,
    installer=PythonInstaller,
    registries=PythonRegistries(),
    is_judged=True,
    read_dependency=read_dependency,
    command_names=command_names,
    describe_hook=describe_hook,
    hook_files=hook_files,
    source_hook=no_wheel_hook,
    displaces=displaces,
    is_build_record=is_build_record,
    build_noun="wheel",
    source_noun="sdist",
    module_entries=module_entries,
    command_entries=command_entries,
    module_names=module_names,
)
