"""Connections to Redis and SQL servers. Every read is bounded, and returns data or raises."""
