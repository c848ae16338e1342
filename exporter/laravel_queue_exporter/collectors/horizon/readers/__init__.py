"""Reads Horizon's keys."""
