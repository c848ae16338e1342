"""The minimum IAM policy that allows SQS queues to be counted."""

import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from laravel_queue_exporter.model.grants import Grants

_REGION = re.compile(r"[a-z]{2}(-[a-z]+)+-[0-9]+")
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}


def sqs_grants(queues: Iterable[tuple[str, str | None]]) -> Grants:
    """`queues` holds each queue's URL, and the region from the settings."""
    statement = {
        "Effect": "Allow",
        "Action": "sqs:GetQueueAttributes",
        "Resource": sorted({_arn(url, region) for url, region in queues}),
    }
    return Grants(
        title="IAM policy for SQS",
        notes=("It covers the queues that the settings name. List any other under `queues`.",),
        statements=(json.dumps({"Version": "2012-10-17", "Statement": [statement]}, indent=2),),
    )


def _arn(url: str, given_region: str | None) -> str:
    parts = urlsplit(url)
    region = next(filter(_REGION.fullmatch, (parts.hostname or "").split(".")), given_region) or "*"
    partition = next((name for start, name in _PARTITIONS.items() if region.startswith(start)), "aws")
    # In a policy, these characters are wildcards or start a variable, so they are escaped.
    path, _, name = re.sub(r"[*?$]", r"${\g<0>}", parts.path).rpartition("/")
    return f"arn:{partition}:sqs:{region}:{path.rpartition('/')[2]}:{name}"
