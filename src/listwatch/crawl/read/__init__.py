"""From a link to what its page lists, fit to store."""
