"""Times, sizes, digests, URLs and strings, as sites and people write them."""
