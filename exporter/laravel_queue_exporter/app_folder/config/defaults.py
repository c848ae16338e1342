"""The queue-related defaults that Horizon and Laravel 11 or later merge with an app's config files."""

import os
from collections.abc import Mapping

from laravel_queue_exporter.app_folder.php import PhpArray, PhpFile, Project, Value, evaluate_file
from laravel_queue_exporter.app_folder.php.values import FromEnv
from laravel_queue_exporter.model.app_config import Version
from laravel_queue_exporter.model.facts import Known, Unknown

_NO_FILE = "(defaults)"
_NOT_NAMED = "neither .env nor a config/{0}.php names the {0}, and Laravel's version is not known"

_APP = """[
    'name' => env('APP_NAME', 'Laravel'), 'env' => env('APP_ENV', 'production'),
    'timezone' => $version < 12 ? env('APP_TIMEZONE', 'UTC') : 'UTC',
    'maintenance' => [
        'driver' => env('APP_MAINTENANCE_DRIVER', 'file'),
        'store' => env('APP_MAINTENANCE_STORE', 'database'),
    ],
]"""

_QUEUE = """[
    'default' => env('QUEUE_CONNECTION', 'database'),
    'connections' => [
        'sync' => ['driver' => 'sync'],
        'database' => [
            'driver' => 'database', 'connection' => env('DB_QUEUE_CONNECTION'),
            'table' => env('DB_QUEUE_TABLE', 'jobs'), 'queue' => env('DB_QUEUE', 'default'),
            'retry_after' => (int) env('DB_QUEUE_RETRY_AFTER', 90),
        ],
        'beanstalkd' => [
            'driver' => 'beanstalkd', 'host' => env('BEANSTALKD_QUEUE_HOST', 'localhost'),
            'queue' => env('BEANSTALKD_QUEUE', 'default'),
            'retry_after' => (int) env('BEANSTALKD_QUEUE_RETRY_AFTER', 90),
        ],
        'sqs' => [
            'driver' => 'sqs', 'key' => env('AWS_ACCESS_KEY_ID'), 'secret' => env('AWS_SECRET_ACCESS_KEY'),
            'prefix' => env('SQS_PREFIX', 'https://sqs.us-east-1.amazonaws.com/your-account-id'),
            'queue' => env('SQS_QUEUE', 'default'), 'suffix' => env('SQS_SUFFIX'),
            'region' => env('AWS_DEFAULT_REGION', 'us-east-1'),
        ],
        'redis' => [
            'driver' => 'redis', 'connection' => env('REDIS_QUEUE_CONNECTION', 'default'),
            'queue' => env('REDIS_QUEUE', 'default'),
            'retry_after' => (int) env('REDIS_QUEUE_RETRY_AFTER', 90),
        ],
        ...($hasFailover ? [
            'deferred' => ['driver' => 'deferred'],
            'failover' => ['driver' => 'failover', 'connections' => ['database', 'deferred']],
        ] : []),
    ],
    'batching' => ['database' => env('DB_CONNECTION', 'sqlite'), 'table' => 'job_batches'],
    'failed' => [
        'driver' => env('QUEUE_FAILED_DRIVER', 'database-uuids'),
        'database' => env('DB_CONNECTION', 'sqlite'), 'table' => 'failed_jobs',
    ],
]"""

_DATABASE = """[
    'default' => env('DB_CONNECTION', 'sqlite'),
    'connections' => [
        'sqlite' => [
            'driver' => 'sqlite', 'url' => env('DB_URL'),
            'database' => env('DB_DATABASE', $assumedFile ?? database_path('database.sqlite')),
        ],
        'mysql' => $mysql = [
            'driver' => 'mysql', 'port' => env('DB_PORT', '3306'), 'unix_socket' => env('DB_SOCKET', ''),
            'options' => array_filter([PDO::MYSQL_ATTR_SSL_CA => env('MYSQL_ATTR_SSL_CA')]),
        ] + ($server = [
            'url' => env('DB_URL'), 'host' => env('DB_HOST', '127.0.0.1'),
            'database' => env('DB_DATABASE', $assumed ?? 'laravel'),
            'username' => env('DB_USERNAME', 'root'), 'password' => env('DB_PASSWORD', ''),
        ]),
        'mariadb' => ['driver' => 'mariadb'] + $mysql,
        'pgsql' => ['driver' => 'pgsql', 'port' => env('DB_PORT', '5432'), 'search_path' => 'public']
            + $server,
        'sqlsrv' => ['driver' => 'sqlsrv'],
    ],
    'redis' => [
        'client' => env('REDIS_CLIENT', 'phpredis'),
        'options' => ['prefix' => env('REDIS_PREFIX', $prefix('database', $version >= 13))],
        'default' => ['database' => env('REDIS_DB', '0')] + ($redis = [
            'url' => env('REDIS_URL'), 'host' => env('REDIS_HOST', '127.0.0.1'),
            'port' => env('REDIS_PORT', '6379'),
            'username' => env('REDIS_USERNAME'), 'password' => env('REDIS_PASSWORD'),
        ]),
        'cache' => ['database' => env('REDIS_CACHE_DB', '1')] + $redis,
    ],
]"""

