"""Real Laravel apps and workers, and what they store."""
