"""Object stores: S3 and its kin, Google's XML API, and Azure."""

from listwatch.extract.sites.bucket.extractor import BucketExtractor

__all__ = ["BucketExtractor"]
