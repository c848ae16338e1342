"""The fixture for scripted scenarios."""

import contextlib

import pytest

from tests.simulation.simulation import simulation


@pytest.fixture
def simulate():
    """`simulate("redis", lease=90, retry_after=90)` starts the exporter. The checks must pass at the end."""
    with contextlib.ExitStack() as stack:
        started = []

        def start(driver, **options):
            started.append(sim := stack.enter_context(simulation(driver, **options)))
            sim.exporter.start()
            sim.run(3)
            return sim

        yield start
        assert [violation for sim in started for violation in sim.checks.finish()] == []
