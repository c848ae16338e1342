"""Each metric declared once, and rendered from a snapshot."""
