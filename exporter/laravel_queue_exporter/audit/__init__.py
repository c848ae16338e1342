"""Offline checks of an app's queue setup."""
