"""The directory indexes of web servers."""

from listwatch.extract.sites.directory.extractor import DirectoryExtractor

__all__ = ["DirectoryExtractor"]
