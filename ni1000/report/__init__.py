"""The page that ``cosim --report`` writes."""
