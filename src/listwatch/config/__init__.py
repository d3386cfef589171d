"""Source files and settings."""
