"""Every experiment of Perrone and Cooper's paper, run again."""
