"""Offline checks of an app's queue set-up, one file a check."""
