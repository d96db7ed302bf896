"""What runs inside the simulator. It knows the core only through its ports."""
