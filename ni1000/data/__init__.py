"""Reading users' samples, and writing answers for them."""
