"""What to tell each receiver, when, and in which form."""
