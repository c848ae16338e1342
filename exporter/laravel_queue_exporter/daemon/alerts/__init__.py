"""Evaluates alerts, and delivers them to receivers."""
