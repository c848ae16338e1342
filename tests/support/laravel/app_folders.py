"""App folders for tests: a fresh app in the manner of Laravel 8, 11, 12 or 13, as text only."""

import json

RELEASES = {8: "v8.83.26", 11: "v11.44.0", 12: "v12.40.0", 13: "v13.26.1"}

_ENV = """\
APP_NAME=Laravel
APP_ENV=production
APP_KEY=base64:c2VjcmV0LWtleS1vZi10aGUtdGVzdC1hcHA=

DB_CONNECTION={database}
QUEUE_CONNECTION={queue}
{cache}

REDIS_HOST=127.0.0.1
REDIS_PASSWORD=null
REDIS_PORT=6379
"""

_APP = """<?php

return [
    'name' => env('APP_NAME', 'Laravel'),
    'env' => env('APP_ENV', 'production'),
    'timezone' => 'UTC',
];
"""

_QUEUE = """<?php

return [
    'default' => env('QUEUE_CONNECTION', '%(default)s'),
    'connections' => [
        'sync' => ['driver' => 'sync'],
        'database' => [
            'driver' => 'database',
            'table' => 'jobs',
            'queue' => 'default',
            'retry_after' => %(DB)s,
            'after_commit' => false,
        ],
        'beanstalkd' => [
            'driver' => 'beanstalkd',
            'host' => 'localhost',
            'queue' => 'default',
            'retry_after' => %(BEANSTALKD)s,
            'after_commit' => false,
        ],
        'sqs' => [
            'driver' => 'sqs',
            'key' => env('AWS_ACCESS_KEY_ID'),
            'secret' => env('AWS_SECRET_ACCESS_KEY'),
            'prefix' => env('SQS_PREFIX', 'https://sqs.us-east-1.amazonaws.com/your-account-id'),
            'queue' => env('SQS_QUEUE', 'default'),
            'suffix' => env('SQS_SUFFIX'),
            'region' => env('AWS_DEFAULT_REGION', 'us-east-1'),
            'after_commit' => false,
        ],
        'redis' => [
            'driver' => 'redis',
            'connection' => 'default',
            'queue' => env('REDIS_QUEUE', 'default'),
            'retry_after' => %(REDIS)s,
            'block_for' => null,
            'after_commit' => false,
        ],
    ],
    'failed' => [
        'driver' => env('QUEUE_FAILED_DRIVER', 'database-uuids'),
        'database' => env('DB_CONNECTION', 'sqlite'),
        'table' => 'failed_jobs',
    ],
];
"""

_DATABASE = """<?php

use Illuminate\\Support\\Str;

$server = [
    'url' => env('%(url)s'),
    'host' => env('DB_HOST', '127.0.0.1'),
    'database' => env('DB_DATABASE', 'laravel'),
    'username' => env('DB_USERNAME', 'root'),
    'password' => env('DB_PASSWORD', ''),
    'prefix' => '',
];
$redis = [
    'url' => env('REDIS_URL'),
    'host' => env('REDIS_HOST', '127.0.0.1'),
    'username' => env('REDIS_USERNAME'),
    'password' => env('REDIS_PASSWORD'),
    'port' => env('REDIS_PORT', '6379'),
];

return [
    'default' => env('DB_CONNECTION', 'sqlite'),
    'connections' => [
        'sqlite' => [
            'driver' => 'sqlite',
            'url' => env('%(url)s'),
            'database' => env('DB_DATABASE', database_path('database.sqlite')),
            'prefix' => '',
        ],
        'mysql' => $server + [
            'driver' => 'mysql',
            'port' => env('DB_PORT', '3306'),
            'unix_socket' => env('DB_SOCKET', ''),
            'options' => extension_loaded('pdo_mysql') ? array_filter([
                PDO::MYSQL_ATTR_SSL_CA => env('MYSQL_ATTR_SSL_CA'),
            ]) : [],
        ],
        'pgsql' => $server + [
            'driver' => 'pgsql',
            'port' => env('DB_PORT', '5432'),
            '%(schema)s' => 'public',
            'sslmode' => 'prefer',
        ],
    ],
    'redis' => [
        'client' => env('REDIS_CLIENT', 'phpredis'),
        'options' => [
            'cluster' => env('REDIS_CLUSTER', 'redis'),
            'prefix' => env('REDIS_PREFIX', Str::slug(env('APP_NAME', 'laravel'), '%(s)s').'%(end)s'),
        ],
        'default' => $redis + ['database' => env('REDIS_DB', '0')],
        'cache' => $redis + ['database' => env('REDIS_CACHE_DB', '1')],
    ],
];
"""

