"""Delivering changes and source events to targets."""
