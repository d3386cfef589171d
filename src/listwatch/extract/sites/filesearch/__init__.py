"""The result pages of LeakIX's file search."""

from listwatch.extract.sites.filesearch.extractor import FilesearchExtractor

__all__ = ["FilesearchExtractor"]
