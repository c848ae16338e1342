"""Horizon starts no supervisors, or is used with a driver that it does not support."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of, worker_title
from laravel_queue_exporter.laravel.app_usage import store_of
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

# A driver from a package may support Horizon, so only Laravel's drivers are checked.
_OTHER_DRIVERS = frozenset({"database", "sqs", "beanstalkd"})


def horizon_environment_missing(app: AuditedApp) -> CheckResults:
    horizon = app.config.horizon
    if horizon is None or not any(value_of(one.driver) == "redis" for one in app.usage.connections):
        return
    environments = value_of(horizon.environments) or ()
    name = value_of(horizon.environment)
    if isinstance(horizon.matched, Unknown):
        yield Gap(
            "Horizon's environment", horizon.matched.why, (Location(place_of(horizon.matched), "horizon"),)
        )
    elif horizon.matched.value is None:
        # `artisan horizon --environment` can choose another environment than APP_ENV.
        if any(worker.command == "horizon:supervisor" for worker in app.facts.workers):
            return
        configured = ", ".join(environment.name for environment in environments) or "none"
        yield Violation(
            cause=f"environment {name}",
            at=Location(place_of(horizon.environments, *environments, horizon.environment), "horizon"),
            message=f"The environment is {name}, but Horizon's config has {configured}. "
            "Horizon starts with no supervisors, so no job runs.",
            fix=f"Add '{name}' or '*' to 'environments' in config/horizon.php, or correct APP_ENV.",
        )
    elif horizon.matched.value.name != "production":
        why = f"the environment is {name}. Give production's variables with --env-file to audit them"
        for other in environments:
            if other.name == "production":
                yield Gap("Horizon's production supervisors", why, (Location(place_of(other), "horizon"),))


def horizon_driver_not_redis(app: AuditedApp) -> CheckResults:
    for worker, connection in app.usage.consumers:
        driver = value_of(connection.driver)
        if worker.command == "horizon:supervisor" and driver in _OTHER_DRIVERS:
            yield Violation(
                cause=f"connection {connection.name}",
                at=Location(place_of(worker.connection, worker.place), worker.name),
                message=f"{worker_title(worker)} uses connection {connection.name}, whose driver is "
                f"{driver}. Horizon only supports Redis: it cannot balance these workers or show their jobs.",
                fix="Point the supervisor at a Redis connection, or run queue:work for this connection.",
            )
    if default := unserved_default_connection(app):
        yield Violation(
            cause=f"connection {default.name}",
            at=Location(place_of(app.config.default_connection, default), default.name),
            message=f"Jobs go to connection {default.name} by default, whose driver is "
            f"{value_of(default.driver)}. Horizon only takes jobs from Redis, and no other worker was found.",
            fix="Make a Redis connection the default, or run queue:work for this connection.",
        )


def unserved_default_connection(app: AuditedApp) -> QueueConnection | None:
    """The default connection, if it is not on Redis and Horizon is the only worker."""
    default = app.usage.defined.get(value_of(app.config.default_connection) or "")
    if not default or value_of(default.driver) not in _OTHER_DRIVERS:
        return None
    only_horizon = {worker.command for worker in app.facts.workers} == {"horizon:supervisor"}
    consumed = any(store_of(one.connection) == store_of(default) for one in app.usage.consumers)
    return default if only_horizon and not consumed else None
