"""The rules of each package ecosystem."""
