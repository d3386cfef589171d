"""One function for each thing that a user does. The commands, the web and the Python API all go through these."""
