"""What ``info`` prints, and the page that ``cosim --report`` writes."""
