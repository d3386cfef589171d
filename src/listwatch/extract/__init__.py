"""From a page to entries and links, one module a site."""
