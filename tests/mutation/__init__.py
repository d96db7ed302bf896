"""The mutation score of the regression. docs/verification.md describes it."""
