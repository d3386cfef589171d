"""Buckets and forges for tests: real servers, and imitations of those that cannot be run here."""
