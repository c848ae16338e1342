"""Finds the workers that process managers, scripts, the scheduler and Horizon start."""
