"""A private Prometheus."""

import urllib3
import yaml

from tests.support.product.web import get
from tests.support.servers.server import Server
from tests.support.system.programs import find_program


class PrometheusServer(Server):
    """Scrapes each `host:port` of `targets` every second, as the job `laravel-queue-exporter`."""

    def __init__(self, *targets, rule_files=(), alertmanager=None):
        super().__init__()
        self.url = f"http://{self.address}"
        self._config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [
                {"job_name": "laravel-queue-exporter", "static_configs": [{"targets": list(targets)}]}
            ],
        }
        if alertmanager:
            self._config["alerting"] = {
                "alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]
            }

    def query(self, expression):
        """An instant query's result, as (labels, value) pairs."""
        answer = get(f"{self.url}/api/v1/query", query=expression).json()
        assert answer["status"] == "success", answer
        return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]

    def query_range(self, expression, start, end):
        """The labels of each series that has a point between two times, at steps of a second."""
        answer = get(f"{self.url}/api/v1/query_range", query=expression, start=start, end=end, step=1).json()
        assert answer["status"] == "success", answer
        return [series["metric"] for series in answer["data"]["result"]]

    def _prepare(self):
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(self._config))

    def _command(self):
        return [
            find_program("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
        ]

    def _answers(self):
        try:
            return get(f"{self.url}/-/ready").status == 200
        except urllib3.exceptions.HTTPError:
            return False
