"""The `custom` type: any HTML or JSON listing, described by selectors in its source file."""

from listwatch.extract.sites.custom.extractor import CustomExtractor

__all__ = ["CustomExtractor"]
