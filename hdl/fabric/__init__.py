"""The distance fabric: vectors in, city block distances out. It has no multiplier."""
