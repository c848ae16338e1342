"""Writing and running `promtool test rules` cases."""

import yaml

from laravel_queue_exporter.alerting.prometheus.promql import equal_to, selector
from tests.support.system.programs import run_program


def series(name, labels, values):
    return {"series": selector(name, equal_to(labels)), "values": values}


def firing_at(seconds, alerts):
    """A check that exactly `alerts`, each a dict of labels, are firing."""
    samples = [{"labels": "{" + ", ".join(equal_to(labels)) + "}", "value": 1} for labels in alerts]
    expr = 'max without (alertstate) (ALERTS{alertstate="firing"})'
    return {"expr": expr, "eval_time": f"{seconds}s", "exp_samples": samples}


def run_cases(folder, rules_text, cases, interval="1m", *, lint=True):
    """Fails with promtool's report unless the rules are valid and every case passes."""
    (folder / "rules.yml").write_text(rules_text)
    document = {"rule_files": ["rules.yml"], "evaluation_interval": interval, "tests": cases}
    (folder / "cases.yml").write_text(yaml.safe_dump(document))
    if lint:
        run_program("promtool", "check", "rules", "--lint-fatal", folder / "rules.yml")
    run_program("promtool", "test", "rules", folder / "cases.yml")
