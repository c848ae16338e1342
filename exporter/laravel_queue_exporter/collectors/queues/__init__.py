"""Queues: their backlog, waits, flow and leases."""
