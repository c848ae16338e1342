"""Turns what an app's folder says into a draft of its settings."""
