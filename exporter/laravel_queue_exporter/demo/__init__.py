"""A simulated Laravel app for the real daemon to watch."""
