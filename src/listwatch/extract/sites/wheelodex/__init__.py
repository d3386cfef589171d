"""Wheelodex, which shows the metadata and files of Python wheels."""

from listwatch.extract.sites.wheelodex.extractor import WheelodexExtractor

__all__ = ["WheelodexExtractor"]
