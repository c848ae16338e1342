"""Decides what to send to each receiver and when, and sends it."""
