"""Values of `retry_after` that break the queue, now or once a variable is set."""

from laravel_queue_exporter.audit.audited_app import DRIVERS_WITH_RETRY_AFTER, AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.facts import Known, Place, value_of
from laravel_queue_exporter.model.findings import Gap, Location, Numbers

_STRICT_CARBON = (3, 0, 0)


def retry_after_invalid(app: AuditedApp) -> CheckResults:
    for connection in app.usage.connections:
        lease, driver = connection.retry_after.seconds, value_of(connection.driver)
        if driver not in DRIVERS_WITH_RETRY_AFTER or not isinstance(lease, Known):
            continue
        place = place_of(lease, connection)
        fix = "Set retry_after to a number of seconds above the longest timeout, such as 90."
        if lease.value is None:
            fault = "is null. With Horizon, a job stays reserved forever if its worker dies"
            yield _violation(connection, place, fault, fix, {})
        elif lease.value <= 0:
            fault = f"is {lease.value}, so each job is given out again as soon as a worker takes it"
            if variable := connection.retry_after.variable:
                fix += f" An empty {variable} counts as 0."
            yield _violation(connection, place, fault, fix, {"retry_after": lease.value})
        elif driver == "redis" and connection.retry_after.form == "string":
            refused = _strings_are_refused(app)
            if refused:
                fault = f'is the string "{lease.value}", so on Carbon 3 every pop throws a TypeError'
                yield _cast_needed(connection, fault, lease.value)
            elif refused is None:
                why = "it is an uncast string, which Carbon 3 refuses. Carbon's version is not known"
                yield Gap(
                    f"the type of retry_after on {connection.name}", why, (Location(place, connection.name),)
                )


def retry_after_uncast(app: AuditedApp) -> CheckResults:
    if _strings_are_refused(app) is False:
        return
    for connection in app.usage.connections:
        setting = connection.retry_after
        if (
            value_of(connection.driver) == "redis"
            and setting.form == "uncast-env"
            and (lease := value_of(setting.seconds))
        ):
            fault = (
                f"is {lease} for now, but env() is not cast. Once {setting.variable or 'its variable'} is "
                "set, the value is a string, and on Carbon 3 every pop throws a TypeError"
            )
            yield _cast_needed(connection, fault, lease)


def _strings_are_refused(app: AuditedApp) -> bool | None:
    carbon = value_of(app.config.versions.carbon)
    return carbon >= _STRICT_CARBON if carbon else None


def _cast_needed(connection: QueueConnection, fault: str, lease: int) -> Violation:
    variable = connection.retry_after.variable
    written = f"(int) env('{variable}', {lease})" if variable else lease
    # The cast belongs in the config file, which comes after .env among the places.
    place = place_of(*reversed(connection.retry_after.seconds.places), connection)
    return _violation(connection, place, fault, f"Write 'retry_after' => {written}.", {"retry_after": lease})


def _violation(
    connection: QueueConnection, place: Place, fault: str, fix: str, numbers: Numbers
) -> Violation:
    return Violation(
        cause=f"connection {connection.name}",
        at=Location(place, connection.name),
        message=f"retry_after of connection {connection.name} {fault}.",
        fix=fix,
        numbers=numbers,
    )
