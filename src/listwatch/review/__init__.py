"""Judging a change to a lock file, by the rules of the alerts."""
