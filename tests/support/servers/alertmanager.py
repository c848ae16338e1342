"""A private Alertmanager."""

import urllib3
import yaml

from tests.support.product.web import get
from tests.support.servers.server import Server
from tests.support.system.programs import find_program


class AlertmanagerServer(Server):
    """Runs `config`. By default it passes each alert on at once, to the stand-ins that are given."""

    def __init__(self, config=None, *, pagerduty=None, webhook=None):
        super().__init__()
        self.url = f"http://{self.address}"
        receiver = {"name": "all"}
        if pagerduty:
            receiver["pagerduty_configs"] = [{"url": pagerduty.url, "routing_key": pagerduty.routing_key}]
        if webhook:
            receiver["webhook_configs"] = [{"url": webhook.url}]
        self._config = config or {
            "route": {"receiver": "all", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [receiver],
        }

    def alerts(self, name=None):
        """The alerts that are active, each with `labels`, `annotations`, `startsAt` and `endsAt`."""
        alerts = get(f"{self.url}/api/v2/alerts").json()
        return [alert for alert in alerts if name in {None, alert["labels"]["alertname"]}]

    def _prepare(self):
        (self.folder / "alertmanager.yml").write_text(yaml.safe_dump(self._config))

    def _command(self):
        return [
            find_program("prometheus-alertmanager"),
            "--config.file=alertmanager.yml",
            "--storage.path=data",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]

    def _answers(self):
        try:
            return get(f"{self.url}/-/ready").status == 200
        except urllib3.exceptions.HTTPError:
            return False
