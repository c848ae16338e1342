"""Flags, environment variables and the YAML file, resolved to one Settings."""
