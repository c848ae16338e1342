"""The reports that programs read."""
