"""The directory indexes of web servers."""

from listwatch.extract.directory.extractor import DirectoryExtractor

__all__ = ["DirectoryExtractor"]
