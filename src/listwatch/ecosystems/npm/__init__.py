"""npm's packages: package.json and lock files, ranges, install scripts and node_modules."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.npm.installing import NpmInstaller
from listwatch.ecosystems.npm.manifests import is_manifest, read_manifest
from listwatch.ecosystems.version_order import semver_key

ECOSYSTEM = Ecosystem(
    version_key=semver_key, is_manifest=is_manifest, read_manifest=read_manifest, installer=NpmInstaller
)
