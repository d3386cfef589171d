"""npm's packages: package.json and lock files, ranges, install scripts and node_modules."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.npm.contents import (
    command_entries,
    command_names,
    describe_hook,
    hook_files,
    name_hook,
    read_dependency,
)
from listwatch.ecosystems.npm.installing import NpmInstaller
from listwatch.ecosystems.npm.locks.pins import add_pin
from listwatch.ecosystems.npm.manifests import is_manifest, read_format, read_manifest
from listwatch.ecosystems.npm.registries import NpmRegistries
from listwatch.ecosystems.npm.versions import range_test
from listwatch.ecosystems.npm.workspaces import own_packages
from listwatch.ecosystems.version_order import semver_key

ECOSYSTEM = Ecosystem(
    version_key=semver_key,
    range_test=range_test,
    is_manifest=is_manifest,
    read_manifest=read_manifest,
    read_format=read_format,
    add_pin=add_pin,
    own_packages=own_packages,
    installer=NpmInstaller,
    registries=NpmRegistries(),
    is_judged=True,
    read_dependency=read_dependency,
    command_names=command_names,
    name_hook=name_hook,
    describe_hook=describe_hook,
    hook_files=hook_files,
    command_entries=command_entries,
)
