"""listwatch turns listing pages into a local index that remembers."""

__version__ = "0.1.0"
