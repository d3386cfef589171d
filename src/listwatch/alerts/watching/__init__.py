"""Turning what a source's crawls record into alerts: what to judge, when, and what is news."""
