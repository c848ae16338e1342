"""How the cost of a read spaces out the next."""

import pytest

from laravel_queue_exporter.clients.sql.load_budget import LoadBudget


@pytest.mark.parametrize(("costs", "spacing"), [([0.26], 0), ([0.25] * 4, 50), ([2], 400), ([2, 0.005], 1)])
def test_one_slow_read_decides_only_if_it_is_clearly_large(costs, spacing):
    budget = LoadBudget(0.005)
    for seconds in costs:
        budget.record(seconds)

    assert budget.spacing == spacing
