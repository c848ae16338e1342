"""Horizon's environments and supervisors, as its provisioning plan builds them."""

import re
from fnmatch import fnmatchcase

from laravel_queue_exporter.app_folder.config.redis_stores import RedisStores
from laravel_queue_exporter.app_folder.config.section import Section, as_name, require, try_read
from laravel_queue_exporter.app_folder.php import PhpArray, Value
from laravel_queue_exporter.app_folder.php.array_functions import replace_recursive
from laravel_queue_exporter.app_folder.php.values import Key, places_of
from laravel_queue_exporter.model.app_config import Horizon, HorizonEnvironment, HorizonSupervisor
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

_DEFAULT_TIMEOUT = 60
_OLD_NAMES = {"tries": "maxTries", "processes": "maxProcesses"}


def read_horizon(config: Section, app_environment: Fact[str], queue: Section, redis: RedisStores) -> Horizon:
    environment = config["env"].text() if config["env"].is_set else app_environment
    listed = config["environments"]
    environments = try_read(
        lambda: tuple(
            _environment(name, plan, config["defaults"], queue)
            for name, plan in require(listed.entries()).items()
        ),
        listed.value,
    )

    def match() -> HorizonEnvironment | None:
        return next(
            (one for one in require(environments) if names_environment(one.name, require(environment))), None
        )

    return Horizon(
        redis=redis.horizon_store(
            horizon_connection(config), config["prefix"].non_empty_text(Known("horizon:"))
        ),
        environment=environment,
        environments=environments,
        matched=try_read(match, environments, environment),
    )


def horizon_connection(config: Section) -> Fact[str]:
    return config["use"].text("default")


def names_environment(pattern: str, name: str) -> bool:
    """Whether a key of `environments` matches a name. Only `*` is a wildcard."""
    return fnmatchcase(name, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _environment(name: str, plan: Section, defaults: Section, queue: Section) -> HorizonEnvironment:
    def supervisors() -> tuple[HorizonSupervisor, ...]:
        base, own = (
            side.value if side.value and side.is_set else Known(PhpArray({})) for side in (defaults, plan)
        )
        merged = require(Section(replace_recursive(base, own)).entries())
        found = (_supervisor(key, options, queue) for key, options in merged.items())
        return tuple(
            one for one in found if isinstance(one.max_processes, Unknown) or one.max_processes.value > 0
        )

    return HorizonEnvironment(name=name, places=plan.places, supervisors=try_read(supervisors, plan.value))


def _supervisor(name: str, written: Section, queue: Section) -> HorizonSupervisor:
    options = _in_camel_case(written)
    connection = as_name(options["connection"].non_empty_text(queue["default"].text()))
    # Horizon and its workers split the names at commas, and keep any spaces.
    queues = options["queue"].texts(trim=False)
    if isinstance(queues, Known) and not queues.value:
        queues = Section(queue["connections"][connection]["queue"].text("default")).texts(trim=False)
    balance = options["balance"].text("off")
    if isinstance(balance, Known) and balance.value not in {"simple", "auto"}:
        balance = Known("off", balance.places)
    backoff = options["backoff"]
    return HorizonSupervisor(
        name=name,
        places=written.places,
        connection=connection,
        queues=queues,
        timeout=options["timeout"].number(_DEFAULT_TIMEOUT),
        tries=options["maxTries"].number(0),
        backoff=try_read(lambda: ",".join(require(backoff.texts())) or "0", backoff.value),
        balance=balance,
        max_processes=options["maxProcesses"].number(1),
        max_time=options["maxTime"].number(0),
        max_jobs=options["maxJobs"].number(0),
    )


def _in_camel_case(options: Section) -> Section:
    """Converts option names to camel case. If an option is written in two ways, the later one wins."""
    if not options.array:
        return options
    entries: dict[Key, Value] = {}
    for key, entry in options.array.entries.items():
        name = _OLD_NAMES.get(str(key), str(key))
        entries[re.sub(r"[-_ ]+(.)", lambda match: match[1].upper(), name)] = entry
    return Section(Known(options.array.with_entries(entries), places_of(options.value)))
