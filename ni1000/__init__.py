"""A city block classifier core for FPGAs. docs/python.md lists the public names."""
