"""Reads the YAML config file. It is imported only when a file is used, because PyYAML is slow to load."""
