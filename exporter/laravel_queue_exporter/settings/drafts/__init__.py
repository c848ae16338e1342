"""Settings that are not final yet. Each value keeps its origin, so that one source can override another."""
