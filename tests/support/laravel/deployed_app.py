"""The real test app as it stands on a server: releases, a `current` symlink and a shared .env."""

import itertools
import shutil

from tests.support.laravel.app import ARTISAN
from tests.support.laravel.app_folders import write_files
from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.servers.least_privilege import MONITOR_PASSWORD, MONITOR_USER


class DeployedApp:
    """`current` is the folder to monitor."""

    def __init__(self, folder, redis, database=None):
        self.current = folder / "current"
        self._folder = folder
        self._numbers = itertools.count(1)
        self._env = {"APP_NAME": "shop", "REDIS_PORT": redis.port, "REDIS_PREFIX": REDIS_PREFIX}
        self._env |= {"REDIS_USERNAME": MONITOR_USER, "REDIS_PASSWORD": MONITOR_PASSWORD}
        self._env |= {"DB_DATABASE": database.name} if database else {"QUEUE_FAILED_DRIVER": "null"}
        self.set_env()
        self.deploy()

    def set_env(self, **variables):
        self._env |= variables
        write_files(self._folder, {".env": "".join(f"{name}={value}\n" for name, value in self._env.items())})

    def deploy(self, files=None):
        """Makes a release, changed by `files` as in `write_files`, and swaps the symlink to it."""
        release = shutil.copytree(ARTISAN.parent, self._folder / f"releases/{next(self._numbers)}")
        (release / ".env").symlink_to(self._folder / ".env")
        write_files(release, files or {})
        link = self._folder / "next"
        link.symlink_to(release)
        link.replace(self.current)
