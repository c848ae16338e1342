"""Reads the few fields of a job's payload that may leave the store, and none of its data."""

import hashlib
import math
import re

import msgspec

from laravel_queue_exporter.model.readings import Job

# A job's own properties are stored uncast, so numbers can be strings.
_Number = int | float | str | None
_CLASS_NAME = re.compile(r"[^\W\d]\w*(\\[^\W\d]\w*)*")
_UUID = re.compile(r"[\w-]{1,64}", re.ASCII)
_MAX_CLASS_CHARACTERS = 200
_OBJECT_HANDLER = "CallQueuedHandler@call"
_NAME_FIELD = r'"{}":("(?:[^"\\]|\\.)*")'
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"?|[{}]')


class _Data(msgspec.Struct, rename="camel"):
    command_name: str | None = None


class _Payload(msgspec.Struct, rename="camel"):
    job: str
    uuid: str | None = None
    display_name: str | None = None
    timeout: _Number = None
    max_tries: _Number = None
    retry_until: _Number = None
    created_at: _Number = None
    pushed_at: _Number = None
    attempts: _Number = None
    data: msgspec.Raw = msgspec.Raw(b"{}")


_decode_payload = msgspec.json.Decoder(_Payload).decode
_decode_data = msgspec.json.Decoder(_Data).decode


def read_job(payload: bytes | str) -> Job | None:
    """Returns None for anything that is not a Laravel payload."""
    try:
        fields = _decode_payload(payload)
        name = fields.display_name or ""
        if not _is_namespaced(name):
            is_object = fields.job.endswith(_OBJECT_HANDLER)
            name = job_class(name, _decode_data(fields.data).command_name if is_object else fields.job)
        tries, attempts = _number(fields.max_tries), _number(fields.attempts)
        return Job(
            uuid=fields.uuid if fields.uuid and _UUID.fullmatch(fields.uuid) else None,
            job_class=name,
            timeout=_number(fields.timeout),
            max_tries=None if tries is None else int(tries),
            retry_until=_number(fields.retry_until),
            created_at=_number(fields.created_at) or _number(fields.pushed_at),
            payload_bytes=len(payload),
            attempts=None if attempts is None else int(attempts),
        )
    except (ValueError, OverflowError, RecursionError):
        return None


def read_job_start(start: str, limit: int) -> Job | None:
    """Reads the first `limit` characters of a payload as PHP wrote it, with the job's data last."""
    if len(start) < limit:
        return read_job(start)
    fields, found, _ = start.partition(',"command":')
    return read_job(fields + "}}" if found else start.partition(',"data":')[0] + "}")


def read_class(fragments: str) -> str | None:
    """Finds the class in the pieces of a payload that hold `displayName`, `commandName` and maybe `job`."""
    matches = [
        _outermost("displayName", fragments),
        re.search(_NAME_FIELD.format("commandName"), fragments),
        _outermost("job", fragments),
    ]
    try:
        display_name, command_name, job = (
            msgspec.json.decode(match[1]) if match else "" for match in matches
        )
        if job.endswith(_OBJECT_HANDLER):
            return job_class(display_name, command_name)
        # Either may be a key in the job's own data, so it must be namespaced or match the display name.
        names = (
            name
            for name in (command_name, job)
            if _is_namespaced(bare := name.partition("@")[0]) or bare == display_name.partition("@")[0] != ""
        )
        return job_class(display_name, next(names, None))
    except ValueError:
        return None


def job_class(display_name: str, command_name: str | None) -> str:
    """Uses the display name only if it is a class, as for mail. A custom name can hold customer data."""
    if _is_namespaced(display_name):
        return display_name
    if command_name == "Illuminate\\Queue\\CallQueuedClosure":
        return "Closure"
    # An anonymous class's name ends with a file path.
    if match := _CLASS_NAME.match(command_name or ""):
        return match[0][:_MAX_CLASS_CHARACTERS]
    raise ValueError("the payload names no class")


def digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:24]


def _outermost(name: str, fragments: str) -> re.Match[str] | None:
    """The first field with this name, skipping those that are clearly inside the job's data."""
    matches = re.finditer(_NAME_FIELD.format(name), fragments)
    return next((m for m in matches if not _is_nested(fragments[m.end() :].partition("\n")[0])), None)


def _is_nested(rest: str) -> bool:
    """Whether the text goes on after the end of the object in which it begins."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth < 0:
            return bool(rest[token.end() :].strip())
    return False


def _is_namespaced(name: str) -> bool:
    return "\\" in name and len(name) <= _MAX_CLASS_CHARACTERS and _CLASS_NAME.fullmatch(name) is not None


def _number(value: _Number) -> float | None:
    if value is None:
        return None
    if not math.isfinite(number := float(value)):
        raise ValueError("not a finite number")
    return number
