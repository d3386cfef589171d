"""Crawling on a schedule."""
