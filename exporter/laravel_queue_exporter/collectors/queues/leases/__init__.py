"""Follows each reserved job, and finds those that outlive `retry_after`."""
