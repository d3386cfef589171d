"""From a link to a page."""
