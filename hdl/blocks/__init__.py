"""Small general parts that the fabric and the coprocessor are both built from."""
