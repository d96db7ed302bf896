"""The ``ni1000`` command. Each subcommand parses, calls one function and prints."""
