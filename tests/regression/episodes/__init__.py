"""What can happen to a core. Each episode leaves it idle, and in step with the reference."""
