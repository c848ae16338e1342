"""The committed files that are generated. `python -m tests.support.generated_files` rewrites them."""

from dashboards.boards import dashboard_files
from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from tests.support.alerts.rule_cases import catalogue_cases
from tests.support.system.programs import CHECKOUT

RULE_FILE = CHECKOUT / "alerts/laravel-queue.rules.yml"
RULE_TESTS = CHECKOUT / "alerts/tests"
DASHBOARDS = CHECKOUT / "dashboards/grafana"


def generated_files():
    return {
        RULE_FILE: RuleFile().plain(),
        RULE_TESTS / "catalogue.yml": catalogue_cases(),
        **{DASHBOARDS / name: text for name, text in dashboard_files().items()},
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