_CACHE = """[
    'default' => env('CACHE_STORE', $assumed ?? 'database'),
    'stores' => [
        'array' => ['driver' => 'array'],
        'database' => [
            'driver' => 'database', 'connection' => env('DB_CACHE_CONNECTION'),
            'table' => env('DB_CACHE_TABLE', 'cache'),
            'lock_connection' => env('DB_CACHE_LOCK_CONNECTION'), 'lock_table' => env('DB_CACHE_LOCK_TABLE'),
        ],
        'file' => ['driver' => 'file'],
        'memcached' => ['driver' => 'memcached'],
        'redis' => [
            'driver' => 'redis', 'connection' => env('REDIS_CACHE_CONNECTION', 'cache'),
            'lock_connection' => env('REDIS_CACHE_LOCK_CONNECTION', 'default'),
        ],
        'dynamodb' => ['driver' => 'dynamodb'],
        'octane' => ['driver' => 'octane'],
        ...($hasFailover ? ['failover' => ['driver' => 'failover', 'stores' => ['database', 'array']]] : []),
    ],
    'prefix' => env('CACHE_PREFIX', $prefix('cache', $version >= 13)),
]"""

_HORIZON = """[
    'use' => 'default',
    'prefix' => env('HORIZON_PREFIX', Str::slug(env('APP_NAME', 'laravel'), '_').'_horizon:'),
    'defaults' => ['supervisor-1' => [
        'connection' => 'redis', 'queue' => ['default'], 'balance' => 'auto', 'maxProcesses' => 1,
        'maxTime' => 0, 'maxJobs' => 0, 'tries' => 1, 'timeout' => 60,
    ]],
    'environments' => [
        'production' => ['supervisor-1' => ['maxProcesses' => 10]],
        'local' => ['supervisor-1' => ['maxProcesses' => 3]],
    ],
]"""

_PREFIX = """$prefix = fn ($use, $hyphens) => $hyphens
    ? Str::slug(env('APP_NAME', 'laravel'))."-$use-"
    : Str::slug(env('APP_NAME', 'laravel'), '_')."_{$use}_";"""

FRAMEWORK = {"app": _APP, "queue": _QUEUE, "database": _DATABASE, "cache": _CACHE}
# The entries under these keys are merged by name. The other keys of a file are replaced whole.
MERGED_BY_NAME = {"queue": "connections", "database": "connections", "cache": "stores"}


def framework_defaults(project: Project, name: str, laravel: Version | None) -> Value:
    major: Value = (
        Known(laravel[0]) if laravel else Unknown("it depends on Laravel's version, which is not known")
    )
    # The default cache store and database differ between releases, so they are unknown without a version.
    assumed: Value = Known(None) if laravel else Unknown(_NOT_NAMED.format(name))
    has_file = os.path.isfile(project.files.folder / "database/database.sqlite")  # noqa: PTH113 - never raises
    variables = {
        "version": major,
        "hasFailover": Known(bool(laravel and laravel >= (12, 35, 0))),
        "assumed": assumed,
        "assumedFile": Known(None) if has_file else assumed,
    }
    return _evaluated(project, f"{_PREFIX} return {FRAMEWORK[name]};", variables)


def horizon_defaults(project: Project) -> Value:
    return _evaluated(project, f"return {_HORIZON};", {})


def _evaluated(project: Project, code: str, variables: Mapping[str, Value]) -> Value:
    file = PhpFile(_NO_FILE, f"<?php {code}".encode())
    return _without_own_places(evaluate_file(project, file, variables))


def _without_own_places(value: Value) -> Value:
    places = tuple(place for place in value.places if place.file != _NO_FILE)
    if isinstance(value, Unknown):
        return Unknown(value.why, places)
    if isinstance(value, FromEnv):
        return FromEnv(value.value, places, value.variable, value.is_set, value.cast)
    data = value.value
    if isinstance(data, PhpArray):
        data = data.with_entries({key: _without_own_places(entry) for key, entry in data.entries.items()})
    return Known(data, places)
