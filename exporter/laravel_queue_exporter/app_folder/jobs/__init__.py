"""Finds the app's queued classes, and reads their timers, routes and locks."""
