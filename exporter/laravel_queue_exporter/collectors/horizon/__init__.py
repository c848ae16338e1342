"""Horizon's supervisors, throughput and job records."""
