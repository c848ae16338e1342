"""Receivers, and cases for the alert rules."""
