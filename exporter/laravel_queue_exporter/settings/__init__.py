"""Resolves flags, environment variables and the YAML file to one Settings."""
