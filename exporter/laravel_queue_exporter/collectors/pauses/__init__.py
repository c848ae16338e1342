"""Paused queues and maintenance mode."""
