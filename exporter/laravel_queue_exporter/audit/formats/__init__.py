"""The audit's machine-readable formats."""
