"""Reading the index by listing, release, folder and source."""
