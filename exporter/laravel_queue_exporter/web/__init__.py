"""The HTTP server. It only serves what the daemon has published."""
