"""The source type of the made-up ecosystem."""
