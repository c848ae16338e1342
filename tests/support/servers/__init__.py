"""Private servers on loopback, and the guards that hold the product to its grants."""
