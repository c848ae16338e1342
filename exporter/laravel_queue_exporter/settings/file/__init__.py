"""The YAML file. Imported only when one is used, as pydantic and PyYAML are slow to load."""
