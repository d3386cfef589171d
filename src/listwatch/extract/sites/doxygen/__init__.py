"""Doxygen's HTML reference pages: one entry for each symbol."""

from listwatch.extract.sites.doxygen.extractor import DoxygenExtractor

__all__ = ["DoxygenExtractor"]
