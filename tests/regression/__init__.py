"""The constrained-random regression. docs/verification.md describes it."""
