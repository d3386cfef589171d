"""The steps from the lines of a block to its rows: where each row starts and ends, its name, digest and remarks."""
