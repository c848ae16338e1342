"""Describes settings and their origins for display, with secrets masked."""

from collections.abc import Iterable

from laravel_queue_exporter.model.addresses import BeanstalkdAddress, QueueAddress, SqsAddress
from laravel_queue_exporter.model.facts import Place, Unknown
from laravel_queue_exporter.model.settings import Listen

DEFAULT = "default"
_MAX_PLACES = 3


def describe_address(address: QueueAddress) -> str:
    if isinstance(address, SqsAddress):
        return address.prefix
    return f"beanstalkd://{address.server}" if isinstance(address, BeanstalkdAddress) else address.describe()


def describe_prefix(prefix: str | None) -> str:
    return "discovered" if prefix is None else prefix or "none"


def describe_listen(listen: Listen) -> str:
    return f"[{listen.host}]:{listen.port}" if ":" in listen.host else f"{listen.host}:{listen.port}"


def describe_places(places: Iterable[Place]) -> str:
    distinct = [str(place) for place in dict.fromkeys(places)]
    if len(distinct) > _MAX_PLACES:
        distinct[_MAX_PLACES:] = [f"and {len(distinct) - _MAX_PLACES} more"]
    return ", ".join(distinct) or "Laravel's default"


def describe_unknown(unknown: Unknown) -> str:
    return f"{unknown.why} ({unknown.places[0]})" if unknown.places else unknown.why
