"""Seeded fuzzers of what ni1000 parses. `make fuzz` runs them at length."""
