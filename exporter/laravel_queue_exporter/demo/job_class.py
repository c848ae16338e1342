"""A simulated job class, and the payload that Laravel 13 writes for it."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class JobClass:
    """A job's Laravel properties, and what its `handle()` does."""

    name: str
    queue: str
    timeout: int | None = None
    tries: int | None = None
    backoff: int | None = None
    delay: int | None = None
    run_seconds: float = 0
    throws: str | None = None  # `Class: message`, thrown at the end of every run.

    def new_payload(self, now: float) -> dict[str, object]:
        return {
            "uuid": str(uuid.uuid4()),
            "displayName": self.name,
            "job": "Illuminate\\Queue\\CallQueuedHandler@call",
            "maxTries": self.tries,
            "maxExceptions": None,
            "failOnTimeout": False,
            "backoff": None if self.backoff is None else str(self.backoff),
            "timeout": self.timeout,
            "retryUntil": None,
            "deleteWhenMissingModels": False,
            "data": {"commandName": self.name, "command": self._serialized(), "batchId": None},
            "createdAt": int(now),
            "delay": self.delay,
        }

    def _serialized(self) -> str:
        return f'O:{len(self.name)}:"{self.name}":1:{{s:5:"queue";s:{len(self.queue)}:"{self.queue}";}}'


def encode(payload: Mapping[str, object]) -> str:
    return json.dumps(payload, separators=(",", ":"))
