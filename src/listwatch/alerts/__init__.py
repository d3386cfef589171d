"""Judging releases: pure rules, and the recording of their verdicts as alerts."""
