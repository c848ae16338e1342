"""Real servers, real Laravel workers and the real exporter, for tests and benchmarks."""
