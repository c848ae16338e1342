"""The least privileges that the collectors need."""