_CACHE = """<?php

use Illuminate\\Support\\Str;

return [
    'default' => env('%(variable)s', '%(default)s'),
    'stores' => [
        'array' => ['driver' => 'array'],
        'database' => ['driver' => 'database', 'table' => 'cache', 'connection' => null],
        'file' => ['driver' => 'file', 'path' => storage_path('framework/cache/data')],
        'redis' => ['driver' => 'redis', 'connection' => 'cache', 'lock_connection' => 'default'],
    ],
    'prefix' => env('CACHE_PREFIX', Str::slug(env('APP_NAME', 'laravel'), '%(s)s').'%(s)scache%(end)s'),
];
"""

HORIZON_CONFIG = """<?php

use Illuminate\\Support\\Str;

return [
    'use' => 'default',
    'prefix' => env('HORIZON_PREFIX', Str::slug(env('APP_NAME', 'laravel'), '_').'_horizon:'),
    'defaults' => [
        'supervisor-1' => [
            'connection' => 'redis',
            'queue' => ['default'],
            'balance' => 'auto',
            'maxProcesses' => 1,
            'maxTime' => 0,
            'maxJobs' => 0,
            'tries' => 1,
            'timeout' => 60,
        ],
    ],
    'environments' => [
        'production' => ['supervisor-1' => ['maxProcesses' => 10]],
        'local' => ['supervisor-1' => ['maxProcesses' => 3]],
    ],
];
"""


def skeleton(laravel=13, *, horizon=False):
    """The files of a fresh app, by path. With Horizon, its default queue connection is `redis`."""
    old = laravel < 11
    separator = "-" if laravel >= 12 else "_"
    packages = {
        "laravel/framework": RELEASES[laravel],
        "nesbot/carbon": "2.72.0" if old else "3.10.0",
        **({"laravel/horizon": "v5.29.1"} if horizon else {}),
    }
    composer = {
        "require": {name: f"^{version.lstrip('v')}" for name, version in packages.items()},
        "autoload": {"psr-4": {"App\\": "app/"}},
    }
    lock = {"packages": [{"name": name, "version": version} for name, version in packages.items()]}
    leases = {
        name: "90" if old else f"(int) env('{name}_QUEUE_RETRY_AFTER', 90)"
        for name in ("DB", "BEANSTALKD", "REDIS")
    }
    queue = "sync" if old else "database"
    cache = (
        {"variable": "CACHE_DRIVER", "default": "file"}
        if old
        else {"variable": "CACHE_STORE", "default": "database"}
    )
    database = (
        {"url": "DATABASE_URL", "schema": "schema"} if old else {"url": "DB_URL", "schema": "search_path"}
    )
    return {
        "artisan": "#!/usr/bin/env php\n<?php\n",
        "composer.json": json.dumps(composer, indent=4),
        "composer.lock": json.dumps(lock, indent=4),
        ".env": _ENV.format(
            database="mysql" if old else "sqlite",
            queue="redis" if horizon else queue,
            cache="{variable}={default}".format(**cache),
        ),
        "config/app.php": _APP,
        "config/queue.php": _QUEUE % {"default": queue, **leases},
        "config/database.php": _DATABASE
        % {"s": separator, "end": f"{separator}database{separator}", **database},
        "config/cache.php": _CACHE % {"s": separator, "end": "" if old else separator, **cache},
        **({"config/horizon.php": HORIZON_CONFIG} if horizon else {}),
    }


def composer_lock(packages):
    """The file that gives a fresh Laravel 13 app these packages and versions too, for `files`."""
    versions = {"laravel/framework": RELEASES[13]} | packages
    locked = [{"name": name, "version": version} for name, version in versions.items()]
    return {"composer.lock": json.dumps({"packages": locked}, indent=4)}


def with_additions(path, additions):
    """A fresh app's file with text added after some of its own, for `files`."""
    text = skeleton(horizon=True)[path]
    for anchor, addition in additions.items():
        assert anchor in text
        text = text.replace(anchor, f"{anchor} {addition}", 1)
    return {path: text}


def write_files(folder, files):
    """Write text or bytes by path, byte for byte. None removes the file."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def make_app(folder, laravel=13, *, horizon=False, env=None, files=None):
    """Write a fresh app. `env` adds lines to its .env, and `files` is as in `write_files`."""
    contents = skeleton(laravel, horizon=horizon)
    contents[".env"] += "".join(f"{name}={value}\n" for name, value in (env or {}).items())
    return write_files(folder, contents | (files or {}))
