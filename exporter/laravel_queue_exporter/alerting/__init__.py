"""Declares each alert once, and evaluates it on the same samples that Prometheus scrapes."""
