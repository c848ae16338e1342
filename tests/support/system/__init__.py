"""Processes, ports and waiting."""
