"""Job locks, and which of them are orphaned."""
