"""Whether a Redis server keeps jobs safe."""
