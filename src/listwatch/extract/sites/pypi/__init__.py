"""A Python simple index, and the wheels on it."""

from listwatch.extract.sites.pypi.extractor import PypiExtractor

__all__ = ["PypiExtractor"]
