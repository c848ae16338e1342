"""Reads where SQS queues and a beanstalkd server are."""

import re

from laravel_queue_exporter.model.addresses import BeanstalkdAddress, SqsAddress
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.urls import split_url

_BEANSTALKD_PORT = 11300
_SQS_EXAMPLE = "https://sqs.us-east-1.amazonaws.com/123456789012"


def parse_sqs_url(text: str) -> SqsAddress:
    """Reads Laravel's `prefix`, which is a queue's URL without its name."""
    url = split_url(text, ("https", "http"), f"https:// or http://, as in {_SQS_EXAMPLE}")
    prefix = text.strip().rstrip("/")
    if not url.host:
        raise SettingsError("has no host")
    if set(prefix) & set("@? "):
        raise SettingsError("can have no login, options or spaces; credentials go in key and secret")
    on_aws = re.search(r"\.amazonaws\.com(\.cn)?$", url.host)
    if on_aws and not re.fullmatch(r"/[0-9]{12}/*", url.path):
        raise SettingsError(f"must end with the 12-digit account id, and no queue, as in {_SQS_EXAMPLE}")
    return SqsAddress(prefix=prefix)


def parse_beanstalkd_url(text: str) -> BeanstalkdAddress:
    url = split_url(text, ("beanstalkd",), "beanstalkd://")
    if not url.host:
        raise SettingsError("has no host")
    if url.username or url.password:
        raise SettingsError("has a login, but beanstalkd has no authentication")
    if url.path.strip("/") or url.options:
        raise SettingsError("must be beanstalkd://host:port; tubes are discovered, or listed in queues")
    return BeanstalkdAddress(host=url.host, port=url.port or _BEANSTALKD_PORT)
