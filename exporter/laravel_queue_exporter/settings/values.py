"""Parses single values, in the same way for a flag, a variable or the file.

An error gives the cause and never the text, which could be a secret in the wrong place.
The caller adds the place.
"""

import difflib
import os
import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from laravel_queue_exporter.model.errors import SettingsError

Choice = TypeVar("Choice", bound=str)

MIN_INTERVAL = 0.5
MAX_INTERVAL = 60
_DAY = 86_400

# No leading zeros: YAML and PHP read 010 as 8.
_WHOLE = r"0|[1-9][0-9]{0,8}"
_DURATION = re.compile(rf"(-?(?:{_WHOLE})(?:\.[0-9]+)?) ?(ms|s|m|h|d|)")
_SECONDS_IN: dict[str, Decimal | int] = {"ms": Decimal("0.001"), "": 1, "s": 1, "m": 60, "h": 3600, "d": _DAY}


def parse_duration(text: str) -> float:
    """Seconds in `90`, `90s`, `5m` or `1h`."""
    match = _DURATION.fullmatch(text.strip())
    if not match:
        raise SettingsError("must be a duration such as 90, 90s, 5m or 1h")
    return float(Decimal(match[1]) * _SECONDS_IN[match[2]])


def parse_interval(text: str) -> float:
    seconds = parse_duration(text)
    if not MIN_INTERVAL <= seconds <= MAX_INTERVAL:
        raise SettingsError(f"must be between {MIN_INTERVAL}s and {MAX_INTERVAL}s")
    return seconds


def parse_table_interval(text: str) -> float:
    seconds = parse_duration(text)
    if not MIN_INTERVAL <= seconds <= _DAY:
        raise SettingsError(f"must be between {MIN_INTERVAL}s and 24h")
    return seconds


def parse_retry_after(text: str) -> int:
    seconds = parse_duration(text)
    if seconds < 1 or not seconds.is_integer():
        raise SettingsError("must be a whole number of seconds, 1 or more")
    return int(seconds)


def parse_worker_timeout(text: str) -> int:
    seconds = parse_duration(text)
    if seconds < 0 or not seconds.is_integer():
        raise SettingsError("must be a whole number of seconds, or 0 for no timeout")
    return int(seconds)


def parse_worker_tries(text: str) -> int:
    if not re.fullmatch(_WHOLE, text.strip()):
        raise SettingsError("must be a whole number, or 0 for no limit")
    return int(text)


def parse_limit(text: str) -> int:
    if not re.fullmatch(_WHOLE, text.strip()) or int(text) < 1:
        raise SettingsError("must be a whole number, 1 or more")
    return int(text)


def parse_prefix(text: str) -> str:
    if not text.isprintable():
        raise SettingsError("must be printable text on one line")
    if "://" in text:
        raise SettingsError("must not be a URL")
    return text


def parse_name(text: str) -> str:
    if not text.strip():
        raise SettingsError("must not be empty")
    return parse_prefix(text)


def parse_token(text: str) -> str:
    # A secret that was read from a file often ends in a line break.
    if not re.fullmatch(r"[!-~]+", token := text.strip()):
        raise SettingsError("must be one word of ASCII characters" if token else "must not be empty")
    return token


def parse_queue(text: str) -> str:
    # `queue:work --queue=high,low` splits at commas, so no worker could take from such a queue.
    if "," in text:
        raise SettingsError("must be one name; list several as [high, low]")
    return parse_name(text)


def parse_endpoint(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s@?#]+", text.strip()):
        raise SettingsError("must start with https:// or http://, and have no login or options")
    return text.strip()


def parse_path(text: str, folder: Path | None = None) -> Path:
    """An absolute path. A relative one starts at `folder`, else at the working directory."""
    path = os.path.expanduser(parse_name(text))  # noqa: PTH111 - Path's raises for an unknown user
    return ((folder or Path()) / path).absolute()


def one_of(choices: Collection[Choice]) -> Callable[[str], Choice]:
    def parse(text: str) -> Choice:
        for choice in choices:
            if choice == text:
                return choice
        raise SettingsError(f"must be one of {', '.join(choices)}{did_you_mean(text, choices)}")

    return parse


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with; empty when nothing is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.65)
    return f"; did you mean {close[0]}?" if close else ""
