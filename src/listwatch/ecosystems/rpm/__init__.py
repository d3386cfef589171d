"""RPM packages: the order of their versions."""

from listwatch.ecosystems import Ecosystem
from listwatch.ecosystems.rpm.versions import version_key

ECOSYSTEM = Ecosystem(version_key=version_key, any_architecture="noarch")
