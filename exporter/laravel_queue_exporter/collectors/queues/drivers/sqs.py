"""The SQS queues under one prefix. The only call is GetQueueAttributes: receiving would use up a try."""

import random
import re
import time
from collections.abc import Collection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import boto3  # type: ignore[import-untyped]
from botocore import config, exceptions, session  # type: ignore[import-untyped]

from laravel_queue_exporter.collectors.queues.drivers.count_only import CountOnlyDriver
from laravel_queue_exporter.laravel.sqs_names import names_by_url
from laravel_queue_exporter.model.addresses import CredentialProvider, SqsAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.names import DEFAULT_QUEUE, UNKNOWN_CLASS
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.readings import Job, Pace, QueueCount, QueueCounts, QueueKey, ReadyTotal
from laravel_queue_exporter.model.snapshot import Unseen

_ATTRIBUTES = (
    "ApproximateNumberOfMessages",
    "ApproximateNumberOfMessagesDelayed",
    "ApproximateNumberOfMessagesNotVisible",
    "VisibilityTimeout",
)
_CONNECT_SECONDS, _READ_SECONDS = 2, 3
# Each call is billed. So there are this many intervals between reads while no job is ready,
# and between reads of a queue that is missing or denied.
_DRAINED_INTERVALS, _REFUSED_INTERVALS = 3, 12
# A short job is in flight for a moment only, so a queue with ready jobs and none in flight is read again.
_MAX_READS = 3
# A fixed period could fall in step with a worker's sleep, and never see it at work.
_JITTER = 0.2
_REGION = re.compile(r"(?:^|\.)([a-z]{2}(?:-[a-z]+)+-[0-9]+)\.(?:\w+\.)?(?:amazonaws\.com|api\.aws)")
# No message is ever read, so every job is taken to have the worker's timeout.
_ANY_JOB = Job(uuid=None, job_class=UNKNOWN_CLASS)
# botocore's names for Laravel's credential providers.
_PROVIDERS: dict[CredentialProvider, str] = {"ecs": "container-role", "instance": "iam-role"}

_MISSING = "it does not exist"
_DENIED = "sqs:GetQueueAttributes is denied"
_QUEUE_REFUSALS = {
    "AWS.SimpleQueueService.NonExistentQueue": _MISSING,
    "QueueDoesNotExist": _MISSING,
    "AccessDenied": _DENIED,
    "AccessDeniedException": _DENIED,
    "InvalidAddress": "its URL is not valid",
}
# The library's and the server's own wording can quote a request, with its session token.
_FAILURES = (
    (exceptions.NoCredentialsError, "no AWS credentials: give key and secret, or give this host a role"),
    (exceptions.CredentialRetrievalError, "the role's AWS credentials could not be fetched"),
    (exceptions.ConnectTimeoutError, f"no connection within {duration(_CONNECT_SECONDS)}"),
    (exceptions.ReadTimeoutError, f"no answer within {duration(_READ_SECONDS)}"),
    (exceptions.SSLError, "TLS failed: check the server's certificate"),
    (exceptions.EndpointConnectionError, "could not connect"),
)


class _Refusal(NamedTuple):
    why: str
    at: float


class Endpoint(NamedTuple):
    """Where a request goes, and the region that it is signed for, if the settings show one."""

    url: str
    region: str | None


def endpoint_of(address: SqsAddress, queue_url: str) -> Endpoint:
    """A request is signed for its host's region. A queue in another region is read from its own host."""
    url, region = address.endpoint or _origin(address.prefix), _region_of(address.server)
    queues_region = _region_of(urlsplit(queue_url).netloc)
    if queues_region not in {None, region} and not address.endpoint:
        return Endpoint(_origin(queue_url), queues_region)
    return Endpoint(url, region or address.region)


