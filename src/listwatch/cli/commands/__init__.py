"""The commands: each parses its arguments, calls `service` and prints the result. `cli.COMMANDS` lists them."""
