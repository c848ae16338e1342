"""The real collectors and alerts on a stepped clock."""
