"""Gathering all that the product prints, serves, keeps and sends, as texts by name."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from tests.support.product.cli import run_cli
from tests.support.product.secured_daemon import SecuredDaemon

# A page shows only the first rows of a list unless it is asked for all.
_LISTS = ("alerts", "jobs", "breaches", "queues", "timers", "workers", "failures")
_PAGES = {"page": "/?" + "&".join(f"all={name}" for name in _LISTS), "metrics": "/metrics"}


def pages_of(daemon, suffix=""):
    responses = {name: daemon.get(path) for name, path in (_PAGES | {"document": "/api/status"}).items()}
    assert {response.status for response in responses.values()} == {200}
    return {name + suffix: response.data.decode() for name, response in responses.items()}


def state_of(daemon):
    return "".join(path.read_text() for path in Path(daemon.state_dir).glob("*.json"))


def run_commands(commands, env=None):
    """What each of the named commands prints."""

    def run(command):
        result = run_cli(*command, env=env)
        assert "Usage:" not in result.stderr
        return result.stdout + result.stderr

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(commands, pool.map(run, commands.values()), strict=True))


class Observed(SecuredDaemon):
    """A daemon on these `applications` that logs all it can, and sends `alerts` to `webhook` with no hold."""

    def __init__(self, folder, applications, webhook, alerts):
        self.config, self._webhook, self._alerts = folder / "config.yaml", webhook, alerts
        section = {
            "receivers": [webhook.receiver | {"group_interval": 0}],
            "overrides": [{"alert": f"LaravelQueue{name}", "for": 0} for name in alerts],
        }
        settings = {"interval": 0.5, "applications": applications, "alerts": section}
        self.config.write_text(yaml.safe_dump(settings))
        super().__init__(folder, "--config", self.config, "--log-level", "debug", "--log-format", "json")

    def errors(self):
        """Why the queues of each application cannot be read."""
        sources = (each for each in self.status()["sources"] if each["source"] == "queues")
        return {source["application"]: source["error"] for source in sources if source["error"]}

    def outputs(self, **commands):
        """Waits for the alerts, runs `status` both ways and any further commands, and stops the daemon."""
        for name in self._alerts:
            self.wait_for(lambda name=name: f"LaravelQueue{name}" in json.dumps(self._webhook.bodies), name)
        outputs = pages_of(self)
        status = {"status": ("status", "--config", self.config), "remote": ("status", "--url", self.url)}
        outputs |= run_commands(status | commands)
        assert self.terminate() == 0
        return outputs | {"log": self.log, "state": state_of(self), "sent": json.dumps(self._webhook.bodies)}
