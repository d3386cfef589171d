"""Quick crawls, which read only the pages that are likely to show news."""
