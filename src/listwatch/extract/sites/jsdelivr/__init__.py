"""jsDelivr: the directory pages of its CDN, and its data API."""

from listwatch.extract.sites.jsdelivr.extractor import JsdelivrExtractor

__all__ = ["JsdelivrExtractor"]
