"""The minimum privileges that the collectors need."""