class SqsQueues(CountOnlyDriver):
    """Reads named queues. It never lists queues, because an account holds those of other systems too."""

    def __init__(self, address: SqsAddress, listed: Collection[str]) -> None:
        self._address = address
        self._listed = listed
        self._session: Any = None
        self._clients: dict[Endpoint, Any] = {}
        self._refusals: dict[str, _Refusal] = {}
        self._interval = 0.0
        self._drained = False

    def count(self, queues: Collection[QueueKey], _seconds_ahead: float = 0) -> QueueCounts:
        self._drained = False
        urls = names_by_url(self._address, (queue.name for queue in queues), self._listed)
        counts = {QueueKey("", name): self._count(url) for url, name in urls.items()}
        refused = {
            name: (url, self._refusals[url].why) for url, name in urls.items() if url in self._refusals
        }
        readable = len(refused) < len(urls)
        # Every connection is given `default`, whether or not the app uses it.
        if DEFAULT_QUEUE in refused.keys() - self._listed and (
            len(urls) > 1 or refused[DEFAULT_QUEUE][1] == _MISSING
        ):
            del refused[DEFAULT_QUEUE]
        causes = [(f"The SQS queue {name}", f"{why} ({url})") for name, (url, why) in refused.items()]
        if not readable and causes:
            self._refusals.clear()
            raise SourceError("; ".join(f"{queue}: {cause}" for queue, cause in causes[:3]))
        unseen = [Unseen(f"{queue} is not monitored", cause) for queue, cause in causes]
        if not readable:
            what = f"No SQS queue is monitored under {self._address.prefix}"
            unseen = [Unseen(what, "Set `queues` in the config file.")]
        self._drained = not any(count and count.ready for count in counts.values())
        return QueueCounts(at=time.time(), queues=counts, unseen=tuple(unseen))

    def count_period(self, pace: Pace) -> float:
        self._interval = max(pace.interval, 1)
        if self._drained:
            return self._interval * _DRAINED_INTERVALS
        return self._interval * random.SystemRandom().uniform(1 - _JITTER, 1)

    def close(self) -> None:
        clients, self._clients, self._session = self._clients, {}, None
        for client in clients.values():
            client.close()

    def _client_for(self, url: str) -> Any:  # noqa: ANN401 - boto3 is untyped
        endpoint = endpoint_of(self._address, url)
        if endpoint not in self._clients:
            self._session = self._session or _log_in(self._address)
            self._clients[endpoint] = self._session.client(
                "sqs",
                endpoint_url=endpoint.url,
                region_name=endpoint.region or self._session.region_name or "us-east-1",
                config=config.Config(
                    connect_timeout=_CONNECT_SECONDS,
                    read_timeout=_READ_SECONDS,
                    retries={"total_max_attempts": 1},
                ),
            )
        return self._clients[endpoint]

    def _count(self, url: str) -> QueueCount | None:
        refusal = self._refusals.get(url)
        if refusal and time.monotonic() < refusal.at + self._interval * _REFUSED_INTERVALS:
            return None
        self._refusals.pop(url, None)
        for _ in range(_MAX_READS):
            count = self._read(url)
            if count is None or count.reserved or not count.ready:
                break
        return count

    def _read(self, url: str) -> QueueCount | None:
        try:
            answer = self._client_for(url).get_queue_attributes(QueueUrl=url, AttributeNames=_ATTRIBUTES)
            ready, delayed, in_flight, lease = (int(answer["Attributes"][name]) for name in _ATTRIBUTES)
        except exceptions.ClientError as error:
            code = str(error.response.get("Error", {}).get("Code"))
            if code not in _QUEUE_REFUSALS:
                raise SourceError(f"the request was refused: {code[:80]!r}") from None
            self._refusals[url] = _Refusal(_QUEUE_REFUSALS[code], time.monotonic())
            return None
        except exceptions.BotoCoreError as error:
            if isinstance(error, exceptions.NoCredentialsError):
                self.close()  # A client looks for credentials only once.
            known = (text for kind, text in _FAILURES if isinstance(error, kind))
            raise SourceError(next(known, f"the AWS client failed: {type(error).__name__}")) from None
        except (KeyError, ValueError):
            raise SourceError("the endpoint did not answer as SQS does") from None
        return QueueCount(
            ready=ready,
            delayed=delayed,
            reserved=in_flight,
            expired=0,
            waiting=ReadyTotal() if ready else None,
            next_job=_ANY_JOB,
            lease_seconds=lease,
        )


def _log_in(address: SqsAddress) -> Any:  # noqa: ANN401 - boto3 is untyped
    if address.key and address.secret:
        return boto3.Session(
            aws_access_key_id=address.key,
            aws_secret_access_key=address.secret,
            aws_session_token=address.token,
        )
    core = session.get_session()
    if address.provider:
        # Apps name a provider because the keys in their environment are for another service.
        # The rest of the chain stays behind it, since the exporter may run on another kind of host.
        chain = core.get_component("credential_provider")
        first = chain.get_provider(_PROVIDERS[address.provider])
        chain.remove(first.METHOD)
        chain.insert_before("env", first)
    return boto3.Session(botocore_session=core)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _region_of(host: str) -> str | None:
    return match[1] if (match := _REGION.search(host)) else None
