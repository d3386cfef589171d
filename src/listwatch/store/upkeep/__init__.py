"""Backing up, copying, pruning and forgetting."""
