"""A small site with all five kinds of listing, as it is on two days. Every name in it is invented."""
