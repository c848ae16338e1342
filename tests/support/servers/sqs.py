"""moto's SQS on loopback."""

import os
import socket
import sys

import boto3

from laravel_queue_exporter.model.addresses import SqsAddress
from tests.support.servers.server import Server

KEY, SECRET, TOKEN = "test-access-key", "test-secret-key", "test-session-token"
# For every process that loads boto3, so that none finds real credentials or asks a metadata service.
AWS_ENV = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}


def isolate_from_aws(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in AWS_ENV.items():
        monkeypatch.setenv(name, value)


class SqsServer(Server):
    """Start it after `isolate_from_aws`."""

    def __init__(self):
        super().__init__()
        self.endpoint = f"http://{self.address}"
        self.prefix = f"{self.endpoint}/123456789012"
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "sqs", endpoint_url=self.endpoint
        )

    def address_with(self, **fields):
        defaults = {
            "prefix": self.prefix,
            "endpoint": self.endpoint,
            "key": KEY,
            "secret": SECRET,
            "token": TOKEN,
        }
        return SqsAddress(**defaults | fields)

    def create_queue(self, name, messages=0, **attributes):
        """Returns its URL."""
        url = self.client.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        for _ in range(messages):
            self.client.send_message(QueueUrl=url, MessageBody="{}")
        return url

    def _prepare(self):
        pass

    def _command(self):
        return [sys.executable, "-m", "moto.server", "-H", self.host, "-p", self.port]

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0
