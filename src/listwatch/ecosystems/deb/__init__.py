"""Debian's packages: the order of their versions, and their dependencies."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.deb.versions import version_key

ECOSYSTEM = Ecosystem(version_key=version_key, any_architecture="all")
