"""Each test plants secrets, shows that the product read what holds them, and searches the outputs."""

import pytest

from tests.support.alerts.receivers import Webhook
from tests.support.product.outputs import Observed
from tests.support.servers.sqs import isolate_from_aws


@pytest.fixture(autouse=True)
def _no_aws(monkeypatch):
    isolate_from_aws(monkeypatch)


@pytest.fixture
def observe(cleanup, new_folder):
    """`observe(applications, "SourceDown")` starts a daemon that is to send these alerts."""

    def start(applications, *alerts):
        webhook = cleanup.enter_context(Webhook())
        return cleanup.enter_context(Observed(new_folder("daemon"), applications, webhook, alerts))

    return start
