"""The order and wording that the terminal and the status page have in common."""
