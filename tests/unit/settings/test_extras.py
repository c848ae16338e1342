"""`check-config` names an extra that the settings need and that is not installed."""

import subprocess
import sys
from pathlib import Path

import pytest

APPLICATION = "applications:\n  shop:\n    connections:\n      main: {{driver: {}, url: '{}'}}\n".format
APPRISE = "alerts:\n  receivers:\n    - {type: apprise, urls: ['json://127.0.0.1:1']}\n"


def check_config_without(library):
    """None in `sys.modules` makes a library look absent."""
    code = (
        f"import sys; sys.modules[{library!r}] = None; "
        "from laravel_queue_exporter.cli.main import main; main()"
    )
    return subprocess.run(
        [sys.executable, "-c", code, "check-config", "q.yaml"], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("library", "extra", "config"),
    [
        ("boto3", "sqs", APPLICATION("sqs", "http://127.0.0.1:1/1")),
        ("greenstalk", "beanstalkd", APPLICATION("beanstalkd", "beanstalkd://127.0.0.1:1")),
        ("apprise", "notify", APPLICATION("redis", "redis://127.0.0.1:1") + APPRISE),
    ],
    ids=["sqs", "beanstalkd", "notify"],
)
def test_a_missing_extra_is_a_mistake_with_its_install_command(library, extra, config):
    Path("q.yaml").write_text(config)
    result = check_config_without(library)
    assert result.returncode == 2
    assert f"needs the {extra} extra" in result.stderr
    assert f"pip install '.[{extra}]'" in result.stderr
