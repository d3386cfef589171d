"""The result pages of LeakIX's file search."""

from listwatch.extract.filesearch.extractor import FilesearchExtractor

__all__ = ["FilesearchExtractor"]
