"""All storage I/O. A backend only reads, bounds every read, and returns readings or raises."""
