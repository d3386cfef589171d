"""A Python simple index, and the wheels on it."""

from listwatch.extract.pypi.extractor import PypiExtractor

__all__ = ["PypiExtractor"]
